"""Choosing a device and a number format that suit the hardware."""

import platform
from dataclasses import dataclass

import torch

from asr.errors import UsageError

_FLOATS = {"float32": torch.float32, "bfloat16": torch.bfloat16, "float16": torch.float16}


@dataclass(frozen=True)
class Precision:
    device: torch.device
    name: str  # int8, bfloat16, float16 or float32

    @property
    def dtype(self) -> torch.dtype:
        """Of activations between layers. int8 only lasts for one product."""
        return _FLOATS.get(self.name, torch.float32)


def has_packed_kernels(device: torch.device) -> bool:
    """Whether oneDNN's and FBGEMM's x86 kernels can run. All else takes the portable path."""
    return (
        device.type == "cpu"
        and platform.system() != "Darwin"
        and torch.backends.mkldnn.is_available()
        and torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
    )


def choose_precision(device: str | None, name: str | None, exact: bool = False) -> Precision:
    """Fill in what the user left open, and refuse what the hardware can't do."""
    try:
        chosen = torch.device(device or ("cuda" if torch.cuda.is_available() else "cpu"))
        torch.zeros(1, device=chosen).item()
    except (RuntimeError, AssertionError, ImportError) as error:
        cause = str(error).splitlines()[0].split(". ")[0]
        raise UsageError(f"the device {device!r} can't be used: {cause}") from error
    if exact and name not in (None, "float32"):
        raise UsageError(f"exact decoding is in float32, not {name}")
    if name is None:
        fastest_on_cpu = "int8" if has_packed_kernels(chosen) else "float32"
        name = "float32" if exact else fastest_on_cpu if chosen.type == "cpu" else "float16"
    if name == "int8" and not has_packed_kernels(chosen):
        raise UsageError("int8 needs an x86 processor with AVX2")
    if name != "int8" and name not in _FLOATS:
        raise UsageError(f"the precision is int8, bfloat16, float16 or float32, not {name!r}")
    if chosen.type == "cuda":
        # cuDNN compiles its attention for each new shape, and every decoding step has one.
        torch.backends.cuda.enable_cudnn_sdp(False)
    return Precision(chosen, name)
