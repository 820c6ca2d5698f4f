"""Whisper's arithmetic. It holds no state, so inference and training share it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from asr.audio.features import HOP, log_mel
from asr.models.frame_merging import Runs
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
_TOLERANCE = 0.15  # for merging the final states
_DENSE_SHARE = 0.65  # of the positions, that remain of speech without pauses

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
        windows = list(map(self._embed, features, samples, strict=True))
        states = pad_sequence([each.states for each in windows], batch_first=True)
        for index, layer in enumerate(self._layers):
            pause_point()
            bias = pad_biases([each.bias for each in windows]) if self._sparse else None
            states = layer.attend_self(states, partial(self._attend, heads=self._heads, bias=bias))
            if index == self._merging_layer:
                pairs = partial(Runs.of_closest_pairs, share=self._merged_share)
                windows = self._merge(_with_states(windows, states), samples, pairs)
                states = pad_sequence([each.states for each in windows], batch_first=True)
            states = layer.feed_forward(states)
        windows = _with_states(windows, self._norm(states))
        if self._merging_layer is None:
            return windows
        # The decoder reads every position at every step, and many of them are alike.
        return self._merge(windows, samples, lambda each: Runs.of_similar([each], _TOLERANCE))

    def final_positions(self, samples: int) -> int:
        """About the most positions that the decoder gets for a window."""
        kept, summaries = self.positions(samples)
        return summaries + (kept if self._merging_layer is None else int(kept * _DENSE_SHARE))

    def _merge(
        self, windows: Sequence[Encoding], samples: Sequence[int], divide: Callable[[Tensor], Runs]
    ) -> list[Encoding]:
        """Replace each run of positions with its mean, which attention weighs as the whole run."""
        merged = []
        for window, length in zip(windows, samples, strict=True):
            count, summaries = len(window.states), self.positions(length)[1]
            runs = divide(window.states[: count - summaries]).padded(count)
            weights = window.bias.float().exp()  # how many positions each stands for
            totals = torch.bincount(runs.owners, weights)
            states = runs.sums(window.states, weights / totals[runs.owners])
            places = runs.owners if window.places is None else runs.owners[window.places]
            merged.append(Encoding(states, window.frames, totals.log().to(window.bias), places))
        return merged

    def _embed(self, features: Tensor, samples: int) -> Encoding:
        states = features.to(self._positions.dtype)
        for convolution, stride in ((self._first, 1), (self._second, 2)):
            states = F.gelu(
                convolution(F.pad(states, (0, 0, 1, 1)).unfold(0, 3, stride).flatten(1))
            )
        kept, summaries = self.positions(samples)
        inputs = states[:kept] + self._positions[:kept]
        frames, bias = max(1, samples // POSITION_SAMPLES), self._positions.new_zeros(kept)
        if not summaries:
            return Encoding(inputs, frames, bias)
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
        inputs = torch.cat([inputs, states[kept - 1] + places])
        return Encoding(inputs, frames, torch.cat([bias, sizes.log().to(bias)]))


def _with_states(windows: Sequence[Encoding], states: Tensor) -> list[Encoding]:
    """The windows with new states, from a batch [windows, positions of the longest, width]."""
    pairs = zip(windows, states, strict=True)
    return [replace(window, states=own[: len(window.bias)]) for window, own in pairs]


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
