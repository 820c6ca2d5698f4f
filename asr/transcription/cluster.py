"""Where batches run: on the workers of a Dask cluster, through the same jobs as a local run."""

import threading
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from asr.errors import AsrError, UsageError
from asr.transcription.workers import WORKER_SECONDS, Job, LocalWorkers, Result, Setup

_CONNECT_SECONDS = 10
_loading = threading.Lock()


class ClusterWorkers:
    """Audio is read here and sent as windows, so the workers need no access to the files.

    The scheduler hands the batch of a worker that dies to another.
    """

    def __init__(self, address: str, setup: Setup) -> None:
        try:
            from distributed import Client
        except ImportError as error:
            advice = 'pip install ".[cluster]" in the checkout'
            raise UsageError(f"a cluster needs the cluster extra: {advice}") from error
        try:
            self._client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise AsrError(f"no Dask scheduler answers at {address}: {error}") from error
        self.count = sum(self._client.nthreads().values())
        if not self.count:
            self._client.close()
            raise AsrError(f"the Dask scheduler at {address} has no workers yet")
        self.pool_seconds = WORKER_SECONDS * self.count
        folder = Path(setup.model)
        self._setup = replace(setup, model=str(folder.resolve())) if folder.is_dir() else setup
        self._executor = self._client.get_executor(pure=False)

    def submit(
        self, job: Job[Result], batch: Sequence[Any], *arguments: Any, alone: bool = False
    ) -> Future[list[Result]]:
        # As one opaque call, or Dask would search the arguments for tasks.
        return self._executor.submit(partial(_run, self._setup, job, batch, *arguments))


_local_workers = lru_cache(maxsize=1)(LocalWorkers)


def _run(setup: Setup, job: Job[Result], batch: Sequence[Any], *arguments: Any) -> list[Result]:
    with _loading:
        workers = _local_workers(setup)
    return workers.submit(job, batch, *arguments).result()
