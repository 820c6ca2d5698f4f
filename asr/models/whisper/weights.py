"""A checkpoint's tensors, as the layers that the network is built from."""

from collections.abc import Callable
from typing import Protocol

import torch
import torch.nn.functional as F
from torch import Tensor

from asr.cache import cached_tensors
from asr.models.checkpoints import Checkpoint
from asr.models.kernels import Int8Linear, Linear, float_linear, quantize_weight, spread_outliers
from asr.models.precision import Precision

EMBEDDING = "model.decoder.embed_tokens.weight"
_INT8_LAYOUT = 1  # names the cached weights; raise it with any change to how they are made


class Weights(Protocol):
    """Names are those of Hugging Face's checkpoints."""

    def tensor(self, name: str) -> Tensor: ...

    def linear(self, *layers: str) -> Linear:
        """One product that gives the outputs of these layers side by side."""


def fused_weight(tensor: Callable[[str], Tensor], layers: tuple[str, ...]) -> Tensor:
    """[outputs, inputs]. A convolution becomes a product with its window of frames."""
    return torch.cat([tensor(f"{layer}.weight").flatten(1) for layer in layers])


def fused_bias(tensor: Callable[[str], Tensor], layers: tuple[str, ...]) -> Tensor:
    """[outputs]. Key projections have no bias; they always come before a value projection."""
    biases = [tensor(f"{layer.replace('k_proj', 'v_proj')}.bias") for layer in layers]
    keys = [layer.endswith("k_proj") for layer in layers]
    return torch.cat([bias * 0 if key else bias for bias, key in zip(biases, keys, strict=True)])


class PreparedWeights:
    """Weights for inference: on the device, in the precision, and packed."""

    def __init__(self, checkpoint: Checkpoint, precision: Precision) -> None:
        self._checkpoint, self._precision = checkpoint, precision
        self._weights_key = checkpoint.weights_key() if precision.name == "int8" else None
        self.output_name = "proj_out.weight" if self._is_untied() else EMBEDDING

    def tensor(self, name: str) -> Tensor:
        tensor = self._checkpoint.tensor(name).to(self._precision.device)
        # Most of the embedding is never looked up, and needn't be read from disk.
        return tensor if name == EMBEDDING else tensor.to(self._precision.dtype)

    def linear(self, *layers: str) -> Linear:
        bias = fused_bias(self.tensor, layers)
        return self._prepare(layers[0], lambda: fused_weight(self._read, layers), bias)

    def output_layer(self, tokens: int, padded: int) -> Linear:
        """Logits of the first `tokens` tokens, and zeros up to the size `padded`."""

        def weight() -> Tensor:
            return F.pad(self._read(self.output_name)[:tokens], (0, 0, 0, padded - tokens))

        return self._prepare(f"output-{padded}", weight, None)

    def _prepare(self, name: str, weight: Callable[[], Tensor], bias: Tensor | None) -> Linear:
        # The spectrogram itself needs more than 8 bits, and its layer is small.
        if self._precision.name != "int8" or name.endswith("conv1"):
            return float_linear(weight().to(self._precision.device, self._precision.dtype), bias)
        # What the GELU puts out has a few huge values, which cause most of the error of int8.
        rotate = spread_outliers if name.endswith("fc2") else torch.Tensor.float
        key = f"int8-{_INT8_LAYOUT}-{self._weights_key}/{name}"
        quantized = cached_tensors(key, lambda: quantize_weight(rotate(weight().float())))
        product = Int8Linear(bias, **quantized)
        return lambda inputs: product(rotate(inputs))

    def _read(self, name: str) -> Tensor:
        # Through a mapping of its own, whose pages leave memory once the matrix is packed.
        return Checkpoint(self._checkpoint.folder).tensor(name)

    def _is_untied(self) -> bool:
        return "proj_out.weight" in self._checkpoint.names()
