"""A Transformer decoder that attends to the audio, run step by step. Whisper and Canary are two."""

from collections.abc import Sequence
from copy import copy, deepcopy
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from asr.models.cross_attention import AudioKeys, ByteKeys, FloatKeys
from asr.models.interface import Encoding, Span
from asr.models.kernels import Linear
from asr.models.layers import TextDecoder
from asr.models.precision import Precision
from asr.models.token_cache import TokenCache
from asr.process import return_free_memory

_WIDE_BEAM = 1000  # rows, from which a step leaves holes in the heap as large as its logits


@dataclass(frozen=True)
class DecoderParts:
    """What a family puts together for its decoder."""

    network: TextDecoder
    output_layer: Linear
    precision: Precision
    frame_seconds: float  # the time between two encoder frames
    # (layer, head) of each attention that follows the speech closely enough to time words.
    alignment_heads: Sequence[tuple[int, int]] = ()

    def batch_limit(self, positions: int) -> int:
        """How many windows' keys, values and encoder states fit in one batch."""
        key_bytes = 1.125 if self.precision.name == "int8" else self.precision.dtype.itemsize
        position_bytes = self.network.width * (2 * len(self.network.layers) * key_bytes + 4)
        return self.precision.batch_limit(positions * position_bytes)


class AttentionDecoder:
    def __init__(self, parts: DecoderParts, encodings: Sequence[Encoding]) -> None:
        self._parts, self._encodings, self._device = parts, encodings, parts.precision.device
        keys = ByteKeys if parts.precision.name == "int8" else FloatKeys
        self._keys: AudioKeys = keys(parts.network, encodings)
        self._cache = TokenCache(parts.network, len(encodings), parts.precision)
        self._items = np.arange(len(encodings))
        self._unread = torch.zeros(len(encodings), 0, dtype=torch.long)
        self._head_indices = torch.tensor(parts.alignment_heads, device=self._device).view(-1, 2).T
        # For each step, the alignment heads' queries [rows, heads, head size]. With these, word
        # times need no second pass through the network.
        self._queries: list[Tensor] = []

    def fork(self, prompts: Tensor) -> AttentionDecoder:
        """An independent decoder, which reads `prompts` [rows, length] with its first token."""
        other = copy(self)
        other._cache, other._queries, other._unread = deepcopy(self._cache), [], prompts
        return other

    def read(self, prompt: Sequence[int]) -> Tensor:
        """Append the same tokens to each row, and return the final states [rows, width]."""
        tokens = torch.tensor(prompt).expand(len(self._items), -1)
        return self._feed(tokens, self._items, self._cache)[0]

    def read_spans(self, prompt: Sequence[int], spans: Sequence[Span]) -> Tensor:
        """The final states after a prompt, for each span with the rest of its audio hidden."""
        mask = torch.zeros(len(spans), max(len(each.states) for each in self._encodings))
        for row, (item, *times) in zip(mask, spans, strict=True):
            places = self._places(item).cpu()
            first, last = (min(int(t / self._parts.frame_seconds), len(places) - 1) for t in times)
            row[: places[first]] = row[places[last] + 1 : places[-1] + 1] = -torch.inf
        precision = self._parts.precision
        mask = mask.repeat_interleave(len(prompt), 0).to(self._device, precision.dtype)
        cache = TokenCache(self._parts.network, len(spans), precision)
        tokens = torch.tensor(prompt).expand(len(spans), -1)
        return self._feed(tokens, np.array([span.item for span in spans]), cache, mask)[0]

    def advance(self, tokens: Tensor) -> Tensor:
        tokens = torch.column_stack([self._unread, tokens])
        self._unread = tokens[:, :0]
        states, asked = self._feed(tokens, self._items, self._cache)
        if self._parts.alignment_heads:
            self._queries.append(self._alignment_queries(asked)[:, -1].half())
        if len(tokens) > _WIDE_BEAM:
            return_free_memory()
        return self._parts.output_layer(states)

    def select(self, parents: Tensor) -> None:
        self._items, self._unread = self._items[parents.numpy()], self._unread[parents]
        self._cache.history = self._cache.history[parents.numpy()]

    def attention(self, item: int, rows: Sequence[int]) -> Tensor:
        """[alignment heads, tokens, frames], for the rows that predicted a hypothesis's tokens."""
        queries = [self._queries[step][row] for step, row in enumerate(rows)]
        return self._attention(item, torch.stack(queries))

    def forced_attention(self, item: int, tokens: Sequence[int]) -> Tensor:
        """The same as it reads a whole sequence, prompt and all, in one pass."""
        cache = TokenCache(self._parts.network, 1, self._parts.precision)
        _, asked = self._feed(torch.tensor([tokens]), np.array([item]), cache)
        return self._attention(item, self._alignment_queries(asked)[0])

    def _alignment_queries(self, asked: list[Tensor]) -> Tensor:
        """[rows, tokens, alignment heads, head size], from each layer's queries."""
        queries = torch.stack(asked, 2).unflatten(3, (self._parts.network.heads, -1))
        return queries[:, :, *self._head_indices]

    def _attention(self, item: int, queries: Tensor) -> Tensor:
        places = self._places(item)
        logits = [
            self._keys.logits(item, layer, head, queries[:, index].float())[:, places]
            for index, (layer, head) in enumerate(self._parts.alignment_heads)
        ]
        return (torch.stack(logits) * queries.shape[2] ** -0.5).softmax(2)

    def _places(self, item: int) -> Tensor:
        """[frames], the position of each frame of a window's audio."""
        encoding = self._encodings[item]
        if encoding.places is None:
            return torch.arange(encoding.frames, device=self._device)
        return encoding.places[: encoding.frames]

    def _feed(
        self, tokens: Tensor, items: np.ndarray, cache: TokenCache, mask: Tensor | None = None
    ) -> tuple[Tensor, list[Tensor]]:
        """Append tokens [rows, count]: the final states, and each layer's queries to the audio."""
        position = cache.history.shape[1]
        cache.add_tokens(tokens.shape[1])
        attention = self._keys.attention_for(items.repeat(tokens.shape[1]), mask)
        asked = []

        def attend_audio(layer: int, queries: Tensor) -> Tensor:
            asked.append(queries)
            return attention(layer, queries)

        states = self._parts.network(tokens.to(self._device), position, cache.attend, attend_audio)
        return states[:, -1], asked
