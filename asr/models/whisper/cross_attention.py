"""The audio's keys and values, held once for each window however many beams attend to them."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from asr.models.interface import Encoding
from asr.models.kernels import ROW_TRAILER, quantize_rows, weighted_row_sums
from asr.models.whisper.network import CrossAttention, TextDecoder, attend, pad_biases


class AudioKeys(Protocol):
    def attention_for(self, items: np.ndarray) -> CrossAttention:
        """Attention for queries [rows, 1, width], where row i belongs to the window items[i]."""

    def logits(self, item: int, layer: int, head: int, queries: Tensor) -> Tensor:
        """One head's unscaled logits [tokens, positions] for its queries [tokens, head size]."""


class FloatKeys:
    """The portable form: a window's beams are the query rows of one attention call."""

    def __init__(self, decoder: TextDecoder, encodings: Sequence[Encoding]) -> None:
        self._heads = decoder.heads
        states = pad_sequence([encoding.states for encoding in encodings], batch_first=True)
        self._memory = [layer.memorize(states) for layer in decoder.layers]
        self._bias = pad_biases([encoding.bias for encoding in encodings])

    def attention_for(self, items: np.ndarray) -> CrossAttention:
        # Windows are batched in order of length, so those still decoding are mostly adjacent.
        windows = slice(items.min(), items.max() + 1)
        order = np.argsort(items, kind="stable")
        ranks = np.empty_like(items)
        ranks[order] = np.arange(len(items)) - np.searchsorted(items[order], items[order])
        shape = (windows.stop - windows.start, ranks.max() + 1)
        places = torch.from_numpy((items - windows.start) * shape[1] + ranks).to(self._bias.device)

        def attention(layer: int, queries: Tensor) -> Tensor:
            grid = queries.new_zeros(shape[0] * shape[1], 1, queries.shape[2])
            grid = grid.index_copy_(0, places, queries).view(*shape, -1)
            attended = attend(grid, self._memory[layer][windows], self._heads, self._bias[windows])
            return attended.flatten(0, 1)[places, None]

        return attention

    def logits(self, item: int, layer: int, head: int, queries: Tensor) -> Tensor:
        keys = self._memory[layer][item].unflatten(1, (2, self._heads, -1))[:, 0, head]
        return queries @ keys.float().T


class ByteKeys:
    """Keys and values in 8 bits. With few beams, a step's time is the time to read them.

    Both products are weighted sums of table rows. A value row is one head at one position. A key
    row is one dimension of one head over a block of positions, which also gives each dimension
    its own range, as keys need.
    """

    def __init__(self, decoder: TextDecoder, encodings: Sequence[Encoding]) -> None:
        self._heads, self._size = decoder.heads, decoder.width // decoder.heads
        heads, size = self._heads, self._size  # a block has as many positions as a head has size
        bias = pad_biases([encoding.bias for encoding in encodings])
        self._bias = F.pad(bias, (0, -bias.shape[1] % size), value=-torch.inf)
        shape = (len(encodings), heads, self._bias.shape[1], size + ROW_TRAILER)
        self._tables = [torch.zeros(2, *shape, dtype=torch.uint8) for _ in decoder.layers]
        for layer, tables in zip(decoder.layers, self._tables, strict=True):
            for item, encoding in enumerate(encodings):
                memory = layer.memorize(encoding.states)
                memory = F.pad(memory, (0, 0, 0, -len(memory) % size))
                keys, values = memory.view(-1, size, 2, heads, size).unbind(2)
                laid_out = keys.permute(2, 0, 3, 1), values.permute(2, 0, 1, 3)
                for table, rows in zip(tables, laid_out, strict=True):
                    rows = quantize_rows(rows.reshape(-1, size))
                    table[item, :, : len(memory)] = rows.view(heads, len(memory), -1)

    def attention_for(self, items: np.ndarray) -> CrossAttention:
        heads, size, positions = self._heads, self._size, self._bias.shape[1]
        windows = torch.from_numpy(items)
        bias = self._bias[windows, None]
        window_rows = torch.arange(heads * positions, dtype=torch.int32)
        indices = (windows.int()[:, None] * len(window_rows) + window_rows).flatten()
        key_starts = torch.arange(0, len(indices), size, dtype=torch.int32)
        value_starts = torch.arange(0, len(indices), positions, dtype=torch.int32)

        def attention(layer: int, queries: Tensor) -> Tensor:
            keys, values = self._tables[layer].flatten(1, 3)
            repeated = queries.view(-1, 1, size).expand(-1, positions // size, -1).flatten()
            logits = weighted_row_sums(keys, indices, key_starts, repeated)
            weights = bias.add(logits.view(-1, heads, positions), alpha=size**-0.5).softmax(2)
            attended = weighted_row_sums(values, indices, value_starts, weights.flatten())
            return attended.view(queries.shape)

        return attention

    def logits(self, item: int, layer: int, head: int, queries: Tensor) -> Tensor:
        rows = self._tables[layer][0, item, head]
        trailer = rows.view(torch.float32)
        keys = torch.addcmul(trailer[:, -1:], rows[:, : self._size].float(), trailer[:, -2:-1])
        return queries @ keys.view(-1, self._size, self._size).transpose(0, 1).flatten(1)
