"""Where batches run: on the workers of a Dask cluster, through the same jobs as a local run."""

import threading
import time
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from asr.errors import AsrError, ClusterError, UsageError, first_line
from asr.process import is_tuned, tune_process
from asr.transcription.workers import WORKER_SECONDS, Job, LocalWorkers, Setup, Turn

_CONNECT_SECONDS = 10
PATIENCE_SECONDS = 60.0  # for workers to come back, before the run ends
_POLL_SECONDS = 1.0
_configuring = threading.Lock()


class ClusterWorkers:
    """Audio is read here and sent as windows, so the workers need no access to the files.

    The scheduler hands the batch of a worker that dies to another.
    """

    depth = 3  # so that a worker needn't wait for its next batch to arrive

    def __init__(self, address: str, setup: Setup) -> None:
        try:
            from distributed import Client
        except ImportError as error:
            advice = 'pip install ".[cluster]" in the checkout'
            raise UsageError(f"a cluster needs the cluster extra: {advice}") from error
        try:
            self._client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise ClusterError(f"no Dask scheduler answers at {address}: {error}") from error
        self.count = self._count_threads()
        if not self.count:
            self._client.close()
            raise ClusterError(f"the Dask scheduler at {address} has no workers yet")
        if is_tuned():
            self._client.register_worker_callbacks(tune_process)
        self.pool_seconds = WORKER_SECONDS * self.count
        self._address, self._setup = address, setup
        # One thread for each batch, the urgent ones included.
        self._watchers = ThreadPoolExecutor((self.depth + 1) * self.count, "asr-cluster")
        self._closed = threading.Event()

    def submit(
        self, job: Job, items: Sequence[Any], lengths: Sequence[float], turn: Turn
    ) -> Future[list[Any]]:
        folder = Path(job.model)
        job = replace(job, model=str(folder.resolve())) if folder.is_dir() else job
        # As one opaque call, or Dask would search the arguments for tasks.
        call = partial(_run, self._setup, job, items, lengths)
        return self._watchers.submit(self._watch, call, turn.urgent)

    def close(self) -> None:
        self._closed.set()
        self._watchers.shutdown(cancel_futures=True)
        self._client.close()

    def _watch(self, call: partial[list[Any]], urgent: bool) -> list[Any]:
        """Run a batch on the cluster. Dask itself would wait for ever where there is no worker."""
        import dask
        from distributed import KilledWorker

        try:
            # A batch's audio is most of its size, and has to travel however it is sent.
            with _configuring, dask.config.set({_LARGE_TASK: "10GB"}):
                future = self._client.submit(call, pure=False, priority=int(urgent))
            deadline = time.monotonic() + PATIENCE_SECONDS
            while not future.done() and not self._closed.is_set():
                with suppress(TimeoutError):
                    future.exception(_POLL_SECONDS)
                if future.done() or self._count_threads():
                    deadline = time.monotonic() + PATIENCE_SECONDS
                elif time.monotonic() > deadline:
                    raise TimeoutError(f"it has had no workers for {PATIENCE_SECONDS:.0f} s")
            return future.result(_CONNECT_SECONDS if self._closed.is_set() else None)
        except AsrError:
            raise
        except KilledWorker as error:
            raise AsrError("its batch killed several workers, which may lack memory") from error
        except BaseException as error:  # some of Dask's cancellations are no Exception
            raise ClusterError(
                f"the Dask cluster at {self._address} was lost ({first_line(error)}). "
                "The same command goes on from what was finished."
            ) from error

    def _count_threads(self) -> int:
        client = self._client
        threads = client.sync(client.scheduler.ncores, callback_timeout=PATIENCE_SECONDS)
        return sum(threads.values())


_LARGE_TASK = "distributed.admin.large-graph-warning-threshold"
_local_workers = lru_cache(maxsize=1)(LocalWorkers)


def _run(setup: Setup, job: Job, items: Sequence[Any], lengths: Sequence[float]) -> list[Any]:
    with _configuring:
        workers = _local_workers(setup)
    return workers.submit(job, items, lengths, Turn()).result()
