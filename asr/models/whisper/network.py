"""Whisper's arithmetic. It holds no state, so inference and training share it."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from asr.audio.features import HOP, log_mel
from asr.models.interface import Encoding
from asr.models.whisper.weights import EMBEDDING, Weights

POSITION_SAMPLES = 2 * HOP  # 20 ms

# Sparse padding: the audio is followed by this many positions of silence, and then by a few
# fillers that stand for the rest of the 30 s. docs/architecture.md says why.
SILENT_POSITIONS = 20
FILLERS = 64
_FEWEST_POSITIONS = 288  # the shorter the audio, the more its padding matters

# (layer, queries, keys and values side by side) and (layer, queries), to the attended values.
SelfAttention = Callable[[int, Tensor, Tensor], Tensor]
CrossAttention = Callable[[int, Tensor], Tensor]


def attend(
    queries: Tensor, memory: Tensor, heads: int, bias: Tensor | None = None, causal: bool = False
) -> Tensor:
    """Attention of [batch, queries, width] over keys and values [batch, positions, 2 * width].

    `bias` [batch, positions] is added to the logits. With `causal`, the queries are those of the
    last positions, and none sees a later one.
    """
    mask = None if bias is None else bias[:, None, None]
    count, positions = queries.shape[1], memory.shape[1]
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


def _layer_norm(weights: Weights, name: str) -> Callable[[Tensor], Tensor]:
    gain, bias = weights.tensor(f"{name}.weight"), weights.tensor(f"{name}.bias")
    return partial(F.layer_norm, normalized_shape=gain.shape, weight=gain, bias=bias)


class _Layer:
    """Self-attention and the feed-forward block, as the encoder and the decoder both have them."""

    def __init__(self, weights: Weights, name: str) -> None:
        self._attention_norm = _layer_norm(weights, f"{name}.self_attn_layer_norm")
        self._projections = weights.linear(*(f"{name}.self_attn.{part}_proj" for part in "qkv"))
        self._attention_output = weights.linear(f"{name}.self_attn.out_proj")
        self._feed_norm = _layer_norm(weights, f"{name}.final_layer_norm")
        self._widen, self._narrow = weights.linear(f"{name}.fc1"), weights.linear(f"{name}.fc2")

    def attend_self(self, states: Tensor, attention: Callable[[Tensor, Tensor], Tensor]) -> Tensor:
        width = states.shape[-1]
        queries, memory = self._projections(self._attention_norm(states)).split(
            [width, 2 * width], -1
        )
        return states + self._attention_output(attention(queries, memory))

    def feed_forward(self, states: Tensor) -> Tensor:
        # In place: these are the largest activations, and a second copy falls out of the cache.
        return states + self._narrow(torch.ops.aten.gelu_(self._widen(self._feed_norm(states))))


class _DecoderLayer(_Layer):
    def __init__(self, weights: Weights, name: str) -> None:
        super().__init__(weights, name)
        self._cross_norm = _layer_norm(weights, f"{name}.encoder_attn_layer_norm")
        self._query = weights.linear(f"{name}.encoder_attn.q_proj")
        self._cross_output = weights.linear(f"{name}.encoder_attn.out_proj")
        # The encoder's states to this layer's keys and values.
        self.memorize = weights.linear(*(f"{name}.encoder_attn.{part}_proj" for part in "kv"))

    def attend_audio(self, states: Tensor, attention: Callable[[Tensor], Tensor]) -> Tensor:
        return states + self._cross_output(attention(self._query(self._cross_norm(states))))


class AudioEncoder:
    def __init__(
        self,
        weights: Weights,
        config: dict[str, Any],
        sparse: bool,
        merging: bool = False,
        attention: Callable[..., Tensor] = attend,
    ) -> None:
        self._attend = attention
        self._bands, self._heads = config["num_mel_bins"], config["encoder_attention_heads"]
        self._sparse = sparse
        # Multilingual tiny loops on short clips unless each filler has the mean position embedding
        # of its span, and there are more of them. Larger models do better with the middle one.
        self._is_tiny = config["encoder_layers"] <= 4
        self._fillers = 2 * FILLERS if self._is_tiny else FILLERS
        # After this layer's attention, a share of the positions merges with a like neighbour. For
        # the work saved, base and small lose least by merging at once, and turbo by waiting.
        layers = config["encoder_layers"]
        layer, self._merged_share = (0, 0.2) if layers <= 12 else (layers // 3, 0.25)
        self._merging_layer = layer if merging and not self._is_tiny else None
        self._first = weights.linear("model.encoder.conv1")
        self._second = weights.linear("model.encoder.conv2")
        self._positions = weights.tensor("model.encoder.embed_positions.weight")
        self._layers = [
            _Layer(weights, f"model.encoder.layers.{index}")
            for index in range(config["encoder_layers"])
        ]
        self._norm = _layer_norm(weights, "model.encoder.layer_norm")

    def positions(self, samples: int) -> tuple[int, int]:
        """How many positions are computed from the padded audio, and how many fillers follow."""
        # In steps of 16, so that few shapes need a kernel built for them.
        kept = -(-(samples // POSITION_SAMPLES + SILENT_POSITIONS) // 16) * 16
        fillers = max(self._fillers, _FEWEST_POSITIONS - kept)
        if self._sparse and kept + fillers < len(self._positions):
            return kept, fillers
        return len(self._positions), 0

    def features(self, samples: Tensor) -> Tensor:
        """[frames, bands] of a window, padded with silence as `__call__` expects it."""
        kept, fillers = self.positions(len(samples))
        # The convolutions look past the last kept position, and must find silence there.
        padding = (kept + bool(fillers)) * POSITION_SAMPLES - len(samples)
        return log_mel(F.pad(samples.to(self._positions.device), (0, padding)), self._bands)

    def __call__(self, features: Sequence[Tensor], samples: Sequence[int]) -> list[Encoding]:
        """Encode windows together, given the features and the length of each."""
        inputs, biases = zip(*map(self._embed, features, samples), strict=True)
        places: Sequence[Tensor | None] = [None] * len(samples)
        states = pad_sequence(list(inputs), batch_first=True)
        for index, layer in enumerate(self._layers):
            bias = pad_biases(biases) if self._sparse else None
            states = layer.attend_self(states, partial(self._attend, heads=self._heads, bias=bias))
            if index == self._merging_layer:
                inputs, biases, places = zip(
                    *map(self._merge, states, biases, samples), strict=True
                )
                states = pad_sequence(list(inputs), batch_first=True)
            states = layer.feed_forward(states)
        frames = [max(1, length // POSITION_SAMPLES) for length in samples]
        outputs = [
            window[: len(bias)] for window, bias in zip(self._norm(states), biases, strict=True)
        ]
        return list(map(Encoding, outputs, frames, biases, places))

    def _merge(self, states: Tensor, bias: Tensor, samples: int) -> tuple[Tensor, Tensor, Tensor]:
        """Replace the most alike pairs of neighbours with their mean, which then counts twice.

        Returns the states, their bias, and the new position of each old one.
        """
        kept, states = self.positions(samples)[0], states[: len(bias)]
        distances = (states[0:kept:2] - states[1:kept:2]).square().sum(1)
        firsts = 2 * distances.topk(int(kept * self._merged_share), largest=False).indices
        stays = torch.ones_like(bias, dtype=torch.bool).index_fill(0, firsts + 1, False)
        states = states.index_copy(0, firsts, (states[firsts] + states[firsts + 1]) / 2)
        return states[stays], bias.index_fill(0, firsts, math.log(2))[stays], stays.cumsum(0) - 1

    def _embed(self, features: Tensor, samples: int) -> tuple[Tensor, Tensor]:
        states = features.to(self._positions.dtype)
        for convolution, stride in ((self._first, 1), (self._second, 2)):
            states = F.gelu(
                convolution(F.pad(states, (0, 0, 1, 1)).unfold(0, 3, stride).flatten(1))
            )
        kept, fillers = self.positions(samples)
        inputs = states[:kept] + self._positions[:kept]
        bias = self._positions.new_zeros(kept)
        if not fillers:
            return inputs, bias
        # Each filler stands for a span of positions, and counts as often as the span is long. The
        # spans are shortest beside the audio and at the far end, where positions differ most.
        spacing = (1 - torch.linspace(0, math.pi, fillers + 1, device=states.device).cos()) / 2
        spare = len(self._positions) - kept - fillers
        edges = (spacing * spare).round().long() + torch.arange(fillers + 1, device=states.device)
        padding, sizes = self._positions[kept:], edges.diff()
        if self._is_tiny:
            sums = F.pad(padding.float().cumsum(0), (0, 0, 1, 0))
            places = (sums[edges].diff(dim=0) / sizes[:, None]).to(states.dtype)
        else:
            places = padding[edges[:-1] + (sizes - 1) // 2]
        return torch.cat([inputs, states[kept - 1] + places]), torch.cat(
            [bias, sizes.log().to(bias)]
        )


class TextDecoder:
    """Up to the final states. The caller supplies both attentions, with any cache behind them."""

    def __init__(self, weights: Weights, config: dict[str, Any]) -> None:
        self.heads, self.width = config["decoder_attention_heads"], config["d_model"]
        self._embedding = weights.tensor(EMBEDDING)
        self._positions = weights.tensor("model.decoder.embed_positions.weight")
        self.layers = [
            _DecoderLayer(weights, f"model.decoder.layers.{index}")
            for index in range(config["decoder_layers"])
        ]
        self._norm = _layer_norm(weights, "model.decoder.layer_norm")

    def __call__(
        self, tokens: Tensor, first: int, attend_self: SelfAttention, attend_audio: CrossAttention
    ) -> Tensor:
        """`tokens` [rows, length], from the position `first` on, to [rows, length, width]."""
        states = F.embedding(tokens, self._embedding).to(self._positions.dtype)
        states = states + self._positions[first : first + tokens.shape[1]]
        for index, layer in enumerate(self.layers):
            states = layer.attend_self(states, partial(attend_self, index))
            states = layer.attend_audio(states, partial(attend_audio, index))
            states = layer.feed_forward(states)
        return self._norm(states)
