"""Keeping glibc's allocator quick, and making it give memory back. Elsewhere this does nothing."""

import ctypes
import platform

_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def reuse_large_blocks() -> None:
    """glibc maps each large block anew, at a page fault a page, until it has freed a larger one."""
    if _GLIBC is not None:
        _GLIBC.malloc.restype = ctypes.c_void_p
        _GLIBC.free(ctypes.c_void_p(_GLIBC.malloc(31 << 20)))  # about the largest that counts


def return_free_memory() -> None:
    """Batches of ever other shapes leave holes, which stay resident unless they are given back."""
    if _GLIBC is not None:
        _GLIBC.malloc_trim(0)
