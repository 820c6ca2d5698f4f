import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile
import torch
from click.testing import CliRunner
from filelock import FileLock
from safetensors.torch import load_file

import asr
from asr.audio.reading import read_samples
from asr.audio.source import Source
from asr.cli.main import cli
from asr.errors import AsrError, UsageError
from asr.models.checkpoints import find_checkpoint
from asr.training import trainer
from tests.training.small_runs import (
    SAMPLES,
    TAUGHT,
    reference,
    rnn_config,
    stop_after,
    train,
    whisper_config,
    write_set,
)


def weights(folder):
    return load_file(Path(folder) / "model.safetensors")


def to_toml(config, path):
    lines = [f"output = {json.dumps(config['output'])}"]
    for name, table in config.items():
        if isinstance(table, dict):
            lines += [f"[{name}]", *(f"{key} = {json.dumps(table[key])}" for key in table)]
    path.write_text("\n".join(lines))
    return str(path)


@pytest.fixture(scope="module")
def rnn(tmp_path_factory):
    config = rnn_config(tmp_path_factory.mktemp("rnn"))
    return config, train(config)


@pytest.fixture(scope="module")
def whisper(tmp_path_factory):
    config = whisper_config(tmp_path_factory.mktemp("whisper"))
    return config, train(config)


def test_the_rnn_learns_and_its_folder_gives_the_reported_wer(rnn):
    config, trained = rnn
    epochs = trained.history.epochs
    assert epochs[-1].loss < epochs[0].loss / 10
    recognizer = asr.load(trained.folder, device="cpu")
    evaluation = asr.evaluate(recognizer, config["data"]["held_out"], normalizer="none")
    assert evaluation.wer == trained.history.best.wer == 0
    assert (trained.folder / "training/curves.png").read_bytes().startswith(b"\x89PNG")
    assert not (trained.folder / "training/unfinished").exists()


def test_whisper_learns_and_frozen_tensors_stay(whisper):
    _, trained = whisper
    assert trained.history.epochs[0].wer > 0.5 and trained.history.best.wer == 0
    original, tuned = find_checkpoint("tiny"), weights(trained.folder)
    changed = {name for name in tuned if not tuned[name].equal(original.tensor(name))}
    assert {"model.encoder.layers.3.fc1.weight", "model.decoder.layers.0.fc1.weight"} <= changed
    assert not any("conv" in name or "embed_tokens" in name for name in changed)


@pytest.mark.parametrize("exact", [False, True])
def test_fine_tuned_whisper_loads(whisper, exact):
    recognizer = asr.load(whisper[1].folder, device="cpu", exact=exact)
    transcript = recognizer.transcribe(SAMPLES / "jane-visits.flac", language="en")
    assert transcript.text == TAUGHT["jane-visits"]


def test_fine_tuned_whisper_loads_in_transformers(whisper):
    from transformers import WhisperForConditionalGeneration, WhisperProcessor

    folder = whisper[1].folder
    processor = WhisperProcessor.from_pretrained(folder)
    samples = read_samples(Source(SAMPLES / "jane-visits.flac"))
    features = processor(samples, sampling_rate=16000, return_tensors="pt").input_features
    model = WhisperForConditionalGeneration.from_pretrained(folder)
    tokens = model.generate(features, language="en", max_new_tokens=20)
    assert processor.decode(tokens[0], skip_special_tokens=True).strip() == TAUGHT["jane-visits"]


def test_a_resumed_rnn_equals_an_uninterrupted_one(tmp_path, monkeypatch):
    monkeypatch.setattr(trainer, "SAVE_SECONDS", 0)
    config = rnn_config(tmp_path, epochs=3) | {"augmentation": {}}
    changes = {"training.batch_seconds": 1, "training.averaging": 0.9, "rnn.dropout": 0.2}
    whole = train(config, changes | {"output": tmp_path / "whole"})
    with pytest.raises(KeyboardInterrupt):
        train(config, changes, progress=stop_after(1.5))
    notes = []
    resumed = train(config, changes, note=notes.append)
    assert "Resuming after step 5" in notes
    torch.testing.assert_close(weights(resumed.folder), weights(whole.folder), rtol=0, atol=0)
    assert [each.loss for each in resumed.history.epochs] == [
        each.loss for each in whole.history.epochs
    ]
    other = train(config, changes | {"output": tmp_path / "other", "seed": 1})
    assert other.history.epochs[0].loss != whole.history.epochs[0].loss


def test_a_resumed_whisper_equals_an_uninterrupted_one(whisper, tmp_path, monkeypatch):
    config, whole = whisper

    def progress(stage, done, total):
        monkeypatch.setattr(trainer, "SAVE_SECONDS", 0 if done == 2 else 1e9)
        stop_after(3)(stage, done, total)

    with pytest.raises(KeyboardInterrupt):
        train(config, {"output": tmp_path}, progress=progress)
    notes = []
    train(config, {"output": tmp_path}, note=notes.append)
    assert "Resuming after step 3" in notes
    torch.testing.assert_close(weights(tmp_path), weights(whole.folder), rtol=0, atol=0)


def test_the_command_goes_on_after_it_is_killed(tmp_path):
    config = rnn_config(tmp_path, epochs=40)
    arguments = ["train", to_toml(config, tmp_path / "run.toml"), "--set", "validation.every=10"]
    arguments += ["--device", "cpu", "--threads", "1"]
    command = [sys.executable, "-m", "asr", *arguments]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if line.startswith("Epoch 10 "))
        process.kill()
    asr.load(config["output"], device="cpu")
    result = CliRunner().invoke(cli, arguments)
    assert result.exit_code == 0 and "Resuming after step" in result.stderr
    assert "Epoch 10 " not in result.stderr
    assert result.stdout.startswith(f"{config['output']}: epoch ")


def test_the_best_epoch_is_kept_not_the_last(tmp_path, monkeypatch):
    rates, seen = iter([0.5, 0.2, 0.4]), []

    def held_out_wer(self):
        seen.append({name: each.detach().clone() for name, each in self._learner.weights().items()})
        return next(rates)

    monkeypatch.setattr(trainer._Trainer, "_held_out_wer", held_out_wer)
    trained = train(rnn_config(tmp_path, epochs=3), {"validation.every": 1})
    assert trained.history.best.number == 2
    torch.testing.assert_close(weights(trained.folder), seen[1], rtol=0, atol=0)


def test_a_finished_run_is_left_as_it_is(rnn):
    config, trained = rnn
    before = find_checkpoint(trained.folder).fingerprint()
    assert train(config).history == trained.history
    assert find_checkpoint(trained.folder).fingerprint() == before


def test_other_settings_or_data_are_refused_by_name(rnn, tmp_path):
    config, _ = rnn
    with pytest.raises(UsageError, match=r"training.learning_rate was 0.01 and is now 0.5"):
        train(config, {"training.learning_rate": 0.5})
    other = write_set(tmp_path / "other.csv", [("hello", SAMPLES / "hello.flac", "No.", "")])
    with pytest.raises(UsageError, match="the data's fingerprint was"):
        train(config, {"data.train": other})


def test_a_run_in_progress_is_not_joined(rnn):
    config, trained = rnn
    with FileLock(trained.folder / "training/.lock"), pytest.raises(AsrError, match="another"):
        train(config)


def test_a_folder_with_other_files_is_refused(tmp_path):
    config = rnn_config(tmp_path)
    before = sorted(tmp_path.rglob("*"))
    with pytest.raises(UsageError, match="holds other files"):
        train(config, {"output": tmp_path})
    assert sorted(tmp_path.rglob("*")) == before


def test_unusable_utterances_are_named(tmp_path):
    soundfile.write(tmp_path / "silent.wav", np.zeros(16000), 16000)
    (tmp_path / "broken.wav").write_bytes(b"not audio")
    rows = [(name, f"{name}.wav", "words", "") for name in ("silent", "broken")]
    rows += [("blank", SAMPLES / "hello.flac", "", "")]
    rows += [("good", SAMPLES / "garden.flac", reference("garden"), "")]
    notes, changes = [], {"data.train": write_set(tmp_path / "mixed.csv", rows)}
    left_out = train(rnn_config(tmp_path, epochs=1), changes, note=notes.append).history.left_out
    causes = ["silent: no speech", "broken: not a", "blank: its ref"]
    assert all(line.startswith(cause) for line, cause in zip(left_out, causes, strict=True))
    assert all(f"Left out {line}" in notes for line in left_out)


def test_divergence_stops_the_run(tmp_path):
    with pytest.raises(AsrError, match="diverged.*learning_rate"):
        train(rnn_config(tmp_path), {"training.learning_rate": 1e30})


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"whisper.freeze": ["encoder"]}, "no tensor's name matches 'encoder'"),
        ({"whisper.freeze": ["*"]}, "nothing to train"),
        ({"data.language": "zu"}, "no language 'zu'"),
        ({"data.train": "nowhere.csv"}, "nowhere.csv: .* not there"),
    ],
)
def test_a_wrong_model_or_set_is_refused_before_anything_is_written(tmp_path, changes, message):
    with pytest.raises(AsrError, match=message):
        train(whisper_config(tmp_path), changes)
    assert not (tmp_path / "run").exists()


def test_a_missing_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "torchaudio", None)
    with pytest.raises(AsrError, match=r'torchaudio: pip install "\.\[train\]"'):
        train(rnn_config(tmp_path))
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("change", "message"),
    [({"asr_format_version": 2}, "format version is 2.*upgrade"), ({"width": 32}, "don't fit")],
)
def test_a_newer_or_inconsistent_folder_is_refused(rnn, tmp_path, change, message):
    folder = rnn[1].folder
    for name in ("model.safetensors", "tokenizer.json"):
        (tmp_path / name).write_bytes((folder / name).read_bytes())
    config = json.loads((folder / "config.json").read_text())
    (tmp_path / "config.json").write_text(json.dumps(config | change))
    with pytest.raises(AsrError, match=message):
        asr.load(tmp_path)
