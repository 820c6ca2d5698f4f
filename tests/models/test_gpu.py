"""A real GPU against the CPU. `test_contract.py` also uses a GPU where there is one."""

import numpy as np
import pytest
import torch

import asr
from asr.search import force
from tests.signals import EASY, clip, errors, said
from tests.training.small_runs import canary_config, rnn_config, stop_after, whisper_config

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")


@pytest.fixture(params=["tiny", "random_canary", "random_parakeet"])
def name(request):
    return request.param if request.param == "tiny" else request.getfixturevalue(request.param)


@torch.inference_mode()
def logprobs_of_references(recognizer):
    model = recognizer.engine.model
    memory = model.attend(model.encode([clip(each) for each in EASY]))
    decoder = memory.decoder(["en"] * len(EASY), "transcribe")
    sequences = [(item, model.tokenizer.encode(" " + said(each))) for item, each in enumerate(EASY)]
    scored = force(decoder, model.objective, sequences, len(EASY))
    return np.concatenate([each.logprobs for each in scored])


@pytest.mark.parametrize(
    ("precision", "tolerance"), [("float32", 0.01), ("float16", 0.1), ("bfloat16", 0.5)]
)
def test_scores_agree_with_the_cpu(name, precision, tolerance):
    expected = logprobs_of_references(asr.load(name, device="cpu", exact=True))
    found = logprobs_of_references(asr.load(name, device="cuda", precision=precision))
    assert found == pytest.approx(expected, abs=tolerance)


def test_it_is_chosen_by_default(name, caplog):
    settings = asr.load(name).settings()
    assert (settings["device"], settings["precision"], caplog.text) == ("cuda", "float16", "")


def test_a_batch_that_runs_out_of_memory_is_split():
    recordings = [clip(each) for each in EASY] * 40
    with asr.load("tiny") as recognizer:
        expected = [each.text for each in recognizer.transcribe_many(recordings)]
        assert errors(said(*EASY), " ".join(expected[: len(EASY)])) == 0
        torch.cuda.empty_cache()
        allowed = torch.cuda.memory_reserved() + 200e6  # bytes
        refused = torch.cuda.memory_stats()["num_ooms"]
        torch.cuda.set_per_process_memory_fraction(allowed / torch.cuda.mem_get_info()[1])
        try:
            assert [each.text for each in recognizer.transcribe_many(recordings)] == expected
        finally:
            torch.cuda.set_per_process_memory_fraction(1.0)
        assert torch.cuda.memory_stats()["num_ooms"] > refused


@pytest.mark.parametrize("family", ["rnn", "whisper", "canary"])
def test_a_resumed_run_learns_its_clips_and_the_cpu_opens_it(family, tmp_path, request):
    if family == "canary":
        config = canary_config(tmp_path, request.getfixturevalue("random_canary"))
    else:
        config = rnn_config(tmp_path) if family == "rnn" else whisper_config(tmp_path)
    with pytest.raises(KeyboardInterrupt):
        asr.train(config, device="cuda", progress=stop_after(2))
    trained = asr.train(config, device="cuda")
    recognizer, held_out = asr.load(trained.folder, device="cpu"), config["data"]["held_out"]
    evaluation = asr.evaluate(recognizer, held_out, normalizer="none", language="en", beam_size=1)
    assert evaluation.wer == trained.history.best.wer == 0
