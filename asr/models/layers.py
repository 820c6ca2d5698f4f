"""Transformer layers that the families share. They hold no state, so training uses them too."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from asr.models.weights import Weights

# (layer, queries, keys and values side by side) and (layer, queries), to the attended values.
SelfAttention = Callable[[int, Tensor, Tensor], Tensor]
CrossAttention = Callable[[int, Tensor], Tensor]


def attend(
    queries: Tensor, memory: Tensor, heads: int, bias: Tensor | None = None, causal: bool = False
) -> Tensor:
    """Attention of [batch, queries, width] over keys and values [batch, positions, 2 * width].

    `bias` [batch, positions] or [batch, queries, positions] is added to the logits. With `causal`,
    the queries are those of the last positions, and none sees a later one.
    """
    count, positions = queries.shape[1], memory.shape[1]
    mask = None if bias is None else bias.view(len(bias), 1, -1, positions)
    if causal and count > 1:
        mask = memory.new_ones(count, positions, dtype=torch.bool).tril(positions - count)
    keys, values = memory.unflatten(2, (2, heads, -1)).permute(2, 0, 3, 1, 4)
    attended = F.scaled_dot_product_attention(
        queries.unflatten(2, (heads, -1)).transpose(1, 2), keys, values, mask
    )
    return attended.transpose(1, 2).flatten(2)


def pad_biases(biases: Sequence[Tensor]) -> Tensor:
    """[batch, positions], hiding the positions that only make lengths equal."""
    return pad_sequence(list(biases), batch_first=True, padding_value=-torch.inf)


def layer_norm(weights: Weights, name: str) -> Callable[[Tensor], Tensor]:
    gain, bias = weights.tensor(f"{name}.weight"), weights.tensor(f"{name}.bias")
    return partial(F.layer_norm, normalized_shape=gain.shape, weight=gain, bias=bias)


def sinusoids(positions: Tensor, width: int) -> Tensor:
    """[positions, sine and cosine, width // 2], with wavelengths that rise geometrically."""
    angles = positions[:, None] * 10_000 ** (-torch.arange(0, width, 2) / width)
    return torch.stack([angles.sin(), angles.cos()], 1)


@dataclass(frozen=True)
class LayerNames:
    """What a family's checkpoints call the parts of a layer, and its activation."""

    self_norm: str
    cross_norm: str
    feed_norm: str
    output: str  # of either attention
    widen: str
    narrow: str
    # In place: these are the largest activations, and a second copy falls out of the CPU's cache.
    activation: Callable[[Tensor], Tensor]


class Layer:
    """Self-attention and the feed-forward block, each after a layer norm."""

    def __init__(self, weights: Weights, name: str, names: LayerNames) -> None:
        self._attention_norm = layer_norm(weights, f"{name}.{names.self_norm}")
        self._projections = weights.linear(*(f"{name}.self_attn.{part}_proj" for part in "qkv"))
        self._attention_output = weights.linear(f"{name}.self_attn.{names.output}")
        self._feed_norm = layer_norm(weights, f"{name}.{names.feed_norm}")
        self._widen, self._activation = weights.linear(f"{name}.{names.widen}"), names.activation
        self._narrow = weights.linear(f"{name}.{names.narrow}", outliers=True)

    def attend_self(self, states: Tensor, attention: Callable[[Tensor, Tensor], Tensor]) -> Tensor:
        width = states.shape[-1]
        queries, memory = self._projections(self._attention_norm(states)).split(
            [width, 2 * width], -1
        )
        return states + self._attention_output(attention(queries, memory))

    def feed_forward(self, states: Tensor) -> Tensor:
        return states + self._narrow(self._activation(self._widen(self._feed_norm(states))))


class DecoderLayer(Layer):
    def __init__(self, weights: Weights, name: str, names: LayerNames) -> None:
        super().__init__(weights, name, names)
        self._cross_norm = layer_norm(weights, f"{name}.{names.cross_norm}")
        self._query = weights.linear(f"{name}.encoder_attn.q_proj")
        self._cross_output = weights.linear(f"{name}.encoder_attn.{names.output}")
        # The encoder's states to this layer's keys and values.
        self.memorize = weights.linear(*(f"{name}.encoder_attn.{part}_proj" for part in "kv"))

    def attend_audio(self, states: Tensor, attention: Callable[[Tensor], Tensor]) -> Tensor:
        return states + self._cross_output(attention(self._query(self._cross_norm(states))))


@dataclass(frozen=True)
class TextDecoder:
    """Up to the final states. The caller supplies both attentions, with any cache behind them."""

    embedding: Tensor  # [vocabulary, width]
    positions: Tensor  # [longest text, width]
    layers: Sequence[DecoderLayer]
    heads: int
    output_norm: Callable[[Tensor], Tensor]
    input_norm: Callable[[Tensor], Tensor] | None = None

    @property
    def width(self) -> int:
        return self.positions.shape[1]

    def __call__(
        self, tokens: Tensor, first: int, attend_self: SelfAttention, attend_audio: CrossAttention
    ) -> Tensor:
        """`tokens` [rows, length], from the position `first` on, to [rows, length, width]."""
        states = F.embedding(tokens, self.embedding).to(self.positions.dtype)
        states = states + self.positions[first : first + tokens.shape[1]]
        if self.input_norm is not None:
            states = self.input_norm(states)
        for index, layer in enumerate(self.layers):
            states = layer.attend_self(states, partial(attend_self, index))
            states = layer.attend_audio(states, partial(attend_audio, index))
            states = layer.feed_forward(states)
        return self.output_norm(states)
