"""Arrays that are slow to compute, kept on disk between runs."""

from collections.abc import Callable
from contextlib import suppress

from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor

from asr.errors import AsrError
from asr.files import atomic_path, cache_folder


def cached_tensors(name: str, compute: Callable[[], dict[str, Tensor]]) -> dict[str, Tensor]:
    """The tensors stored under `name`. A damaged, full or read-only cache only costs time."""
    path = cache_folder() / "tensors" / f"{name}.safetensors"
    with suppress(OSError, SafetensorError):
        return load_file(path)
    tensors = compute()
    with suppress(AsrError, SafetensorError), atomic_path(path) as scratch:
        save_file(tensors, scratch)
    return tensors
