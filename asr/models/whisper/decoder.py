"""Whisper as a step-by-step decoder, with its cache."""

from collections.abc import Sequence
from copy import copy, deepcopy

import numpy as np
import torch
from torch import Tensor

from asr.models.interface import Encoding
from asr.models.kernels import Linear
from asr.models.precision import Precision
from asr.models.whisper.cross_attention import AudioKeys
from asr.models.whisper.network import TextDecoder, attend

# Cached tokens that are gathered at once. On a processor they should stay in its cache.
_CPU_GATHERED_TOKENS, _DEVICE_GATHERED_TOKENS = 1 << 9, 1 << 16
_SMOOTHING = 7  # frames over which attention is averaged


class TokenCache:
    """Self-attention keys and values as a tree: beams share the entries of a common prefix.

    Choosing beams copies only indices, and memory follows the tokens that are still in use.
    """

    def __init__(self, network: TextDecoder, rows: int, precision: Precision) -> None:
        self._heads, self._device = network.heads, precision.device
        dtype = torch.float16 if precision.name == "int8" else precision.dtype
        empty = torch.empty(0, 2 * network.width, dtype=dtype, device=self._device)
        self._entries = [empty] * len(network.layers)
        self._free = np.zeros(0, np.int64)
        self.history = np.zeros((rows, 0), np.int64)  # [rows, tokens], indices of entries

    def add_tokens(self, count: int) -> None:
        """Give each row entries for `count` more tokens."""
        added = len(self.history) * count
        if len(self._free) < added:
            used = np.unique(self.history)
            capacity = len(self._entries[0])
            if (needed := len(used) + 4 * added) > capacity:
                capacity = needed * 3 // 2
                for layer, entries in enumerate(self._entries):
                    self._entries[layer] = entries.new_empty(capacity, entries.shape[1])
                    self._entries[layer][: len(entries)] = entries
            self._free = np.setdiff1d(np.arange(capacity), used, assume_unique=True)
        new, self._free = self._free[:added], self._free[added:]
        self.history = np.column_stack([self.history, new.reshape(-1, count)])
        self._new = torch.from_numpy(new).to(self._device)
        self._indices = torch.from_numpy(self.history).to(self._device)

    def attend(self, layer: int, queries: Tensor, memory: Tensor) -> Tensor:
        """For the new tokens' queries [rows, count, width], keys and values."""
        entries = self._entries[layer]
        entries.index_copy_(0, self._new, memory.flatten(0, 1).to(entries.dtype))
        tokens = _CPU_GATHERED_TOKENS if entries.is_cpu else _DEVICE_GATHERED_TOKENS
        rows = max(1, tokens // self.history.shape[1])
        parts = []
        for first in range(0, len(self.history), rows):
            past = torch.embedding(entries, self._indices[first : first + rows]).to(queries.dtype)
            parts.append(attend(queries[first : first + rows], past, self._heads, causal=True))
        return parts[0] if len(parts) == 1 else torch.cat(parts)


class WhisperDecoder:
    def __init__(
        self,
        network: TextDecoder,
        output_layer: Linear,
        keys: AudioKeys,
        encodings: Sequence[Encoding],
        alignment_heads: Sequence[tuple[int, int]],
        precision: Precision,
    ) -> None:
        self._network, self._output_layer, self._keys = network, output_layer, keys
        self._encodings, self._alignment_heads = encodings, alignment_heads
        self._device = precision.device
        self._cache = TokenCache(network, len(encodings), precision)
        self._items = np.arange(len(encodings))
        self._unread = torch.zeros(len(encodings), 0, dtype=torch.long)
        self._head_indices = torch.tensor(alignment_heads, device=self._device).T
        # For each step, the alignment heads' queries [rows, heads, head size]. With these, word
        # times need no second pass through the network.
        self._queries: list[Tensor] = []

    def fork(self, prompts: Tensor) -> "WhisperDecoder":
        """An independent decoder, which reads `prompts` [rows, length] with its first token."""
        other = copy(self)
        other._cache, other._queries, other._unread = deepcopy(self._cache), [], prompts
        return other

    def feed(self, tokens: Tensor) -> tuple[Tensor, list[Tensor]]:
        """Append a token to each row: the final states, and each layer's queries to the audio."""
        tokens = torch.column_stack([self._unread, tokens])
        self._unread = tokens[:, :0]
        position = self._cache.history.shape[1]
        self._cache.add_tokens(tokens.shape[1])
        attention = self._keys.attention_for(self._items.repeat(tokens.shape[1]))
        asked = []

        def attend_audio(layer: int, queries: Tensor) -> Tensor:
            asked.append(queries)
            return attention(layer, queries)

        states = self._network(tokens.to(self._device), position, self._cache.attend, attend_audio)
        return states[:, -1], asked

    def advance(self, tokens: Tensor) -> Tensor:
        states, asked = self.feed(tokens)
        # [rows, layers, heads, head size]
        queries = torch.stack(asked, 1)[:, :, -1].unflatten(2, (self._network.heads, -1))
        self._queries.append(queries[:, *self._head_indices].half())
        return self._output_layer(states)

    def select(self, parents: Tensor) -> None:
        self._items, self._unread = self._items[parents.numpy()], self._unread[parents]
        self._cache.history = self._cache.history[parents.numpy()]

    def attention(self, item: int, rows: Sequence[int]) -> np.ndarray:
        queries = torch.stack([self._queries[step][row] for step, row in enumerate(rows)]).float()
        frames, places = self._encodings[item].frames, self._encodings[item].places
        columns = slice(frames) if places is None else places[:frames]
        logits = [
            self._keys.logits(item, layer, head, queries[:, index])[:, columns]
            for index, (layer, head) in enumerate(self._alignment_heads)
        ]
        weights = (torch.stack(logits) * queries.shape[2] ** -0.5).softmax(2)
        # Frames that every token attends to say nothing of time; standardizing removes them.
        weights = weights - weights.mean(1, keepdim=True)
        weights = weights / weights.square().mean(1, keepdim=True).sqrt().clamp(min=1e-12)
        smoothed = torch.nn.functional.avg_pool1d(weights.mean(0), _SMOOTHING, 1, _SMOOTHING // 2)
        return smoothed.cpu().numpy()
