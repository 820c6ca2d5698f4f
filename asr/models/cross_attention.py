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
from asr.models.layers import CrossAttention, TextDecoder, attend, pad_biases


class AudioKeys(Protocol):
    def attention_for(self, items: np.ndarray, mask: Tensor | None = None) -> CrossAttention:
        """Attention for queries [rows, tokens, width]. `items` has the window of each in turn.

        `mask` [queries, positions of the longest window] is added to the logits.
        """

    def logits(self, item: int, layer: int, head: int, queries: Tensor) -> Tensor:
        """One head's unscaled logits [tokens, positions] for its queries [tokens, head size]."""


class FloatKeys:
    """The portable form: a window's beams are the query rows of one attention call."""

    def __init__(self, decoder: TextDecoder, encodings: Sequence[Encoding]) -> None:
        self._heads = decoder.heads
        states = pad_sequence([encoding.states for encoding in encodings], batch_first=True)
        self._memory = [layer.memorize(states) for layer in decoder.layers]
        self._bias = pad_biases([encoding.bias for encoding in encodings])

    def attention_for(self, items: np.ndarray, mask: Tensor | None = None) -> CrossAttention:
        # Windows are batched in order of length, so those still decoding are mostly adjacent.
        windows = slice(items.min(), items.max() + 1)
        order = np.argsort(items, kind="stable")
        ranks = np.empty_like(items)
        ranks[order] = np.arange(len(items)) - np.searchsorted(items[order], items[order])
        shape = (windows.stop - windows.start, ranks.max() + 1)
        places = torch.from_numpy((items - windows.start) * shape[1] + ranks).to(self._bias.device)
        bias = self._bias[windows]
        if mask is not None:
            masks = mask.new_zeros(shape[0] * shape[1], mask.shape[1]).index_copy_(0, places, mask)
            bias = bias[:, None] + masks.view(*shape, -1)

        def attention(layer: int, queries: Tensor) -> Tensor:
            grid = queries.new_zeros(shape[0] * shape[1], queries.shape[2])
            grid = grid.index_copy_(0, places, queries.flatten(0, 1)).view(*shape, -1)
            attended = attend(grid, self._memory[layer][windows], self._heads, bias)
            return attended.flatten(0, 1)[places].view(queries.shape)

        return attention

    def logits(self, item: int, layer: int, head: int, queries: Tensor) -> Tensor:
        keys = self._memory[layer][item].unflatten(1, (2, self._heads, -1))[:, 0, head]
        return queries @ keys.float().T


def _transposed(matrices: Tensor) -> Tensor:
    """`matrices.mT.contiguous()`, by the one operator that does it with vector instructions."""
    count, rows, columns = matrices.shape
    pixels = matrices.view(count, 1, 1, -1).permute(0, 3, 1, 2)
    return F.channel_shuffle(pixels, rows).view(count, columns, rows)


class ByteKeys:
    """Keys and values in 8 bits. With few beams, a step's time is the time to read them.

    Logits and outputs are both weighted sums of table rows. A tile of rows holds one head over a
    block of positions, as many as a head has dimensions. A value row is one position. A key row is
    one dimension, which also gives each dimension its own range, as keys need.
    """

    def __init__(self, decoder: TextDecoder, encodings: Sequence[Encoding]) -> None:
        self._heads, self._size = decoder.heads, decoder.width // decoder.heads
        heads, size = self._heads, self._size
        bias = pad_biases([encoding.bias for encoding in encodings])
        self._bias = F.pad(bias, (0, -bias.shape[1] % size), value=-torch.inf)
        self._blocks = np.array([-(-len(encoding.states) // size) for encoding in encodings])
        self._firsts = heads * (self._blocks.cumsum() - self._blocks)  # each window's first tile
        # One allocation, which the system takes back whole. Many would leave holes in the heap.
        shape = len(decoder.layers), 2, heads * int(self._blocks.sum()), size, size + ROW_TRAILER
        self._tables = torch.empty(shape, dtype=torch.uint8)
        for item, (encoding, blocks) in enumerate(
            zip(encodings, self._blocks.tolist(), strict=True)
        ):
            padded = torch.zeros(2, blocks * size, decoder.width)
            keys, values = padded.view(2, blocks, size, -1)
            for layer, tiles in zip(decoder.layers, self._tiles(item), strict=True):
                memory = layer.memorize(encoding.states).unflatten(1, (2, -1))
                padded[:, : len(memory)] = memory.transpose(0, 1)
                key_tiles, value_tiles = tiles.transpose(1, 2)
                key_tiles[:] = quantize_rows(_transposed(keys).unflatten(1, (heads, size)))
                value_tiles[:] = quantize_rows(values.unflatten(2, (heads, size))).transpose(1, 2)

    def _tiles(self, item: int) -> Tensor:
        """A window's part of the tables: [layers, keys and values, heads, blocks, rows, bytes]."""
        first, blocks = int(self._firsts[item]), int(self._blocks[item])
        tiles = self._tables.narrow(2, first, self._heads * blocks)
        return tiles.unflatten(2, (self._heads, -1))

    def attention_for(self, items: np.ndarray, mask: Tensor | None = None) -> CrossAttention:
        size, blocks = self._size, self._blocks[items]
        padded = self._bias[torch.from_numpy(items)]
        if mask is not None:
            padded[:, : mask.shape[1]] += mask
        padded = padded[:, : blocks.max() * size].repeat(1, self._heads).view(-1, size)
        # Only the softmax needs windows of equal length. The sums read no tile of padding.
        filled = np.arange(blocks.max()) < blocks[:, None, None]
        row, head, block = np.nonzero(filled.repeat(self._heads, 1))
        asker = row * self._heads + head
        askers, places = torch.from_numpy(asker), torch.from_numpy(asker * blocks.max() + block)
        tiles = torch.from_numpy(self._firsts[items[row]] + head * blocks[row] + block).int()
        indices = (tiles[:, None] * size + torch.arange(size, dtype=torch.int32)).flatten()
        bias = padded.index_select(0, places)
        key_starts = torch.arange(0, len(indices), size, dtype=torch.int32)
        value_starts = key_starts[torch.from_numpy(block == 0)]

        def attention(layer: int, queries: Tensor) -> Tensor:
            keys, values = self._tables[layer].flatten(1, 2)
            repeated = (queries.view(-1, size) * size**-0.5).index_select(0, askers)
            logits = weighted_row_sums(keys, indices, key_starts, repeated.flatten())
            padded.index_copy_(0, places, logits.add_(bias))
            weights = padded.view(len(value_starts), -1).softmax(1).view(-1, size)
            weights = weights.index_select(0, places).flatten()
            return weighted_row_sums(values, indices, value_starts, weights).view(queries.shape)

        return attention

    def logits(self, item: int, layer: int, head: int, queries: Tensor) -> Tensor:
        tiles = self._tiles(item)[layer, 0, head]
        trailer = tiles.view(torch.float32)
        keys = torch.addcmul(trailer[..., -1:], tiles[..., : self._size], trailer[..., -2:-1])
        return queries @ keys.transpose(0, 1).flatten(1)
