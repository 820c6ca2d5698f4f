"""The keys and values of the text so far, for a Transformer decoder's self-attention."""

import numpy as np
import torch
from torch import Tensor

from asr.models.layers import TextDecoder, attend
from asr.models.precision import Precision

# Cached tokens that are gathered at once. On a CPU they should stay in its cache.
_CPU_GATHERED_TOKENS, _DEVICE_GATHERED_TOKENS = 1 << 9, 1 << 16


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
            if (needed := len(used) + 2 * added) > capacity:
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
