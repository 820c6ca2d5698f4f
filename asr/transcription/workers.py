"""Where batches run: on this computer's threads."""

import math
import sys
import threading
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, Protocol

import torch

from asr.errors import AsrError, UsageError, first_line
from asr.models.checkpoints import find_checkpoint
from asr.models.device_check import load_checked
from asr.models.families import load_model
from asr.models.interface import Model
from asr.models.precision import choose_precision
from asr.pausing import Pause, pausing
from asr.transcription.engine import Engine
from asr.transcription.options import Options

WORKER_SECONDS = 180.0  # of audio, to fill a CPU's batches; a GPU's are larger
_MOST_WORKERS = 4  # more would queue for the interpreter, and each holds a batch in memory
_NO_MEMORY = "out of memory; choose a smaller model or a narrower beam, or on a GPU, --device cpu"


@dataclass(frozen=True)
class Setup:
    """How a worker loads its models. None leaves a choice to its hardware."""

    exact: bool = False
    device: str | None = None
    precision: str | None = None
    threads: int | None = None


@dataclass(frozen=True)
class Job:
    """`function(engine, items, options, *arguments)`, which has one result for each item."""

    function: Callable[..., Sequence[Any]]
    model: str
    options: Options
    arguments: tuple[Hashable, ...] = ()


@dataclass(frozen=True)
class Turn:
    """How a batch is to run."""

    urgent: bool = False
    alone: bool = False  # no other batch runs beside it
    may_block: bool = False  # the thread that submits it has nothing else to do
    pause: Pause | None = None  # for its pause points


class Workers(Protocol):
    count: int  # batches that can run at once
    depth: int  # batches that each is given at a time
    pool_seconds: float  # of audio that fills a batch for each

    def submit(
        self, job: Job, items: Sequence[Any], lengths: Sequence[float], turn: Turn
    ) -> Future[list[Any]]:
        """Each item's result or exception."""

    def close(self) -> None: ...


class LocalWorkers:
    """A decoding step is too small to share well between cores, so each takes its own batch."""

    depth = 1

    def __init__(self, setup: Setup) -> None:
        if setup.threads is not None and (not isinstance(setup.threads, int) or setup.threads < 1):
            raise UsageError(f"threads are 1 or more, not {setup.threads!r}")
        self._setup = setup
        self.precision = choose_precision(setup.device, setup.precision, setup.exact)
        self._host, self._host_threads = threading.get_ident(), torch.get_num_threads()
        self._threads = setup.threads or self._host_threads
        on_cpu = self.precision.device.type == "cpu"
        shares = thread_shares(self._threads) if on_cpu else [self._threads]
        self.count = len(shares)
        self.pool_seconds = WORKER_SECONDS * (self.count if on_cpu else 12)
        # Idle threads mustn't refer to `self`, or the models of a dropped recognizer would stay.
        self._own = threading.local()
        # Urgent batches have threads of their own, since a batch that pauses keeps its thread.
        self._pools = {
            urgent: ThreadPoolExecutor(
                self.count, "asr-worker", _claim_share, (self._own, [*shares])
            )
            for urgent in (False, True)
        }
        self._engines: dict[str, Engine] = {}
        self._loading = threading.Lock()
        self._largest_batch = sys.maxsize

    def engine(self, name: str) -> Engine:
        """A model by its name, loaded on first use."""
        if name not in self._engines:
            with self._loading, torch.inference_mode():
                if name not in self._engines:
                    self._engines[name] = self._load(name)
        return self._engines[name]

    def add(self, name: str, model: Model) -> None:
        """Have this name stand for a model that is loaded already."""
        self._engines[name] = Engine(name, model, self._setup.exact, self.precision.device)

    def submit(
        self, job: Job, items: Sequence[Any], lengths: Sequence[float], turn: Turn
    ) -> Future[list[Any]]:
        # The thread that loaded the recognizer has OpenMP threads already. A second set would
        # cost a clip a tenth more time.
        is_host = threading.get_ident() == self._host and self._threads == torch.get_num_threads()
        if not (turn.alone and turn.may_block and is_host):
            return self._pools[turn.urgent].submit(self._run_on_worker, job, items, lengths, turn)
        future: Future[list[Any]] = Future()
        future.set_result(self.run(job, items, lengths, turn.pause))
        return future

    @torch.inference_mode()
    def run(
        self, job: Job, items: Sequence[Any], lengths: Sequence[float], pause: Pause | None = None
    ) -> list[Any]:
        """Each item's result or exception, computed on this thread."""
        engine = self.engine(job.model)
        batches = engine.batches(lengths, job.options)
        with pausing(pause):
            return [each for part in batches for each in self._isolated(engine, job, items[part])]

    def close(self) -> None:
        for pool in self._pools.values():
            pool.shutdown(cancel_futures=True)
        self._engines.clear()

    def _isolated(self, engine: Engine, job: Job, items: Sequence[Any]) -> list[Any]:
        """A batch that fails is halved, until it fits in memory or the item at fault is alone."""
        if len(items) <= self._largest_batch:
            try:
                return list(job.function(engine, items, job.options, *job.arguments))
            except Exception as error:  # whatever it is, it mustn't cost the other items
                no_memory = _is_out_of_memory(error)
                if len(items) == 1:
                    return [AsrError(_NO_MEMORY if no_memory else first_line(error))]
                if no_memory:
                    self._largest_batch = len(items) // 2
        halves = items[: len(items) // 2], items[len(items) // 2 :]
        return [each for half in halves for each in self._isolated(engine, job, half)]

    def _load(self, name: str) -> Engine:
        checkpoint, setup = find_checkpoint(name), self._setup
        try:
            if setup.device is None and self.precision.device.type != "cpu":
                model, self.precision = load_checked(checkpoint, self.precision, setup.exact)
            else:
                model = load_model(checkpoint, self.precision, setup.exact)
        except (RuntimeError, MemoryError) as error:
            if _is_out_of_memory(error):
                raise AsrError(_NO_MEMORY) from error
            raise
        return Engine(name, model, setup.exact, self.precision.device)

    def _run_on_worker(
        self, job: Job, items: Sequence[Any], lengths: Sequence[float], turn: Turn
    ) -> list[Any]:
        threads = self._threads if turn.alone else self._own.share
        if torch.get_num_threads() != threads:
            torch.set_num_threads(threads)
            # That holds for this thread, but also for threads that the host starts later. Setting
            # it from yet another thread gives those their number back, and leaves ours as it is.
            restoring = threading.Thread(target=torch.set_num_threads, args=[self._host_threads])
            restoring.start()
            restoring.join()
        return self.run(job, items, lengths, turn.pause)


def _claim_share(own: threading.local, shares: list[int]) -> None:
    own.share = shares.pop()


def thread_shares(threads: int) -> list[int]:
    """How many threads each worker gets: all are used, as evenly as can be."""
    count = math.ceil(threads / math.ceil(threads / _MOST_WORKERS))
    return [(threads + index) // count for index in range(count)]


def _is_out_of_memory(error: BaseException) -> bool:
    # Apple's GPUs and the CPU's allocator raise a plain RuntimeError.
    said = any(words in str(error) for words in ("out of memory", "can't allocate memory"))
    return said or isinstance(error, torch.OutOfMemoryError | MemoryError)
