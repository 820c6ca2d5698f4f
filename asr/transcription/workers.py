"""Where batches run: on this computer's threads."""

import sys
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

import torch

from asr.errors import AsrError, UsageError
from asr.models.checkpoints import find_checkpoint
from asr.models.families import load_model
from asr.models.precision import choose_precision
from asr.transcription.allocator import reuse_large_blocks
from asr.transcription.searching import Engine

Result = TypeVar("Result")
Job = Callable[..., list[Result]]

_NO_MEMORY = "the GPU is out of memory; choose a smaller model, a narrower beam or --device cpu"
_CORES = torch.get_num_threads()  # read before any worker has changed it
WORKER_SECONDS = 300.0  # of audio, to fill a processor's batches; a GPU's are larger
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
    pool_seconds: float  # of audio that is gathered, at most, to be divided into batches

    def submit(
        self, job: Job[Result], batch: Sequence[Any], *arguments: Any, alone: bool = False
    ) -> Future[list[Result]]:
        """Run `job(engine, batch, *arguments)`, which has one result for each item of the batch.

        `alone` says that no other job runs beside it.
        """


class LocalWorkers:
    """A decoding step is too small to share well between cores, so each takes its own batch."""

    def __init__(self, setup: Setup) -> None:
        if setup.threads is not None and setup.threads < 1:
            raise UsageError(f"threads are 1 or more, not {setup.threads}")
        reuse_large_blocks()
        self.precision = choose_precision(setup.device, setup.precision, setup.exact)
        self.checkpoint = find_checkpoint(setup.model)
        try:
            model = load_model(self.checkpoint, self.precision, setup.exact)
        except torch.OutOfMemoryError as error:
            raise AsrError(_NO_MEMORY) from error
        self.engine = Engine(model, setup.exact, self.precision.device)
        self._largest_batch = sys.maxsize
        self._threads = setup.threads or _CORES
        on_processor = self.precision.device.type == "cpu"
        self.count = min(self._threads, _MOST_WORKERS) if on_processor else 1
        self.pool_seconds = WORKER_SECONDS * (self.count if on_processor else 12)
        self._pool = ThreadPoolExecutor(self.count, "asr-worker")
        self._in_caller = threading.Lock()

    def submit(
        self, job: Job[Result], batch: Sequence[Any], *arguments: Any, alone: bool = False
    ) -> Future[list[Result]]:
        threads = self._threads if alone else self._threads // self.count
        # The caller has OpenMP threads already. A second set would cost a clip a tenth more time.
        if alone and threads == torch.get_num_threads() and self._in_caller.acquire(blocking=False):
            try:
                done: Future[list[Result]] = Future()
                done.set_result(self._run(threads, job, batch, arguments))
                return done
            finally:
                self._in_caller.release()
        return self._pool.submit(self._run, threads, job, batch, arguments)

    @torch.inference_mode()
    def _run(
        self, threads: int, job: Job[Result], batch: Sequence[Any], arguments: Sequence[Any]
    ) -> list[Result]:
        if torch.get_num_threads() != threads:
            torch.set_num_threads(threads)  # OpenMP keeps this for each thread
        results: list[Result] = []
        while part := batch[len(results) :][: self._largest_batch]:
            try:
                results += job(self.engine, part, *arguments)
            except torch.OutOfMemoryError as error:
                if len(part) == 1:
                    raise AsrError(_NO_MEMORY) from error
                self._largest_batch = len(part) // 2
        return results
