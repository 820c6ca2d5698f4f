"""The FastConformer encoder, which Canary and Parakeet share."""

import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from asr.audio import SAMPLE_RATE
from asr.audio.features import HOP, normalized_log_mel
from asr.errors import AsrError
from asr.models.frame_merging import Runs
from asr.models.interface import Encoding
from asr.models.kernels import Linear, float_linear, has_fast_bfloat16
from asr.models.layers import layer_norm, sinusoids
from asr.models.precision import Precision
from asr.models.weights import PreparedWeights
from asr.pausing import pause_point

LANGUAGES = (
    *("bg", "cs", "da", "de", "el", "en", "es", "et", "fi", "fr", "hr", "hu", "it"),
    *("lt", "lv", "mt", "nl", "pl", "pt", "ro", "ru", "sk", "sl", "sv", "uk"),
)
LONGEST_WINDOW = 30.0  # seconds
_SUBSAMPLING = 8
FRAME_SECONDS = _SUBSAMPLING * HOP / SAMPLE_RATE
_MOST_POSITIONS = round(LONGEST_WINDOW / FRAME_SECONDS) + 1
# Windows share each matrix multiplication until it has this many rows. On a CPU, more rows are no
# faster, and their activations fall out of the cache.
_CPU_ROWS, _DEVICE_ROWS = 256, 8192
_SUBSAMPLED_AT_ONCE = 32  # positions; the first convolution puts out 256 KB for each
# In the blocks between these shares of the depth, similar neighbouring frames share the
# feed-forward layers. Earlier and later blocks, and the attention, need every frame.
_MERGING_DEPTHS, _MERGING_TOLERANCE = (0.3, 0.67), 0.25
_SUPPORTED = {"subsampling_factor": _SUBSAMPLING, "hidden_act": "silu", "scale_input": False}


def _quickest_float(precision: Precision) -> torch.dtype:
    """For the arithmetic that int8 is too coarse for."""
    is_quick = precision.name == "int8" and has_fast_bfloat16(precision.device)
    return torch.bfloat16 if is_quick else precision.dtype


class _Subsampling:
    """Three convolutions of stride 2 over time and frequency, and a projection."""

    def __init__(self, weights: PreparedWeights, name: str) -> None:
        self._dtype = _quickest_float(weights.precision)

        def convolution(layer: str) -> tuple[Tensor, Tensor]:
            weight, bias = (weights.tensor(f"{name}.{layer}.{part}") for part in ("weight", "bias"))
            return weight.to(self._dtype), bias.to(self._dtype)

        def linear(layer: str) -> Linear:
            weight, bias = convolution(layer)
            return float_linear(weight.flatten(1), bias)

        self._first = convolution("layers.0")
        self._separable = [
            (convolution(f"layers.{index}"), linear(f"layers.{index + 1}")) for index in (2, 5)
        ]
        self._project = linear("linear")

    def __call__(self, features: Tensor) -> Tensor:
        """[frames, bands] to [frames / 8, width]."""
        step = _SUBSAMPLED_AT_ONCE * _SUBSAMPLING if features.is_cpu else len(features)
        # A position reads the frames of the one before it, so each part begins one position early.
        parts = [
            self._convolve(features[max(0, first - _SUBSAMPLING) : first + step])[bool(first) :]
            for first in range(0, len(features), step)
        ]
        return self._project(torch.cat(parts)).to(features.dtype)

    def _convolve(self, features: Tensor) -> Tensor:
        # Images are [1, channels, time, frequency], stored with their channels last.
        image = features.to(self._dtype)[None, :, :, None].permute(0, 3, 1, 2)
        image = F.conv2d(image, *self._first, 2, 1).relu_()
        for depthwise, pointwise in self._separable:
            image = F.conv2d(image, *depthwise, 2, 1, groups=image.shape[1])
            image = pointwise(image.permute(0, 2, 3, 1)).relu_().permute(0, 3, 1, 2)
        return image[0].transpose(0, 1).flatten(1)


class _RelativeAttention:
    """Self-attention whose logits have a term for the distance between query and key."""

    def __init__(self, weights: PreparedWeights, name: str) -> None:
        precision = weights.precision
        self._dtype = _quickest_float(precision)
        self._projections = weights.linear(*(f"{name}.{part}_proj" for part in "qkv"))
        self._output = weights.linear(f"{name}.o_proj")
        # Each is [heads, 1, head size].
        self._content_bias, self._distance_bias = (
            weights.tensor(f"{name}.bias_{part}")[:, None].to(self._dtype) for part in "uv"
        )
        heads, _, size = self._content_bias.shape

        def distance_keys() -> Tensor:
            distances = torch.arange(_MOST_POSITIONS - 1, -_MOST_POSITIONS, -1)
            embedded = sinusoids(distances, heads * size).transpose(1, 2).flatten(1)
            keys = embedded @ weights.read(f"{name}.relative_k_proj.weight").float().T
            return (keys * size**-0.5).view(-1, heads, size).transpose(0, 1).contiguous()

        # [heads, distances, head size]. They don't depend on the audio.
        if precision.name == "int8":
            keys = weights.cached(f"{name}.distances", lambda: {"keys": distance_keys().half()})
        else:
            keys = {"keys": distance_keys()}
        self._distance_keys = keys["keys"].to(precision.device, self._dtype)

    def __call__(self, states: Tensor, lengths: list[int]) -> Tensor:
        heads, _, size = self._content_bias.shape
        projected = self._projections(states).view(len(states), 3, heads, size)
        attended = states.new_empty(len(states), heads, size)
        for window, result in zip(projected.split(lengths), attended.split(lengths), strict=True):
            result.copy_(self._attend(window).transpose(0, 1))
        return self._output(attended.flatten(1))

    def _attend(self, projected: Tensor) -> Tensor:
        """[positions, 3, heads, head size] to [heads, positions, head size]."""
        count, _, heads, size = projected.shape
        queries, keys, values = projected.permute(1, 2, 0, 3).to(
            self._dtype, memory_format=torch.contiguous_format
        )
        nearby = self._distance_keys[:, _MOST_POSITIONS - count : _MOST_POSITIONS + count - 1]
        by_distance = (queries + self._distance_bias) @ nearby.contiguous().mT
        # Query i and key j are at column count - 1 - i + j: each row starts one column earlier.
        columns = 2 * count - 1
        bias = by_distance.as_strided(
            (heads, count, count), (count * columns, columns - 1, 1), count - 1
        )
        # On a CPU, this is quicker than torch's own attention, which gains nothing from bfloat16.
        logits = torch.baddbmm(bias, queries + self._content_bias, keys.mT, alpha=size**-0.5)
        return logits.softmax(2) @ values


class _Convolution:
    """A gated unit, a depthwise convolution over time with its batch norm, and a projection."""

    def __init__(self, weights: PreparedWeights, name: str) -> None:
        self._widen = weights.linear(f"{name}.pointwise_conv1")
        self._narrow = weights.linear(f"{name}.pointwise_conv2", outliers=True)
        gain, shift, mean, variance = (
            weights.read(f"{name}.norm.{part}").float()
            for part in ("weight", "bias", "running_mean", "running_var")
        )
        if weights.has(f"{name}.depthwise_conv.bias"):
            mean = mean - weights.read(f"{name}.depthwise_conv.bias")
        scale = gain / (variance + 1e-5).sqrt()
        taps = weights.read(f"{name}.depthwise_conv.weight") * scale[:, None, None]
        self._taps, self._shift = (
            each.to(weights.precision.device, weights.precision.dtype)
            for each in (taps[:, :, None], shift - mean * scale)
        )

    def __call__(self, states: Tensor, lengths: list[int]) -> Tensor:
        windows = F.glu(self._widen(states)).split(lengths)
        convolved = torch.cat([self._convolve(window) for window in windows])
        return self._narrow(F.silu(convolved, inplace=True))

    def _convolve(self, window: Tensor) -> Tensor:
        image = window[None, None].permute(0, 3, 1, 2)  # one line of pixels, with its channels last
        padding = 0, self._taps.shape[3] // 2
        return F.conv2d(image, self._taps, self._shift, 1, padding, groups=len(self._taps))[
            0, :, 0
        ].T


class _FeedForward:
    def __init__(self, weights: PreparedWeights, name: str) -> None:
        self._widen = weights.linear(f"{name}.linear1")
        self._narrow = weights.linear(f"{name}.linear2", outliers=True)

    def __call__(self, states: Tensor) -> Tensor:
        return self._narrow(F.silu(self._widen(states), inplace=True))


class _Block:
    def __init__(self, weights: PreparedWeights, name: str, merges: bool) -> None:
        self._merges = merges
        self._first = _FeedForward(weights, f"{name}.feed_forward1")
        self._attention = _RelativeAttention(weights, f"{name}.self_attn")
        self._convolution = _Convolution(weights, f"{name}.conv")
        self._second = _FeedForward(weights, f"{name}.feed_forward2")
        self._norms = [
            layer_norm(weights, f"{name}.norm_{part}")
            for part in ("feed_forward1", "self_att", "conv", "feed_forward2", "out")
        ]

    def __call__(self, states: Tensor, lengths: list[int]) -> Tensor:
        """`states` [rows, width] holds windows of these lengths, one after another."""
        first, attention, convolution, second, output = self._norms
        inputs = first(states)
        apply: Callable[[Callable[[Tensor], Tensor], Tensor], Tensor] = operator.call
        if self._merges:
            apply = Runs.of_similar(inputs.split(lengths), _MERGING_TOLERANCE).apply
        states.add_(apply(self._first, inputs), alpha=0.5)
        states.add_(self._attention(attention(states), lengths))
        states.add_(self._convolution(convolution(states), lengths))
        states.add_(apply(self._second, second(states)), alpha=0.5)
        return output(states)


def plain_encoding(states: Tensor) -> Encoding:
    """Of states [positions, width] that have no padding."""
    return Encoding(states, len(states), states.new_zeros(len(states)))


class ConformerEncoder:
    def __init__(
        self, weights: PreparedWeights, name: str, config: dict[str, Any], exact: bool
    ) -> None:
        for key, value in _SUPPORTED.items():
            if config[key] != value:
                raise AsrError(f"an encoder with {key} = {config[key]!r} is not supported")
        self._precision, self._bands = weights.precision, config["num_mel_bins"]
        self._subsampling = _Subsampling(weights, f"{name}.subsampling")
        merging = not exact and self._precision.device.type == "cpu"  # a GPU would gain little
        depth, (first, stop) = config["num_hidden_layers"], _MERGING_DEPTHS
        self._blocks = [
            _Block(weights, f"{name}.layers.{index}", merging and first <= index / depth < stop)
            for index in range(depth)
        ]

    def __call__(self, windows: Sequence[np.ndarray]) -> list[Encoding]:
        encodings = []
        for group in self._groups(windows):
            states, lengths = torch.cat(group), [len(each) for each in group]
            for block in self._blocks:
                pause_point()
                states = block(states, lengths)
            encodings += [plain_encoding(window.clone()) for window in states.split(lengths)]
        return encodings

    def _groups(self, windows: Sequence[np.ndarray]) -> Iterator[list[Tensor]]:
        """The subsampled windows, in the groups that go through the blocks together."""
        device, dtype = self._precision.device, self._precision.dtype
        group: list[Tensor] = []
        for window in windows:
            features = normalized_log_mel(torch.from_numpy(window).to(device), self._bands)
            group.append(self._subsampling(features.to(dtype)))
            if sum(map(len, group)) >= (_CPU_ROWS if device.type == "cpu" else _DEVICE_ROWS):
                yield group
                group = []
        if group:
            yield group
