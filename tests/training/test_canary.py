"""Fine-tuning a tiny Canary with random weights."""

import shutil

import pytest
import torch
from safetensors.torch import save_file

import asr
from asr.audio.features import normalized_log_mel
from asr.errors import UsageError
from asr.models.canary import trainable
from asr.models.checkpoints import find_checkpoint
from asr.models.conformer import ConformerEncoder
from asr.models.families import load_trainable
from asr.models.trainable import Example, TrainingSetup
from asr.training import trainer
from asr.training.folder import write_model
from asr.training.speech import model_input
from tests.training.small_runs import SAMPLES, canary_config, stop_after, train

PROMPT = "startofcontext startoftranscript emo:undefined de de pnc noitn notimestamp nodiarize"


def tensors(folder):
    checkpoint = find_checkpoint(folder)
    return {name: checkpoint.tensor(name) for name in checkpoint.names()}


@pytest.fixture(scope="module")
def run(tmp_path_factory, random_canary):
    """The config, the result, and each window that went through the encoder."""
    folder = tmp_path_factory.mktemp("tuned")
    model = shutil.copytree(random_canary, folder / "pretrained")
    # The output layer stays as it is, and at its random scale it could never be sure of a token.
    weights = tensors(random_canary)
    weights["model.decoder.norm.weight"] = 5 * weights["model.decoder.norm.weight"]
    save_file(weights, model / "model.safetensors")
    config, encoded = canary_config(folder, model), []
    encode = ConformerEncoder.__call__

    def counting(self, windows):
        encoded.extend(window.round(3).tobytes() for window in windows)
        return encode(self, windows)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ConformerEncoder, "__call__", counting)
        patch.setattr(trainable, "_SHARD_BYTES", 500_000)
        return config, train(config), encoded


def test_it_learns_and_its_folder_gives_the_reported_wer(run):
    config, trained, _ = run
    assert trained.history.epochs[0].wer > 0.9
    recognizer = asr.load(trained.folder, device="cpu")
    held_out = config["data"]["held_out"]
    evaluation = asr.evaluate(recognizer, held_out, normalizer="none", language="en", beam_size=1)
    assert evaluation.wer == trained.history.best.wer == 0
    assert not (trained.folder / "training/unfinished").exists()


def test_no_window_is_encoded_twice(run):
    encoded = run[2]
    assert 0 < len(encoded) == len(set(encoded))


def test_only_the_decoders_matrices_change(run):
    original, tuned = tensors(run[0]["canary"]["model"]), tensors(run[1].folder)
    assert original.keys() == tuned.keys()
    assert {name for name in tuned if not tuned[name].equal(original[name])} == {
        name for name in tuned if "decoder.layers" in name and tuned[name].dim() == 2
    }


def test_a_resumed_run_equals_an_uninterrupted_one(run, tmp_path, monkeypatch):
    config, changes = run[0], {"training.epochs": 4, "validation.every": 4}
    rates = iter([1.0, 0.5] * 2)
    monkeypatch.setattr(trainer._Trainer, "_held_out_wer", lambda self: next(rates))
    monkeypatch.setattr(trainer, "SAVE_SECONDS", 0)
    whole = train(config, changes | {"output": tmp_path / "whole"})
    changes["output"], notes = tmp_path / "stopped", []
    with pytest.raises(KeyboardInterrupt):
        train(config, changes, progress=stop_after(2))
    resumed = train(config, changes, note=notes.append)
    assert "Resuming after step 2" in notes
    torch.testing.assert_close(tensors(resumed.folder), tensors(whole.folder), rtol=0, atol=0)


def test_the_loss_is_that_of_the_saved_folder_in_transformers(random_canary, tmp_path):
    from transformers import CanaryForConditionalGeneration

    checkpoint = find_checkpoint(random_canary)
    setup = TrainingSetup("de", torch.device("cpu"), 0, tmp_path)
    model = load_trainable(checkpoint, "canary", setup)
    torch.manual_seed(0)
    for factor in model.tensors.values():
        factor.data.normal_(0, 0.15)
    write_model(tmp_path / "saved", model, model.tensors)
    oracle = CanaryForConditionalGeneration.from_pretrained(tmp_path / "saved").eval()
    prompt = [checkpoint.tokenizer().token_to_id(f"<|{name}|>") for name in PROMPT.split()]

    batch, losses = [], []
    for clip in ("hello", "weather"):  # of different lengths, so that one is padded
        samples = torch.from_numpy(model_input(asr.Source(SAMPLES / f"{clip}.flac")))
        tokens = model.tokenizer.encode(f" the {clip}")
        batch.append(Example(model.features(samples), len(samples), tokens))
        logits = oracle(
            input_features=normalized_log_mel(samples, 128)[None],
            decoder_input_ids=torch.tensor([[*prompt, *tokens]]),
        ).logits[0, len(prompt) - 1 :]
        targets = torch.tensor([*tokens, model.objective.end])
        losses.append(torch.nn.functional.cross_entropy(logits, targets, reduction="none"))
    assert model.loss(batch, 0).item() == pytest.approx(torch.cat(losses).mean().item(), abs=0.01)


def test_a_model_that_cannot_be_trained_is_refused(random_canary, random_parakeet, tmp_path):
    for changes, message in [
        ({"canary.model": str(random_parakeet)}, "only whisper and canary can be fine-tuned"),
        ({"canary.model": "tiny"}, r"name it in a \[whisper\] table"),
        ({"data.language": "ja"}, "no language 'ja'"),
        ({"augmentation.speeds": [0.9]}, "Canary takes none"),
    ]:
        with pytest.raises(UsageError, match=message):
            train(canary_config(tmp_path, random_canary), changes)
    assert not (tmp_path / "run").exists()
