"""Gathering windows from any number of callers into batches for the workers."""

import os
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from functools import partial
from typing import Any

from asr.errors import UsageError
from asr.pausing import Abandoned
from asr.transcription.lanes import Batch, Group, Lane, Request, plan_groups
from asr.transcription.workers import Job, Turn, Workers

SHORT_SECONDS = 60.0  # a run with no more audio than this is urgent
_CLOCK_TICK = 0.02  # seconds by which a timer may seem early, on the coarsest clock
_CLOSED = "the recognizer has been closed"


class Batcher:
    """Items wait until a worker is free, and then go together with others of the same job.

    Short runs and single items have an urgent lane, for which the batches of long runs pause.
    An item that fails does so alone: its future gets the exception, and the others their results.
    """

    def __init__(self, workers: Workers) -> None:
        self.workers = workers
        self._urgent, self._bulk = Lane(workers.count), Lane(workers.count * workers.depth)
        self._changed = threading.Condition()
        self._process, self._closed = os.getpid(), False

    def submit(self, job: Job, item: Any, seconds: float) -> Future[Any]:
        """Queue an item with this much audio as urgent. On idle workers, it gets all cores."""
        request = Request(item, seconds)
        self.send([Group(job, [request], owner=request, is_only=True)], urgent=True)
        return request.future

    @contextmanager
    def caller(self, may_block: bool = True) -> Iterator[Caller]:
        """For a run of many items. Those that are unfinished at its end are given up.

        With `may_block`, the calling thread may itself run a batch that it would only wait for.
        """
        self.check_usable()
        caller = Caller(self, may_block)
        try:
            yield caller
        finally:
            for future in list(caller.unfinished):
                future.cancel()
            with self._changed:
                self._changed.notify_all()

    def send(self, groups: Sequence[Group], urgent: bool, may_block: bool = False) -> None:
        """Queue these groups. With `may_block`, this thread may run their batch itself."""
        self.check_usable()
        with self._changed:
            for group in groups:
                (self._urgent if urgent else self._bulk).add(group)
        self._dispatch(may_block)

    def check_usable(self) -> None:
        if os.getpid() != self._process:
            raise UsageError(
                "a recognizer can't be used in a forked process; start processes with "
                "multiprocessing's 'spawn' method, and call asr.load() in each"
            )
        if self._closed:
            raise UsageError(_CLOSED)

    def close(self) -> None:
        self._closed = True
        if os.getpid() == self._process:
            self._dispatch()
            self.workers.close()

    def _dispatch(self, may_block: bool = False) -> None:
        while (started := self._start()) is not None:
            lane, batch, alone = started
            items = [request.item for request in batch.requests]
            lengths = [request.seconds for request in batch.requests]
            pause = partial(self._pause, lane, batch)
            turn = Turn(lane is self._urgent, alone, may_block, pause)
            may_block = False  # any further batch is another caller's
            try:
                if self._closed:
                    raise Abandoned
                future = self.workers.submit(batch.job, items, lengths, turn)
            except BaseException as error:  # also Ctrl-C, in a batch that this thread ran
                self._finish(lane, batch, [self._cause(error)] * len(items))
                if not isinstance(error, Exception | Abandoned):
                    raise
            else:
                future.add_done_callback(partial(self._deliver, lane, batch))

    def _start(self) -> tuple[Lane, Batch, bool] | None:
        """The next batch that a worker is free for, and whether it is the only work."""
        most_seconds = self.workers.pool_seconds / self.workers.count
        lanes = self._urgent, self._bulk
        with self._changed:
            self._changed.notify_all()
            for lane in lanes:
                if (batch := lane.start(most_seconds, time.monotonic())) is not None:
                    work = sum(len(each.running) + len(each.waiting) for each in lanes)
                    is_only = all(group.is_only for group in batch.groups)
                    return lane, batch, lane is self._urgent and work == 1 and is_only
        return None

    def _pause(self, lane: Lane, batch: Batch) -> None:
        """Leave the cores to urgent batches. The oldest batch never waits, so none starves."""
        with self._changed:
            while not self._closed and any(group.is_wanted for group in batch.groups):
                free = max(1, self.workers.count - len(self._urgent.running))
                if lane is self._urgent or batch in lane.running[:free]:
                    return
                self._changed.wait()
        raise Abandoned

    def _deliver(self, lane: Lane, batch: Batch, future: Future[list[Any]]) -> None:
        error = Abandoned() if future.cancelled() else future.exception()
        outcomes = [self._cause(error)] * len(batch.requests) if error else future.result()
        self._finish(lane, batch, outcomes)
        self._dispatch()

    def _finish(self, lane: Lane, batch: Batch, outcomes: Sequence[Any]) -> None:
        with self._changed:
            lane.running.remove(batch)
            gathering = lane.expect_more(batch, time.monotonic()) if lane is self._urgent else 0
        if gathering:
            timer = threading.Timer(gathering + _CLOCK_TICK, self._dispatch)
            timer.daemon = True
            timer.start()
        for request, outcome in zip(batch.requests, outcomes, strict=True):
            request.item = None
            if not request.future.set_running_or_notify_cancel():
                continue
            if isinstance(outcome, BaseException):
                request.future.set_exception(outcome)
            else:
                request.future.set_result(outcome)

    def _cause(self, error: BaseException) -> BaseException:
        return UsageError(_CLOSED) if self._closed else error


class Caller:
    """One run's items. They are held until they fill the workers, or until `flush`.

    Its batches thus don't depend on timing, and the same input gives the same output to the last
    bit, unless other threads use the workers too.
    """

    def __init__(self, batcher: Batcher, may_block: bool) -> None:
        self._batcher, self._may_block = batcher, may_block
        self._held: dict[Job, list[Request]] = {}
        self._seconds = 0.0  # of all that it has submitted
        self.unfinished: set[Future[Any]] = set()

    def submit(self, job: Job, item: Any, seconds: float, at_once: bool = False) -> Future[Any]:
        """Queue an item with this much audio. `at_once` is for one that the caller waits for."""
        request = Request(item, seconds)
        self.unfinished.add(request.future)
        request.future.add_done_callback(self.unfinished.discard)
        self._seconds += seconds
        if at_once:
            group = Group(job, [request], threading.get_ident(), is_only=True)
            self._batcher.send([group], urgent=True, may_block=self._may_block)
            return request.future
        held = self._held.setdefault(job, [])
        held.append(request)
        if sum(each.seconds for each in held) >= self._batcher.workers.pool_seconds:
            self._send([job], last=False)
        return request.future

    def flush(self, last: bool = False) -> None:
        """Send off what is held. `last` says that the caller will now only wait for it."""
        self._send(list(self._held), last)

    def _send(self, jobs: Sequence[Job], last: bool) -> None:
        count, owner = self._batcher.workers.count, threading.get_ident()
        planned = [(job, each) for job in jobs for each in plan_groups(self._held.pop(job), count)]
        groups = [Group(job, requests, owner, len(planned) == 1) for job, requests in planned]
        self._batcher.send(
            groups, last and self._seconds <= SHORT_SECONDS, last and self._may_block
        )
