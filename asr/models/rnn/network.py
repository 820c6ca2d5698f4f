"""The RNN's layers, which training and transcription share."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from asr.audio.features import FFT_SIZE, log_mel

_REACH = 25  # positions on each side of the last token's from which attention is steered
_LOCATION_CHANNELS = 8

# Each row [rows, m] times its own window's matrix of [windows, m, n], giving [rows, n].
Product = Callable[[Tensor, Tensor], Tensor]


@dataclass(frozen=True)
class Shape:
    bands: int
    channels: Sequence[int]  # of each convolution
    strides: Sequence[int]  # of each convolution, in time; each also halves the bands
    width: int  # of the encoder's states, both directions together
    layers: int
    decoder_width: int


def features(samples: Tensor, bands: int) -> Tensor:
    """[frames, bands]. Each band's mean is taken out, and with it the microphone and the gain."""
    levels = log_mel(F.pad(samples, (0, max(0, FFT_SIZE - len(samples)))), bands)
    return levels - levels.mean(0)


def padding_bias(lengths: Tensor, positions: int) -> Tensor:
    """[windows, positions]: 0 over the audio, and minus infinity after it."""
    inside = torch.arange(positions, device=lengths.device) < lengths[:, None]
    return inside.float().log()


class _BidirectionalLayer(nn.Module):
    """Two plain LSTMs over padded windows. On a processor, packed sequences take twice as long."""

    def __init__(self, width: int, dropout: float) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.onward = nn.LSTM(width, width // 2, batch_first=True)
        self.backward = nn.LSTM(width, width // 2, batch_first=True)
        self.dropout = nn.Dropout(dropout)

    def forward(self, states: Tensor, mirror: Callable[[Tensor], Tensor]) -> Tensor:
        inputs = self.norm(states)
        both = [self.onward(inputs)[0], mirror(self.backward(mirror(inputs))[0])]
        return states + self.dropout(torch.cat(both, 2))


class Encoder(nn.Module):
    def __init__(self, shape: Shape, dropout: float) -> None:
        super().__init__()
        self._strides = shape.strides
        self.convolutions = nn.ModuleList(
            nn.Sequential(
                nn.Conv2d(inputs, outputs, 3, (stride, 2), 1),
                nn.BatchNorm2d(outputs),
                nn.ReLU(inplace=True),
            )
            for (inputs, outputs), stride in zip(
                pairwise([1, *shape.channels]), shape.strides, strict=True
            )
        )
        bands = math.ceil(shape.bands / 2 ** len(shape.strides))
        self.projection = nn.Linear(shape.channels[-1] * bands, shape.width)
        self.dropout = nn.Dropout(dropout)
        self.layers = nn.ModuleList(
            _BidirectionalLayer(shape.width, dropout) for _ in range(shape.layers)
        )
        self.norm = nn.LayerNorm(shape.width)

    def forward(self, windows: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
        """Features to states [windows, positions, width], and each window's count of positions."""
        images = pad_sequence(list(windows), batch_first=True)[..., None].permute(0, 3, 1, 2)
        lengths = torch.tensor([len(window) for window in windows], device=images.device)
        for convolution, stride in zip(self.convolutions, self._strides, strict=True):
            images, lengths = convolution(images), (lengths + stride - 1) // stride
            positions = torch.arange(images.shape[2], device=images.device)
            inside = positions < lengths[:, None]
            images = images * inside[:, None, :, None]  # as if each window were alone
        states = self.dropout(self.projection(images.permute(0, 2, 3, 1).flatten(2)))

        # Each window reversed within its own length, so that padding comes last both ways.
        order = torch.where(inside, lengths[:, None] - 1 - positions, positions)[:, :, None]
        for layer in self.layers:
            states = layer(states, lambda values: values.gather(1, order.expand_as(values)))
        return self.norm(states), lengths


class Audio(NamedTuple):
    keys: Tensor  # [windows, decoder width, positions]
    values: Tensor  # [windows, positions, width]


class State(NamedTuple):
    """The decoder's, after a token. Each part has a row for each prefix."""

    hidden: Tensor
    cell: Tensor
    context: Tensor  # [rows, width], the audio that it attended to
    weights: Tensor  # [rows, positions], where that was


class Decoder(nn.Module):
    """Attention weighs what a position holds and where it lies from the last token's."""

    def __init__(self, shape: Shape, tokens: int, dropout: float) -> None:
        super().__init__()
        size = shape.decoder_width
        self.embedding = nn.Embedding(tokens, size)
        self.cell = nn.LSTMCell(size + shape.width, size)
        self.query, self.key = nn.Linear(size, size), nn.Linear(shape.width, size)
        self.location = nn.Conv1d(2, _LOCATION_CHANNELS, 2 * _REACH + 1, padding=_REACH)
        self.steering = nn.Linear(size, _LOCATION_CHANNELS)
        self.output = nn.Linear(size + shape.width, tokens)
        self.dropout = nn.Dropout(dropout)

    def begin(self, states: Tensor) -> tuple[Audio, State]:
        windows, positions, width = states.shape
        hidden = states.new_zeros(windows, self.cell.hidden_size)
        first = F.pad(states.new_ones(windows, 1), (0, positions - 1))
        keys = self.key(states).transpose(1, 2).contiguous() * self.cell.hidden_size**-0.5
        return Audio(keys, states), State(hidden, hidden, states.new_zeros(windows, width), first)

    def forward(
        self, tokens: Tensor, state: State, audio: Audio, bias: Tensor, product: Product
    ) -> tuple[Tensor, State]:
        """One step: the input of `output`, and the next state. `bias` is [rows, positions]."""
        inputs = self.dropout(torch.cat([self.embedding(tokens), state.context], 1))
        hidden, cell = self.cell(inputs, (state.hidden, state.cell))
        # The weight that lies further on tells ahead from behind at any distance, as across a long
        # pause. It is 0 over a batch's padding, as it is beyond a window's end.
        further = 1 - state.weights.cumsum(1)
        places = self.location(torch.stack([state.weights, further], 1)).tanh()
        steered = (self.steering(hidden)[:, :, None] * places).sum(1)
        weights = (product(self.query(hidden), audio.keys) + steered + bias).softmax(1)
        context = product(weights, audio.values)
        return self.dropout(torch.cat([hidden, context], 1)), State(hidden, cell, context, weights)


class Network(nn.Module):
    """The last of the `tokens` starts and ends a text, and is CTC's blank."""

    def __init__(self, shape: Shape, tokens: int, dropout: float = 0.0) -> None:
        super().__init__()
        self.encoder = Encoder(shape, dropout)
        self.decoder = Decoder(shape, tokens, dropout)
        self.ctc = nn.Linear(shape.width, tokens)
