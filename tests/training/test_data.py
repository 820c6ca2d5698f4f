"""Configs, the held-out split, batches and the recipes' preparation."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile
from click.testing import CliRunner

import asr
from asr.audio.features import log_mel
from asr.cli.main import cli
from asr.errors import UsageError
from asr.training.batches import Draw, Examples, plan_epoch
from asr.training.config import Augmentation, Data, read_config
from asr.training.corpus import read_split
from asr.training.speech import Speech, cut, model_input
from tests.training.small_runs import SAMPLES, UNAUGMENTED, write_set

RECIPES = Path(__file__).parents[2] / "recipes"
RNN = RECIPES / "an4/rnn.toml"


@pytest.mark.parametrize(
    "name", ["an4/rnn", "an4/whisper", "consultations/canary", "librispeech/rnn"]
)
def test_the_recipes_are_valid(name):
    assert read_config(RECIPES / f"{name}.toml", {}).output.name == name.replace("/", "-")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"training.epoch": 3}, "training.epoch: no such setting"),
        ({"training.epochs": 0, "rnn.width": 7}, r"(?s)rnn.width: .*training.epochs: "),
        ({"training.learning_rate": float("inf")}, "training.learning_rate: "),
        ({"data.held_out": 1.5}, "data.held_out: .*less than 1"),
        ({"augmentation.speeds": [0.9137]}, "augmentation.speeds: "),
        ({"validation.normalizer": "basic"}, "validation.normalizer: .*'whisper'"),
        ({"whisper.model": "tiny"}, "only one of the tables"),
        ({"rnn.strides": [4]}, "one number for each convolution"),
        ({"rnn.ctc_weight": 0}, "ctc_share must be 0"),
        ({"output.name": "x"}, "output is not a table"),
    ],
)
def test_bad_settings_are_named(changes, message):
    with pytest.raises(UsageError, match=message):
        read_config(RNN, changes)


def test_the_data_and_an_output_folder_are_all_that_a_config_needs():
    tables = {"output": "run", "data": {"train": "calls", "language": "en"}}
    config = read_config(tables, {})
    assert config.pretrained == "canary" and config.augmentation.speeds == (1.0,)
    longer = read_config(tables, {"training.epochs": 9})
    assert longer.training == config.training.model_copy(update={"epochs": 9})


def test_a_bad_config_is_a_wrong_call(tmp_path):
    (tmp_path / "run.toml").write_text("[data\n")
    result = CliRunner().invoke(cli, ["train", str(tmp_path / "run.toml")])
    assert result.exit_code == 2 and "not valid TOML" in result.stderr


def clip_rows(speaker):
    paths = sorted(SAMPLES.glob("*.flac"))[:12]
    return [(path.stem, path, "words", speaker(index)) for index, path in enumerate(paths)]


def test_whole_speakers_are_held_out(tmp_path):
    path = write_set(tmp_path / "set.csv", clip_rows(lambda index: f"speaker{index % 4}"))
    split = read_split(Data(train=path, language="en", held_out=0.25))
    [speaker] = {each.speaker for each in split.held_out.utterances}
    assert len(split.training) == 9 and all(each.speaker != speaker for each in split.training)
    assert "both sides" not in split.describe()


def test_without_speakers_utterances_are_held_out_with_a_warning(tmp_path):
    path = write_set(tmp_path / "set.csv", clip_rows(lambda index: ""))
    split = read_split(Data(train=path, language="en", held_out=0.25))
    assert (len(split.training), len(split.held_out.utterances)) == (9, 3)
    assert "both sides" in split.describe()


def test_a_held_out_set_is_never_trained_on(tmp_path):
    rows = clip_rows(str)
    paths = write_set(tmp_path / "all.csv", rows), write_set(tmp_path / "some.csv", rows[:2])
    split = read_split(Data(train=paths[0], held_out=paths[1], language="en"))
    assert [each.id for each in split.training] == [row[0] for row in rows[2:]]


def test_batches_hold_each_utterance_once_with_little_padding():
    config = read_config(RNN, {"training.batch_seconds": 60})
    lengths = dict(enumerate(np.random.default_rng(0).integers(8000, 480_001, 2000).tolist()))
    plan = plan_epoch(lengths, config, 0)
    assert sorted(draw.utterance for batch in plan for draw in batch) == list(lengths)
    seconds = [[lengths[each] / speed / 16000 for each, speed in batch] for batch in plan]
    padded = [max(batch) * len(batch) for batch in seconds]
    assert max(padded) <= 60 and max(map(max, seconds)) <= 30
    assert sum(padded) < 1.1 * sum(map(sum, seconds))
    assert plan == plan_epoch(lengths, config, 0) != plan_epoch(lengths, config, 1)


def test_examples_are_what_transcription_hears_then_perturbed_and_masked(tmp_path):
    samples, rate = soundfile.read(SAMPLES / "weather.flac")
    soundfile.write(tmp_path / "quiet.wav", np.pad(samples / 50, 3 * rate), rate)
    source = asr.Source(tmp_path / "quiet.wav")
    utterance = SimpleNamespace(id="quiet", reference="words", source=source)
    speech = Speech([utterance], tmp_path, lambda each: cut(each, "en", None), lambda *done: None)
    assert speech[0] == pytest.approx(model_input(source), abs=1e-4)
    assert np.abs(speech[0]).max() == pytest.approx(0.1, abs=1e-3)
    assert len(speech[0]) / 16000 < len(samples) / rate + 1.2

    def example(settings, speed):
        model = SimpleNamespace(features=lambda samples: log_mel(samples, 40))
        return Examples(model, speech, {0: (1,)}, Augmentation(**settings))(Draw(0, speed))

    assert example({}, 0.9).samples == pytest.approx(len(speech[0]) / 0.9, abs=1)
    plain = example(UNAUGMENTED, 1.0).features
    masked = example({"band_masks": 20, "time_masks_per_second": 5}, 1.0).features != plain
    assert masked.all(0).any() and masked.all(1).any() and not masked.all()


def prepare(recipe, *arguments):
    command = runpy.run_path(str(RECIPES / recipe / "prepare.py"))["main"]
    return CliRunner().invoke(command, list(map(str, arguments)))


@pytest.mark.parametrize("form", ["big", "little", "sph", "flac"])
def test_an4_is_prepared_from_each_form_that_it_comes_in(tmp_path, form):
    samples = (model_input(asr.Source(SAMPLES / "hello.flac")) * 8000).astype(np.int16)
    corpus = tmp_path / "an4"
    (corpus / "etc").mkdir(parents=True)
    (corpus / "wav/clstk/fash").mkdir(parents=True)
    for part in ("train", "test"):
        (corpus / f"etc/an4_{part}.fileids").write_text(f"clstk/fash/{part}-b\n")
        (corpus / f"etc/an4_{part}.transcription").write_text(f"<s> YES A </s> ({part}-b)\n")
        path = corpus / f"wav/clstk/fash/{part}-b"
        if form in ("big", "little"):
            samples.astype(">i2" if form == "big" else "<i2").tofile(f"{path}.raw")
        else:
            soundfile.write(f"{path}.{form}", samples, 16000, format={"sph": "NIST"}.get(form))
    assert prepare("an4", corpus, tmp_path / "data").exit_code == 0
    [utterance] = asr.read_test_set(tmp_path / "data/train.csv").utterances
    assert (utterance.reference, utterance.speaker) == ("yes A", "fash")
    assert (soundfile.read(utterance.source.audio, dtype="int16")[0] == samples).all()
    assert "not empty" in prepare("an4", corpus, tmp_path / "data").stderr


def test_librispeech_is_prepared(tmp_path):
    chapter = tmp_path / "train-clean-100/19/198"
    chapter.mkdir(parents=True)
    (chapter / "19-198-0000.flac").write_bytes((SAMPLES / "hello.flac").read_bytes())
    (chapter / "19-198.trans.txt").write_text("19-198-0000 YES IT'S SO\n")
    assert prepare("librispeech", chapter.parents[1], tmp_path / "data/part.csv").exit_code == 0
    [utterance] = asr.read_test_set(tmp_path / "data/part.csv").utterances
    assert (utterance.reference, utterance.speaker) == ("yes it's so", "19")
