"""Low-rank adaptation (LoRA): each matrix W stays as it is, and W + up @ down learns.

There is then no gradient or optimizer state for W, which would be most of the time and memory.
"""

from collections.abc import Mapping

import torch
import torch.nn.functional as F
from torch import Tensor

from asr.models.checkpoints import Checkpoint
from asr.models.kernels import Linear
from asr.models.precision import Precision
from asr.models.weights import PreparedWeights, fused_bias, fused_weight

RANK = 32


class LowRankWeights(PreparedWeights):
    """Weights for training. The precision is that of the matrices; all else is in float32."""

    def __init__(self, checkpoint: Checkpoint, precision: Precision, seed: int) -> None:
        super().__init__(checkpoint, precision)
        self.factors: dict[str, Tensor] = {}
        self._adapted: list[tuple[str, ...]] = []
        self._random = torch.Generator().manual_seed(seed)

    def tensor(self, name: str) -> Tensor:
        return self.read(name).to(self.precision.device, torch.float32, copy=True)

    def linear(self, *layers: str, outliers: bool = False, quantize: bool = True) -> Linear:
        device = self.precision.device
        weight = fused_weight(self.read, layers).to(device, self.precision.dtype)
        bias = fused_bias(self, layers)
        rows, columns = weight.shape
        down = torch.randn(RANK, columns, generator=self._random) * columns**-0.5
        down, up = (each.to(device).requires_grad_() for each in (down, torch.zeros(rows, RANK)))
        self.factors |= {f"{layers[0]}.down": down, f"{layers[0]}.up": up}
        self._adapted.append(layers)
        return lambda inputs: F.linear(inputs, weight, bias) + F.linear(F.linear(inputs, down), up)

    def adapted_names(self) -> set[str]:
        return {f"{layer}.weight" for layers in self._adapted for layer in layers}

    @torch.no_grad()
    def merged(self, factors: Mapping[str, Tensor]) -> dict[str, Tensor]:
        """The adapted matrices in float32, by their names in the checkpoint."""
        merged = {}
        for layers in self._adapted:
            down, up = (factors[f"{layers[0]}.{part}"].cpu() for part in ("down", "up"))
            for layer, rows in zip(layers, up.chunk(len(layers)), strict=True):
                name = f"{layer}.weight"
                merged[name] = self.read(name).float().addmm(rows, down)
        return merged
