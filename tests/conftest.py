import os
from pathlib import Path

import pytest
from hypothesis import settings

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
    import asr

    return asr.load("tiny", device="cpu")


@pytest.fixture(scope="session")
def tiny_exact(private_cache):
    import asr

    return asr.load("tiny", device="cpu", exact=True)
