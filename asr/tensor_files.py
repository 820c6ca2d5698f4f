"""Writing safetensors files."""

from contextlib import suppress
from pathlib import Path

from safetensors import SafetensorError
from safetensors.torch import save_file
from torch import Tensor

from asr.errors import AsrError
from asr.files import atomic_path


def write_tensors(path: Path, tensors: dict[str, Tensor], metadata: dict[str, str]) -> None:
    """Write all of the file or none, with the permissions that the umask gives."""
    # On a GPU, an LSTM's weights are views of one buffer, which safetensors would refuse.
    plain = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    try:
        with atomic_path(path) as scratch:
            scratch.touch()
            mode = scratch.stat().st_mode
            save_file(plain, scratch, metadata)  # this puts a file of mode 0600 in its place
            with suppress(OSError):  # some file systems have no permissions
                scratch.chmod(mode)
    except SafetensorError as error:
        raise AsrError(f"{path}: can't be written: {error}") from error
