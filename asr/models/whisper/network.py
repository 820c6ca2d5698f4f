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
from asr.models.layers import (
    DecoderLayer,
    Layer,
    LayerNames,
    TextDecoder,
    attend,
    layer_norm,
    pad_biases,
)
from asr.models.weights import Weights
from asr.pausing import pause_point

POSITION_SAMPLES = 2 * HOP  # 20 ms

# Sparse padding: the audio is followed by this many positions of silence, and then by a few
# padding summaries that stand for the rest of the 30 s. See docs/architecture.md.
SILENT_POSITIONS = 20
SUMMARIES = 64
_FEWEST_POSITIONS = 288  # the shorter the audio, the more its padding matters

EMBEDDING = "model.decoder.embed_tokens"
_NAMES = LayerNames(
    self_norm="self_attn_layer_norm",
    cross_norm="encoder_attn_layer_norm",
    feed_norm="final_layer_norm",
    output="out_proj",
    widen="fc1",
    narrow="fc2",
    activation=torch.ops.aten.gelu_,
)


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
        # Multilingual tiny loops on short clips unless each summary has the mean position embedding
        # of its span, and there are more of them. Larger models do better with the middle one.
        self._is_tiny = config["encoder_layers"] <= 4
        self._summaries = 2 * SUMMARIES if self._is_tiny else SUMMARIES
        # After this layer's attention, a share of the positions merges with a similar neighbour.
        # For the work saved, base and small lose least by merging at once, and turbo by waiting.
        layers = config["encoder_layers"]
        layer, self._merged_share = (0, 0.2) if layers <= 12 else (layers // 3, 0.25)
        self._merging_layer = layer if merging and not self._is_tiny else None
        # The spectrogram itself needs more than 8 bits, and its layer is small.
        self._first = weights.linear("model.encoder.conv1", quantize=False)
        self._second = weights.linear("model.encoder.conv2")
        self._positions = weights.tensor("model.encoder.embed_positions.weight")
        self._layers = [
            Layer(weights, f"model.encoder.layers.{index}", _NAMES)
            for index in range(config["encoder_layers"])
        ]
        self._norm = layer_norm(weights, "model.encoder.layer_norm")

    def positions(self, samples: int) -> tuple[int, int]:
        """How many positions are computed from the padded audio, and how many summaries follow."""
        # In steps of 16, so that few shapes need a kernel built for them.
        kept = -(-(samples // POSITION_SAMPLES + SILENT_POSITIONS) // 16) * 16
        summaries = max(self._summaries, _FEWEST_POSITIONS - kept)
        if self._sparse and kept + summaries < len(self._positions):
            return kept, summaries
        return len(self._positions), 0

    def features(self, samples: Tensor) -> Tensor:
        """[frames, bands] of a window, padded with silence as `__call__` expects it."""
        kept, summaries = self.positions(len(samples))
        # The convolutions look past the last kept position, and must find silence there.
        padding = (kept + bool(summaries)) * POSITION_SAMPLES - len(samples)
        return log_mel(F.pad(samples.to(self._positions.device), (0, padding)), self._bands)

    def __call__(self, features: Sequence[Tensor], samples: Sequence[int]) -> list[Encoding]:
        """Encode windows together, given the features and the length of each."""
        inputs, biases = zip(*map(self._embed, features, samples), strict=True)
        places: Sequence[Tensor | None] = [None] * len(samples)
        states = pad_sequence(list(inputs), batch_first=True)
        for index, layer in enumerate(self._layers):
            pause_point()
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
        """Replace the most similar pairs of neighbours with their mean, which then counts twice.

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
        kept, summaries = self.positions(samples)
        inputs = states[:kept] + self._positions[:kept]
        bias = self._positions.new_zeros(kept)
        if not summaries:
            return inputs, bias
        # Each summary stands for a span of positions, and counts as often as the span is long. The
        # spans are shortest beside the audio and at the far end, where positions differ most.
        spacing = (1 - torch.linspace(0, math.pi, summaries + 1, device=states.device).cos()) / 2
        spare = len(self._positions) - kept - summaries
        edges = (spacing * spare).round().long() + torch.arange(summaries + 1, device=states.device)
        padding, sizes = self._positions[kept:], edges.diff()
        if self._is_tiny:
            sums = F.pad(padding.float().cumsum(0), (0, 0, 1, 0))
            places = (sums[edges].diff(dim=0) / sizes[:, None]).to(states.dtype)
        else:
            places = padding[edges[:-1] + (sizes - 1) // 2]
        return torch.cat([inputs, states[kept - 1] + places]), torch.cat(
            [bias, sizes.log().to(bias)]
        )


def text_decoder(weights: Weights, config: dict[str, Any]) -> TextDecoder:
    return TextDecoder(
        weights.table(f"{EMBEDDING}.weight"),
        weights.tensor("model.decoder.embed_positions.weight"),
        [
            DecoderLayer(weights, f"model.decoder.layers.{index}", _NAMES)
            for index in range(config["decoder_layers"])
        ],
        config["decoder_attention_heads"],
        layer_norm(weights, "model.decoder.layer_norm"),
    )
