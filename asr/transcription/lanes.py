"""Which of the waiting windows make up the next batch. The batcher has the threads and the lock."""

import math
from collections.abc import Hashable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any

from asr.transcription.workers import Job

_FIXED_SECONDS = 2.0  # a window costs as much as this much more audio
# Clients that were answered together tend to come back together. The next batch waits for them
# for this share of the time that theirs took, and at most for these seconds.
_GATHERING_SHARE, _LONGEST_GATHERING = 0.2, 0.5


@dataclass(eq=False)
class Request:
    item: Any
    seconds: float  # of audio
    future: Future[Any] = field(default_factory=Future)


@dataclass(eq=False)
class Group:
    """Windows that stay in one batch.

    Groups of one owner never share a batch, so a run that has the workers to itself gets the
    same batches whatever the timing.
    """

    job: Job
    requests: list[Request]
    owner: Hashable
    is_only: bool = False  # its owner sent no other with it
    due: float = 0.0  # on its lane's clock

    @property
    def seconds(self) -> float:
        return sum(request.seconds for request in self.requests)

    @property
    def is_wanted(self) -> bool:
        return not all(request.future.cancelled() for request in self.requests)


@dataclass(eq=False)
class Batch:
    groups: list[Group]
    started: float  # seconds, on a monotonic clock

    @property
    def job(self) -> Job:
        return self.groups[0].job

    @property
    def requests(self) -> list[Request]:
        return [request for group in self.groups for request in group.requests]


class Lane:
    """A fair queue: owners get equal seconds of audio, and so a little work goes before much.

    A group is due when it would be finished if the workers served all owners at once.
    """

    def __init__(self, slots: int) -> None:
        self.waiting: list[Group] = []
        self.running: list[Batch] = []  # oldest first
        self._slots = slots  # batches that may run at once
        self._clock = 0.0  # seconds of audio that an owner who always had work has been given
        self._expected: dict[Job, tuple[int, float]] = {}  # how many groups, and until when

    def add(self, group: Group) -> None:
        earlier = [each.due for each in self.waiting if each.owner == group.owner]
        group.due = max([self._clock, *earlier]) + group.seconds
        self.waiting.append(group)

    def start(self, most_seconds: float, now: float) -> Batch | None:
        """The next batch, if one may start. Groups are joined up to `most_seconds` of audio."""
        self.waiting = sorted((g for g in self.waiting if g.is_wanted), key=lambda g: g.due)
        self._expected = {job: each for job, each in self._expected.items() if each[1] > now}
        if len(self.running) >= self._slots:
            return None
        first = next((group for group in self.waiting if not self._gathers(group.job)), None)
        if first is None:
            return None
        batch = Batch(self._with_others(first, most_seconds), now)
        owners = {group.owner for group in self.waiting}
        self._clock += sum(group.seconds for group in batch.groups) / len(owners)
        self._expected.pop(first.job, None)
        self.waiting = [group for group in self.waiting if group not in batch.groups]
        self.running.append(batch)
        return batch

    def expect_more(self, finished: Batch, now: float) -> float:
        """Hold back the job's next batch until it has one worker's share of the owners.

        Returns for how many seconds.
        """
        free = {group.owner for group in (*finished.groups, *self.waiting)}
        busy = {group.owner for batch in self.running for group in batch.groups}
        count = min(len(free), len(free | busy) // self._slots)
        if count < 2:
            return 0.0
        seconds = min(_GATHERING_SHARE * (now - finished.started), _LONGEST_GATHERING)
        self._expected[finished.job] = count, now + seconds
        return seconds

    def _gathers(self, job: Job) -> bool:
        expected = self._expected.get(job)
        return expected is not None and sum(g.job == job for g in self.waiting) < expected[0]

    def _with_others(self, first: Group, most_seconds: float) -> list[Group]:
        """One worker's share of the work, so that another isn't left with small batches."""
        similar = [group for group in self.waiting if group.job == first.job]
        running = [group for batch in self.running for group in batch.groups]
        share = sum(group.seconds for group in (*similar, *running)) / self._slots
        chosen, seconds = {first.owner: first}, first.seconds
        for group in similar:
            fits = seconds + group.seconds <= most_seconds and seconds + group.seconds / 2 <= share
            if fits and group.owner not in chosen:
                chosen[group.owner] = group
                seconds += group.seconds
        return list(chosen.values())


def plan_groups(requests: Sequence[Request], workers: int) -> list[list[Request]]:
    """A group holds windows of similar length.

    Groups are equal in work, and there is one for each worker, so that they finish together.
    """
    share = math.fsum(each.seconds + _FIXED_SECONDS for each in requests) / workers
    groups: list[list[Request]] = []
    done = 0.0
    for request in sorted(requests, key=lambda each: -each.seconds):
        cost = request.seconds + _FIXED_SECONDS
        if done + cost / 2 > share * len(groups):
            groups.append([])
        groups[-1].append(request)
        done += cost
    return groups
