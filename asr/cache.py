"""Results that are slow to compute, kept on disk until they are no longer used.

A damaged, full or read-only cache only costs time.
"""

import os
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from safetensors import SafetensorError, safe_open
from xxhash import xxh3_64

from asr.errors import AsrError
from asr.files import cache_folder, write_text

if TYPE_CHECKING:
    from torch import Tensor

_DAY = 24 * 3600
_UNUSED_SECONDS = 30 * _DAY
_HALF_WRITTEN_SECONDS = _DAY  # a younger file may belong to a process that is still writing it


def cached_tensors(name: str, compute: Callable[[], dict[str, Tensor]]) -> dict[str, Tensor]:
    """The tensors stored under `name`, computed anew if they fail their checksum."""
    from asr.tensor_files import write_tensors

    path = _entry(f"{name}.safetensors")
    # A damaged header can also make torch fail, as it views the bytes as a tensor.
    with suppress(OSError, SafetensorError, RuntimeError), safe_open(path, "pt") as file:
        tensors = {key: file.get_tensor(key) for key in file.keys()}  # noqa: SIM118
        if file.metadata() == _checksum(name, tensors):
            _mark_used(path)
            return tensors
    tensors = compute()
    with suppress(AsrError):
        write_tensors(path, tensors, _checksum(name, tensors))
    return tensors


def state_key(paths: Sequence[Path]) -> str:
    """Changes when one of these files is written or replaced. None of them is read."""
    # Copying and unpacking can keep a file's size and modification time, but not its ctime.
    states = [(path.resolve(), path.stat()) for path in paths]
    facts = [(str(path), each.st_size, each.st_mtime_ns, each.st_ctime_ns) for path, each in states]
    return xxh3_64(ascii(facts).encode()).hexdigest()


def content_key(paths: Sequence[Path]) -> str:
    """A hash of these files' bytes, which is remembered until their `state_key` changes."""
    record = _entry(f"keys/{state_key(paths)}")
    with suppress(OSError, ValueError):
        key, check = record.read_text().split()
        if check == xxh3_64(key.encode()).hexdigest():
            _mark_used(record)
            return key
    digest = xxh3_64()
    for path in paths:
        try:
            with path.open("rb") as file:
                while block := file.read(1 << 20):
                    digest.update(block)
        except OSError as error:
            raise AsrError(f"{path}: {error.strerror}") from error
    key = digest.hexdigest()
    with suppress(AsrError):
        write_text(record, f"{key} {xxh3_64(key.encode()).hexdigest()}")
    return key


def remove_expired(folder: Path) -> None:
    """Delete the tensors and journals in a cache folder that haven't been used for long."""
    now = time.time()
    for top in (folder / "tensors", folder / "journals"):
        for parent, _, names in os.walk(top, topdown=False):
            for name in names:
                # Files have hidden names while they are written.
                limit = _HALF_WRITTEN_SECONDS if name.startswith(".") else _UNUSED_SECONDS
                path = Path(parent, name)
                with suppress(OSError):  # another process may be doing the same
                    if now - path.lstat().st_mtime > limit:
                        path.unlink()
                        if path.parent != top:
                            path.parent.rmdir()  # fails until the folder is empty


_remove_expired_once = cache(remove_expired)


def _entry(name: str) -> Path:
    """Where `name` is stored. A process's first use of the cache also clears out old files."""
    _remove_expired_once(cache_folder())
    return cache_folder() / "tensors" / name


def _mark_used(path: Path) -> None:
    with suppress(OSError):
        os.utime(path)


def _checksum(name: str, tensors: dict[str, Tensor]) -> dict[str, str]:
    """As safetensors metadata. XXH3 runs about as fast as memory can be read."""
    import torch

    digest = xxh3_64(name.encode())
    for key, tensor in sorted(tensors.items()):
        digest.update(f"{key} {tensor.dtype} {list(tensor.shape)}".encode())
        digest.update(tensor.detach().cpu().contiguous().view(-1).view(torch.uint8).numpy().data)
    return {"xxh3": digest.hexdigest()}
