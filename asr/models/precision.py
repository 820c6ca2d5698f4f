"""Choosing a device and a number format that suit the hardware."""

import logging
from dataclasses import dataclass

import torch

from asr.errors import UsageError, first_line
from asr.models.kernels import has_packed_kernels
from asr.process import is_tuned, memory_limit

_FLOATS = {"float32": torch.float32, "bfloat16": torch.bfloat16, "float16": torch.float16}
_CPU_BATCH_BYTES = 208 << 20
_CPU_BATCH_WINDOWS = 24  # more are no faster, and the logits of their beams set the peak memory
_DEVICE_BATCH_SHARE = 1 / 8  # of its memory; the weights and the activations need the rest
_DEVICE_BATCH_WINDOWS = 256


@dataclass(frozen=True)
class Precision:
    device: torch.device
    name: str  # int8, bfloat16, float16 or float32

    @property
    def dtype(self) -> torch.dtype:
        """Of activations between layers. int8 only lasts for one matrix multiplication."""
        return _FLOATS.get(self.name, torch.float32)

    @property
    def weight_bytes(self) -> int:
        return 1 if self.name == "int8" else self.dtype.itemsize

    def memory(self) -> int:
        """The device's memory in bytes."""
        if self.device.type == "cuda":
            return torch.cuda.get_device_properties(self.device).total_memory
        return torch.mps.recommended_max_memory() if self.device.type == "mps" else memory_limit()

    def batch_limit(self, window_bytes: float) -> int:
        """How many windows to decode together, if each holds this much memory."""
        if self.device.type == "cpu":
            return int(min(max(4, _CPU_BATCH_BYTES // window_bytes), _CPU_BATCH_WINDOWS))
        fitting = self.memory() * _DEVICE_BATCH_SHARE // window_bytes
        return int(min(max(1, fitting), _DEVICE_BATCH_WINDOWS))


def choose_precision(device: str | None, name: str | None, exact: bool = False) -> Precision:
    """Fill in what the user left open, and refuse what the hardware can't do."""
    if exact and name not in (None, "float32"):
        raise UsageError(f"exact decoding is in float32, not {name}")
    if name not in (None, "int8", *_FLOATS):
        raise UsageError(f"the precision is int8, bfloat16, float16 or float32, not {name!r}")
    wanted = device or ("cuda" if name != "int8" and torch.cuda.is_available() else "cpu")
    try:
        chosen = torch.device(wanted)
        torch.ones(1, device=chosen).add(1).item()
    except (RuntimeError, AssertionError, ImportError) as error:
        cause = first_line(error).split(". ")[0]
        if device is not None:
            raise UsageError(f"the device {device!r} can't be used: {cause}") from error
        logging.getLogger("asr").warning("The GPU can't be used, so the CPU is (%s)", cause)
        chosen = torch.device("cpu")
    if name is None:
        fastest_on_cpu = "int8" if has_packed_kernels(chosen) else "float32"
        name = "float32" if exact else fastest_on_cpu if chosen.type == "cpu" else "float16"
    if name == "int8" and not has_packed_kernels(chosen):
        raise UsageError("int8 needs an x86 CPU with AVX2")
    if chosen.type == "cuda" and is_tuned():
        # cuDNN compiles its attention for each new shape, and every decoding step has one.
        torch.backends.cuda.enable_cudnn_sdp(False)
    return Precision(chosen, name)
