"""Settings and facts of the whole process, which belongs to the program that uses `asr`."""

import ctypes
import os
import platform
from contextlib import suppress
from pathlib import Path

_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_ENVIRONMENT = {
    # Huge pages halve the page faults.
    "THP_MEM_ALLOC_ENABLE": "1",
    # OpenMP's threads otherwise spin for milliseconds as they wait, which triples the time on a
    # busy machine. With much less spinning, they fall asleep in the middle of a decoding step.
    "GOMP_SPINCOUNT": "2000",
    # oneDNN keeps a kernel for each shape that it has met, and torch a description of it in each
    # thread. At their usual 1,024 entries, these caches keep growing over hours of audio.
    "ONEDNN_PRIMITIVE_CACHE_CAPACITY": "128",
    "LRU_CACHE_CAPACITY": "16",
}
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")
_tuned = False


def tune_process() -> None:
    """Set up this process for the most speed and flat memory, as the `asr` command does.

    Call it before torch is imported, which reads the environment once. It sets the variables
    above unless they are set, warms up glibc's allocator, and turns off cuDNN's attention.
    """
    global _tuned
    _tuned = True
    for name, value in _ENVIRONMENT.items():
        os.environ.setdefault(name, value)
    if _GLIBC is not None:
        # glibc maps each large block anew, at a page fault a page, until it has freed a larger one.
        _GLIBC.malloc.restype = ctypes.c_void_p
        _GLIBC.free(ctypes.c_void_p(_GLIBC.malloc(31 << 20)))  # about the largest that counts


def is_tuned() -> bool:
    return _tuned


def return_free_memory() -> None:
    """Batches of ever other shapes leave holes, which stay resident unless they are given back."""
    if _GLIBC is not None:
        _GLIBC.malloc_trim(0)


def memory_limit() -> int:
    """The bytes of memory that this computer has, or this container if that has less."""
    import psutil

    limits = [psutil.virtual_memory().total]
    for path in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):  # "max" means no limit
            limits.append(int(Path(path).read_text()))
    return min(limits)
