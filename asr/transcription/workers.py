"""Where batches run: on this computer's threads."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

import torch

from asr.errors import UsageError
from asr.models.checkpoints import find_checkpoint
from asr.models.families import load_model
from asr.models.precision import choose_precision
from asr.transcription.searching import Engine

Result = TypeVar("Result")

_MOST_WORKERS = 4  # more would queue for the interpreter, and each holds a batch in memory


@dataclass(frozen=True)
class Setup:
    """All that a worker needs to load its model. None leaves a choice to its hardware."""

    model: str
    exact: bool = False
    device: str | None = None
    precision: str | None = None
    threads: int | None = None


class Workers(Protocol):
    count: int  # batches that can run at once

    def submit(
        self, job: Callable[..., Result], *arguments: Any, alone: bool = False
    ) -> Future[Result]:
        """Run `job(engine, *arguments)`. `alone` says that no other job runs beside it."""


class LocalWorkers:
    """A decoding step is too small to share well between cores, so each takes its own batch."""

    def __init__(self, setup: Setup) -> None:
        if setup.threads is not None and setup.threads < 1:
            raise UsageError(f"threads are 1 or more, not {setup.threads}")
        # glibc maps and unmaps each large block anew, which costs a tenth of the time in page
        # faults, until it has once seen a larger one freed. This is about the largest that counts.
        torch.empty(31 << 20, dtype=torch.uint8)
        self.precision = choose_precision(setup.device, setup.precision, setup.exact)
        self.checkpoint = find_checkpoint(setup.model)
        self.engine = Engine(load_model(self.checkpoint, self.precision, setup.exact), setup.exact)
        self._threads = setup.threads or torch.get_num_threads()
        on_processor = self.precision.device.type == "cpu"
        self.count = min(self._threads, _MOST_WORKERS) if on_processor else 1
        self._pool = ThreadPoolExecutor(self.count, "asr-worker")

    def submit(
        self, job: Callable[..., Result], *arguments: Any, alone: bool = False
    ) -> Future[Result]:
        threads = self._threads if alone else self._threads // self.count
        return self._pool.submit(self._run, threads, job, *arguments)

    def _run(self, threads: int, job: Callable[..., Result], *arguments: Any) -> Result:
        if torch.get_num_threads() != threads:
            torch.set_num_threads(threads)  # OpenMP keeps this for each thread
        with torch.inference_mode():
            return job(self.engine, *arguments)
