"""Gathering windows from any number of callers into batches for the workers."""

import math
import os
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from asr.errors import UsageError
from asr.transcription.workers import Job, Workers

WAIT_SECONDS = 0.05  # that a window waits for others, unless its caller says otherwise
_FIXED_SECONDS = 2.0  # a window costs as much as this much more audio


@dataclass
class _Request:
    item: Any
    seconds: float
    future: Future[Any] = field(default_factory=Future)


class Batcher:
    """Items of one job wait together, and go when there are enough or when their time is up.

    An item that fails does so alone: its future gets the exception, and the others their results.
    """

    def __init__(self, workers: Workers) -> None:
        self.workers = workers
        self._waiting: dict[Job, list[_Request]] = {}
        self._lock = threading.Lock()
        self._running: set[Future[list[Any]]] = set()
        self._callers = 0
        self._process, self._closed = os.getpid(), False

    def submit(
        self, job: Job, item: Any, seconds: float, wait: float | None = WAIT_SECONDS
    ) -> Future[Any]:
        """Queue an item with this much audio. Its batch goes within `wait` seconds.

        With None it waits for a full batch or for `flush`. Batches then don't depend on timing,
        so that the same input gives the same output to the last bit.
        """
        self.check_usable()
        request = _Request(item, seconds)
        with self._lock:
            waiting = self._waiting.setdefault(job, [])
            waiting.append(request)
            full = sum(each.seconds for each in waiting) >= self.workers.pool_seconds
        if full:
            self._dispatch(job)
        elif wait is not None:
            self._dispatch_later(job, wait)
        return request.future

    def flush(self, job: Job, last: bool = False) -> None:
        """Send off what is waiting. `last` says that the caller will now only wait for it."""
        if last and self._callers > 1:  # the others may have windows to add
            self._dispatch_later(job, WAIT_SECONDS)
        else:
            self._dispatch(job, last)

    @contextmanager
    def caller(self) -> Iterator[None]:
        """Marks a run that is under way, so that runs in other threads can share its batches."""
        self.check_usable()
        with self._lock:
            self._callers += 1
        try:
            yield
        finally:
            with self._lock:
                self._callers -= 1

    def check_usable(self) -> None:
        if os.getpid() != self._process:
            raise UsageError(
                "a recognizer can't be used in a forked process; start processes with "
                "multiprocessing's 'spawn' method, and call asr.load() in each"
            )
        if self._closed:
            raise UsageError("the recognizer has been closed")

    def close(self) -> None:
        with self._lock:
            self._closed, waiting, self._waiting = True, self._waiting, {}
        for requests in waiting.values():
            for request in requests:
                request.future.cancel()
        if os.getpid() == self._process:
            self.workers.close()

    def _dispatch_later(self, job: Job, seconds: float) -> None:
        timer = threading.Timer(seconds, self._dispatch, [job])
        timer.daemon = True
        timer.start()

    def _dispatch(self, job: Job, last: bool = False) -> None:
        with self._lock:
            requests = [each for each in self._waiting.pop(job, ()) if not each.future.cancelled()]
        batches = plan_batches([each.seconds for each in requests], self.workers)
        alone = last and len(batches) == 1 and not self._running
        for batch in batches:
            chosen = [requests[index] for index in batch]
            items, lengths = [each.item for each in chosen], [each.seconds for each in chosen]
            future = self.workers.submit(job, items, lengths, alone)
            self._running.add(future)
            future.add_done_callback(partial(self._deliver, chosen))
            for request in chosen:
                request.future.add_done_callback(partial(_drop_if_unwanted, future, chosen))

    def _deliver(self, requests: Sequence[_Request], batch: Future[list[Any]]) -> None:
        self._running.discard(batch)
        error = UsageError("the recognizer was closed") if batch.cancelled() else batch.exception()
        outcomes = [error] * len(requests) if error else batch.result()
        for request, outcome in zip(requests, outcomes, strict=True):
            request.item = None
            if request.future.done() or not request.future.set_running_or_notify_cancel():
                continue
            if isinstance(outcome, BaseException):
                request.future.set_exception(outcome)
            else:
                request.future.set_result(outcome)


def _drop_if_unwanted(batch: Future[Any], requests: Sequence[_Request], _: Future[Any]) -> None:
    if all(request.future.cancelled() for request in requests):
        batch.cancel()


def plan_batches(lengths: Sequence[float], workers: Workers) -> list[list[int]]:
    """Indices into `lengths`, which has each window's seconds.

    A batch holds windows of similar length. Batches are equal in work, and there is one for each
    worker, so that the workers finish together.
    """
    costs = [seconds + _FIXED_SECONDS for seconds in lengths]
    share, done = math.fsum(costs) / workers.count, 0.0
    batches: list[list[int]] = []
    for index in sorted(range(len(lengths)), key=lambda index: -lengths[index]):
        if done + costs[index] / 2 > share * len(batches):
            batches.append([])
        batches[-1].append(index)
        done += costs[index]
    return batches
