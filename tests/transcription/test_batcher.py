"""The batcher and the workers behind it."""

import gc
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import asr
from asr.transcription.options import Options
from asr.transcription.workers import Job, thread_shares
from tests.signals import EASY, clip, errors, said


def batch_sizes(engine, items, options):
    return [len(items)] * len(items)


def negate(engine, items, options, most, error):
    if len(items) > most or 13 in items:
        raise error
    return [-item for item in items]


@pytest.fixture
def batcher():
    with asr.load("tiny", device="cpu", threads=1) as recognizer:
        yield recognizer.batcher


def test_a_batch_goes_when_it_is_full_or_its_time_is_up(batcher):
    job, third = Job(batch_sizes, "tiny", Options()), batcher.workers.pool_seconds / 3
    futures = [batcher.submit(job, item, third, wait=None) for item in range(4)]
    assert [future.result() for future in futures[:3]] == [3] * 3
    assert not futures[3].done()
    assert batcher.submit(job, 4, 1).result() == futures[3].result() == 2


@pytest.mark.parametrize(
    ("error", "said"),
    [
        (torch.OutOfMemoryError(), "out of memory; choose"),
        (RuntimeError("MPS backend out of memory (MPS allocated: 9 GB)"), "out of memory; choose"),
        (FloatingPointError("not numbers"), "not numbers"),
    ],
)
def test_a_failure_belongs_to_its_item(batcher, error, said):
    job = Job(negate, "tiny", Options(), (3, error))
    futures = [batcher.submit(job, item, 1, wait=None) for item in range(20)]
    batcher.flush(job)
    with pytest.raises(asr.AsrError, match=said):
        futures.pop(13).result()
    assert [future.result() for future in futures] == [-n for n in range(20) if n != 13]


def test_a_window_that_fails_ends_neither_the_run_nor_its_neighbours(tiny, monkeypatch):
    encode, cursed = tiny.engine.model.encode, len(clip("hello"))

    def faulty(windows):
        if cursed in map(len, windows):
            raise FloatingPointError("the model's scores are not numbers")
        return encode(windows)

    monkeypatch.setattr(tiny.engine.model, "encode", faulty)
    first, failure, last = tiny.transcribe_many(map(clip, ["weather", "hello", "library"]))
    assert failure.cause == "the model's scores are not numbers"
    assert errors(said("weather", "library"), f"{first.text} {last.text}") == 0


def test_threads_can_share_a_recognizer(tiny):
    with ThreadPoolExecutor(5) as pool:
        results = list(pool.map(tiny.transcribe, map(clip, EASY)))
    assert errors(said(*EASY), " ".join(result.text for result in results)) == 0


def test_closing_stops_the_threads_and_refuses_more_work():
    before = set(threading.enumerate())
    with asr.load("tiny", device="cpu", threads=2) as recognizer:
        assert all(each.text for each in recognizer.transcribe_many(map(clip, EASY[:2])))
        assert set(threading.enumerate()) - before
    assert not set(threading.enumerate()) - before
    with pytest.raises(asr.UsageError, match="closed"):
        recognizer.transcribe(clip("hello"))


def test_a_recognizer_that_is_dropped_frees_its_model():
    recognizer = asr.load("tiny", device="cpu", threads=2)
    assert all(each.text for each in recognizer.transcribe_many(map(clip, EASY[:2])))
    model = weakref.ref(recognizer.engine.model)
    del recognizer
    for _ in range(50):  # a worker may still be returning from its batch
        gc.collect()
        if model() is None:
            break
        time.sleep(0.1)
    assert model() is None


@given(st.integers(1, 200))
def test_every_thread_is_used(threads):
    shares = thread_shares(threads)
    assert sum(shares) == threads
    assert len(shares) <= 4
    assert max(shares) - min(shares) <= 1
