import os
from pathlib import Path

import pytest
from hypothesis import settings

import asr

asr.tune_process()  # before torch is imported, as the command line does

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ASR_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def samples():
    return Path(__file__).parent.parent / "samples"


@pytest.fixture(scope="session")
def corpus():
    if not os.environ.get("ASR_CORPUS"):
        pytest.skip("ASR_CORPUS doesn't name the speech corpus")
    return Path(os.environ["ASR_CORPUS"])


@pytest.fixture(scope="session")
def tiny(private_cache):
    return asr.load("tiny", device="cpu")


@pytest.fixture(scope="session")
def tiny_exact(private_cache):
    return asr.load("tiny", device="cpu", exact=True)


@pytest.fixture(scope="session")
def large_models():
    if not os.environ.get("ASR_LARGE_MODELS"):
        pytest.skip("ASR_LARGE_MODELS isn't set; it downloads 8 GB")


@pytest.fixture(scope="session")
def speaker_model():
    if not os.environ.get("ASR_SPEAKER_MODEL"):
        pytest.skip("ASR_SPEAKER_MODEL doesn't name the speaker model's file")
    return Path(os.environ["ASR_SPEAKER_MODEL"])


@pytest.fixture(scope="session")
def random_canary(tmp_path_factory):
    from tests.models.random_models import random_canary

    return random_canary(tmp_path_factory.mktemp("canary"))


@pytest.fixture(scope="session")
def random_parakeet(tmp_path_factory):
    from tests.models.random_models import random_parakeet

    return random_parakeet(tmp_path_factory.mktemp("parakeet"))
