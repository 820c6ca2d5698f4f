"""The batcher and the workers behind it."""

import gc
import threading
import time
import weakref
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import asr
from asr.pausing import Abandoned
from asr.transcription.batcher import Batcher
from asr.transcription.lanes import Group, Lane, Request
from asr.transcription.options import Options
from asr.transcription.workers import Job, thread_shares
from tests.reports.browsers import eventually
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


class HeldWorkers:
    """Two workers whose batches end when the test says so."""

    count, depth, pool_seconds = 2, 1, 360

    def __init__(self):
        self.batches = []

    def submit(self, job, items, lengths, turn):
        self.batches.append(SimpleNamespace(items=items, turn=turn, future=Future()))
        return self.batches[-1].future

    def finish(self, index):
        self.batches[index].future.set_result(self.batches[index].items)

    def close(self):
        pass


JOB = Job(batch_sizes, "tiny", Options())


@pytest.fixture
def held():
    """A batcher on such workers, and a run that has given it three pools of 30 s windows."""
    batcher = Batcher(HeldWorkers())
    with batcher.caller() as caller:
        yield batcher, batcher.workers, [caller.submit(JOB, item, 30) for item in range(36)]


def test_a_runs_items_go_when_they_fill_the_workers_or_are_flushed(batcher):
    third = batcher.workers.pool_seconds / 3
    with batcher.caller() as caller:
        futures = [caller.submit(JOB, item, third) for item in range(5)]
        assert [future.result() for future in futures[:3]] == [3] * 3
        assert not futures[3].done()
        caller.flush()
        assert futures[3].result() == 2


@given(st.lists(st.floats(0.5, 30), min_size=1, max_size=80), st.randoms())
def test_a_runs_batches_are_the_same_whenever_the_workers_finish(lengths, random):
    def batches(chance):
        workers = HeldWorkers()

        def running():
            return [n for n, batch in enumerate(workers.batches) if not batch.future.done()]

        with Batcher(workers).caller() as caller:
            for item, seconds in enumerate(lengths):
                caller.submit(JOB, item, seconds)
                if item % 7 == 6:
                    caller.flush()
                while running() and random.random() < chance:
                    workers.finish(random.choice(running()))
            caller.flush(last=True)
            while running():
                workers.finish(random.choice(running()))
        return sorted((batch.items, batch.turn.alone) for batch in workers.batches)

    assert batches(0) == batches(0.3) == batches(1)


def test_single_items_go_at_once_and_gather_while_the_workers_are_busy():
    batcher = Batcher(workers := HeldWorkers())
    futures = [batcher.submit(JOB, item, 5) for item in range(16)]
    assert [(each.items, each.turn.alone) for each in workers.batches] == [([0], 1), ([1], 0)]
    workers.finish(0)
    workers.finish(1)
    eventually(lambda: len(workers.batches), 4)  # the second waits a moment for more
    assert [each.items for each in workers.batches[2:]] == [[*range(2, 10)], [*range(10, 16)]]
    assert futures[1].result() == 1


def test_a_clip_starts_beside_a_long_run_and_all_but_its_oldest_batch_pause(held):
    batcher, workers, _ = held
    with batcher.caller() as caller, ThreadPoolExecutor(1) as thread:
        caller.submit(JOB, "clip", 5)
        caller.flush(last=True)
        batcher.submit(JOB, "another", 5)
        oldest, newer, *urgent = workers.batches
        assert [each.items for each in urgent] == [["clip"], ["another"]]
        oldest.turn.pause()
        paused = thread.submit(newer.turn.pause)
        workers.finish(2)
        assert not wait([paused], 0.1).done
        workers.finish(3)
        paused.result()


def test_work_that_is_given_up_stops_or_never_starts(held):
    _, workers, futures = held
    for future in futures[:6] + futures[12:30]:
        future.cancel()
    with pytest.raises(Abandoned):
        workers.batches[0].turn.pause()
    workers.batches[1].turn.pause()
    workers.batches[0].future.set_exception(Abandoned())
    assert [each.items for each in workers.batches[2:]] == [[*range(30, 36)]]


def test_closing_fails_what_waits(held):
    batcher, workers, futures = held
    batcher.close()
    for batch in workers.batches:
        with pytest.raises(Abandoned) as raised:
            batch.turn.pause()
        batch.future.set_exception(raised.value)
    assert {str(future.exception()) for future in futures} == {"the recognizer has been closed"}


def served(lane):
    """The owners in the lane's next batch, which ends at once."""
    batch = lane.start(180, now=0)
    lane.running.clear()
    return [group.owner for group in batch.groups]


def test_long_runs_take_turns_and_less_work_goes_first():
    lane = Lane(1)
    for owner, seconds in [*[("a", 180)] * 3, *[("b", 180)] * 3, ("c", 100)]:
        lane.add(Group(JOB, [Request(None, seconds)], owner))
    assert [served(lane) for _ in range(7)] == [[owner] for owner in "cababab"]


def test_a_stream_of_small_work_does_not_starve_large_work():
    lane, order = Lane(1), []
    lane.add(Group(JOB, [Request(None, 180)], "large"))
    for owner in range(10):
        lane.add(Group(JOB, [Request(None, 60)], owner))
        order += served(lane)
    assert "large" in order


@pytest.mark.parametrize("returning", [2, 3])
def test_a_batch_waits_briefly_for_the_clients_of_the_last_one(returning):
    lane = Lane(1)

    def arrive(owners):
        for owner in owners:
            lane.add(Group(JOB, [Request(None, 5)], owner))

    arrive(range(3))
    batch = lane.start(180, now=0)
    lane.running.clear()
    seconds = lane.expect_more(batch, now=2)
    arrive([0])
    assert lane.start(180, now=2.1) is None
    arrive(range(1, returning))
    assert len(lane.start(180, now=2.1 if returning == 3 else 2 + seconds).groups) == returning


@pytest.mark.parametrize("copies", [1, 20])
def test_cancelling_stops_a_transcription_inside_its_batch(tiny, monkeypatch, copies):
    cancel, ended = threading.Event(), Future()
    encode = tiny.engine.model.encode

    def cancelling(windows):
        cancel.set()
        ended.result(timeout=120)
        try:
            return encode(windows)
        except Abandoned:
            abandoned.release()
            raise

    abandoned = threading.Semaphore(0)
    monkeypatch.setattr(tiny.engine.model, "encode", cancelling)
    with pytest.raises(CancelledError):
        tiny.transcribe(np.tile(clip("weather"), copies), cancel=cancel)
    ended.set_result(None)
    assert abandoned.acquire(timeout=120)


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
    with batcher.caller() as caller:
        futures = [caller.submit(job, item, 1) for item in range(20)]
        caller.flush()
        wait(futures)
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
        assert all(each.text for each in recognizer.transcribe_many(map(clip, EASY)))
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
