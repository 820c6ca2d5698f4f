"""The code that a GPU takes, run on a stand-in."""

import pytest
import torch

import asr
from asr.audio.features import _mel_filters
from asr.search import beam_search
from asr.transcription.workers import LocalWorkers
from tests.signals import EASY, clip, errors, said
from tests.simulated_gpu import SimulatedGpu


@pytest.fixture(scope="module")
def gpu(tiny):
    run = LocalWorkers._run

    def run_simulated(*arguments):
        with SimulatedGpu():  # a mode holds for one thread
            return run(*arguments)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(LocalWorkers, "_run", run_simulated)
        patch.setattr(torch.cuda, "is_available", lambda: True)
        with SimulatedGpu():
            recognizer = asr.load("tiny")
        yield recognizer
    _mel_filters.cache_clear()


def test_the_stand_in_refuses_what_cuda_would():
    with SimulatedGpu():
        remote = torch.ones(3).to("cuda") * 2
        assert remote[torch.tensor([1])].cpu().numpy() == 2
        with pytest.raises(RuntimeError, match="both"):
            remote + torch.ones(3)
        with pytest.raises(TypeError):
            remote.numpy()


def test_a_gpu_is_chosen_and_transcribes_in_half_precision(gpu):
    results = list(gpu.transcribe_many(map(clip, EASY[:2]), vocabulary=["Silicon Valley"]))
    assert (results[0].settings["device"], results[0].settings["precision"]) == ("cuda", "float16")
    assert errors(said(*EASY[:2]), " ".join(result.text for result in results)) == 0


def test_a_gpu_diagnoses(gpu):
    result = asr.diagnose_audio(gpu, clip("hello"), "Goodbye", drawings=True)
    assert result.summary == {"search": 0, "model": 1, "unscored": 0}


@torch.inference_mode()
def test_a_step_waits_for_the_gpu_once(gpu):
    model, steps = gpu.engine.model, []
    with SimulatedGpu() as device:
        decoder = model.attend(model.encode([clip("hello")] * 2)).decoder(["en"] * 2, "transcribe")
        beam_search(decoder, model.objective, 2, observer=steps.append)
    assert device.waits == len(steps) > 1
