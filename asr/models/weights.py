"""A checkpoint's tensors, as the layers that a network is built from."""

from collections.abc import Callable
from functools import cache
from typing import Protocol

import torch
import torch.nn.functional as F
from torch import Tensor

from asr.cache import cached_tensors
from asr.models.checkpoints import Checkpoint
from asr.models.kernels import (
    Int8Linear,
    Linear,
    PackedWeight,
    float_linear,
    quantize_weight,
    spread_outliers,
)
from asr.models.precision import Precision

_INT8_LAYOUT = 2  # names the cached weights; raise it with any change to how they are made


class Weights(Protocol):
    """Names are those of Hugging Face's checkpoints."""

    def has(self, name: str) -> bool: ...

    def tensor(self, name: str) -> Tensor: ...

    def table(self, name: str) -> Tensor:
        """An embedding, in the checkpoint's own number format."""

    def linear(self, *layers: str, outliers: bool = False, quantize: bool = True) -> Linear:
        """One matrix multiplication that gives the outputs of these layers side by side.

        `outliers` says that the inputs have a few huge values, which int8 must allow for.
        """


def fused_weight(tensor: Callable[[str], Tensor], layers: tuple[str, ...]) -> Tensor:
    """[outputs, inputs]. A convolution becomes a multiplication with its window of frames."""
    return torch.cat([tensor(f"{layer}.weight").flatten(1) for layer in layers])


def fused_bias(weights: Weights, layers: tuple[str, ...]) -> Tensor | None:
    """[outputs], with zeros for a layer that has no bias. Fused layers are of one size."""
    names = [f"{layer}.bias" for layer in layers]
    biases = {name: weights.tensor(name) for name in names if weights.has(name)}
    if not biases:
        return None
    zeros = torch.zeros_like(next(iter(biases.values())))
    return torch.cat([biases.get(name, zeros) for name in names])


class PreparedWeights:
    """Weights for inference: on the device, in the precision, and packed."""

    def __init__(self, checkpoint: Checkpoint, precision: Precision) -> None:
        self._checkpoint, self.precision = checkpoint, precision
        self._key = checkpoint.weights_key() if precision.name == "int8" else None
        self._names = frozenset(checkpoint.names())
        self._packed: dict[tuple[int, ...], tuple[PackedWeight, str]] = {}  # by shape

    def has(self, name: str) -> bool:
        return name in self._names

    def tensor(self, name: str) -> Tensor:
        return self.read(name).to(self.precision.device, self.precision.dtype)

    def table(self, name: str) -> Tensor:
        # Most rows are never looked up, and needn't be read from disk.
        return self._checkpoint.tensor(name).to(self.precision.device)

    def read(self, name: str) -> Tensor:
        """As it is stored."""
        return self._checkpoint.read(name)

    def linear(self, *layers: str, outliers: bool = False, quantize: bool = True) -> Linear:
        bias = fused_bias(self, layers)
        return self.matrix(
            layers[0], lambda: fused_weight(self.read, layers), bias, outliers, quantize
        )

    def output_layer(self, layer: str, tokens: int, padded: int) -> Linear:
        """Logits of the first `tokens` tokens, and zeros up to the size `padded`."""

        def weight() -> Tensor:
            return F.pad(self.read(f"{layer}.weight")[:tokens], (0, 0, 0, padded - tokens))

        return self.matrix(f"output-{padded}", weight, None)

    def matrix(
        self,
        name: str,
        weight: Callable[[], Tensor],
        bias: Tensor | None,
        outliers: bool = False,
        quantize: bool = True,
    ) -> Linear:
        """A layer whose weight is put together by the caller. `name` is its key in the cache."""
        if self.precision.name != "int8" or not quantize:
            return float_linear(weight().to(self.precision.device, self.precision.dtype), bias)
        rotate = spread_outliers if outliers else torch.Tensor.float
        name += "-rotated" * outliers
        quantized = cache(lambda: quantize_weight(rotate(weight().float())))
        facts = self.cached(name, lambda: quantized().facts())
        # Packing takes twenty times as long as copying, so each shape is packed once, and the other
        # matrices are copies of that one, filled from the cache. The layout depends on the machine.
        shape = tuple(facts["shape"].tolist())
        if shape not in self._packed:
            self._packed[shape] = PackedWeight.example(*shape)
        similar, layout = self._packed[shape]
        stored = self.cached(
            f"{name}-{layout}",
            lambda: {"bytes": PackedWeight.of(quantized().levels).to_bytes()},
        )
        packed = similar.with_bytes(stored["bytes"])
        self._packed[shape] = packed, layout  # so that the example itself leaves memory
        multiply = Int8Linear(packed, facts["scales"], facts["sums"], bias)
        return lambda inputs: multiply(rotate(inputs))

    def cached(self, name: str, compute: Callable[[], dict[str, Tensor]]) -> dict[str, Tensor]:
        """Tensors that follow from the weights alone, kept on disk beside their int8 form."""
        return cached_tensors(f"int8-{_INT8_LAYOUT}-{self._key}/{name}", compute)
