"""The code that a GPU takes, run on a stand-in."""

from types import SimpleNamespace

import pytest
import torch

import asr
from asr.audio.features import _mel_filters
from asr.models.token_cache import TokenCache
from asr.search import beam_search
from asr.transcription.workers import LocalWorkers
from tests.signals import EASY, clip, errors, said, silence
from tests.simulated_gpu import SimulatedGpu


@pytest.fixture
def load(tiny, monkeypatch):
    run = LocalWorkers.run

    def run_simulated(*arguments):
        with SimulatedGpu():  # a mode holds for one thread
            return run(*arguments)

    def load_simulated(*arguments):
        with SimulatedGpu():
            return asr.load(*arguments)

    monkeypatch.setattr(LocalWorkers, "run", run_simulated)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    properties = SimpleNamespace(total_memory=8e9)
    monkeypatch.setattr(torch.cuda, "get_device_properties", lambda device: properties)
    yield load_simulated
    _mel_filters.cache_clear()


def test_the_stand_in_refuses_what_a_gpu_would():
    with SimulatedGpu():
        remote = torch.ones(3).to("cuda") * 2
        assert remote[torch.tensor([1])].cpu().numpy() == 2
        with pytest.raises(RuntimeError, match="both"):
            remote + torch.ones(3)
        with pytest.raises(TypeError):
            remote.numpy()
        with pytest.raises(TypeError, match="float64"):
            remote.double()


def test_a_gpu_is_chosen_and_transcribes_in_half_precision(load):
    recordings = [clip(EASY[0]), [*clip(EASY[1]), *silence(1), *clip(EASY[2])]]
    results = list(load("tiny").transcribe_many(recordings, vocabulary=["Silicon Valley", "A/B"]))
    assert (results[0].settings["device"], results[0].settings["precision"]) == ("cuda", "float16")
    assert errors(said(*EASY[:3]), " ".join(result.text for result in results)) == 0


@pytest.mark.parametrize("family", ["canary", "parakeet"])
def test_the_other_families_pass_the_check_against_the_cpu(load, family, request, caplog):
    recognizer = load(request.getfixturevalue(f"random_{family}"))
    assert (recognizer.settings()["device"], caplog.text) == ("cuda", "")


@pytest.mark.parametrize("fault", [lambda states: 1 / 0, lambda states: states * 9])
def test_a_faulty_gpu_gives_way_to_the_cpu_with_a_note(load, monkeypatch, caplog, fault):
    attend = TokenCache.attend

    def faulty(cache, layer, queries, memory):
        states = attend(cache, layer, queries, memory)
        return states if states.is_cpu else fault(states)

    monkeypatch.setattr(TokenCache, "attend", faulty)
    result = load("tiny").transcribe(clip("weather"))
    assert (result.settings["device"], errors(said("weather"), result.text)) == ("cpu", 0)
    assert "The GPU can't run this model" in caplog.text


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a GPU that can't be used")
def test_a_gpu_that_is_reported_but_runs_nothing_gives_way_too(monkeypatch, caplog):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    assert asr.load("tiny").settings()["device"] == "cpu"
    assert "The GPU can't be used" in caplog.text


def test_batches_fit_a_gpus_memory(load, monkeypatch):
    model = load("tiny").engine.model
    roomy, small = model.batch_limit(30), SimpleNamespace(total_memory=1e9)
    monkeypatch.setattr(torch.cuda, "get_device_properties", lambda device: small)
    assert model.batch_limit(30) == roomy // 8 > 0


def test_a_gpu_diagnoses(load):
    result = asr.diagnose_audio(load("tiny"), clip("hello"), "Goodbye", drawings=True)
    assert result.summary == {"search": 0, "model": 1, "unscored": 0}


@torch.inference_mode()
def test_a_step_waits_for_the_gpu_once(load):
    model, steps = load("tiny").engine.model, []
    with SimulatedGpu() as device:
        decoder = model.attend(model.encode([clip("hello")] * 2)).decoder(["en"] * 2, "transcribe")
        beam_search(decoder, model.objective, 2, observer=steps.append)
    assert device.waits == len(steps) > 1
