"""Text to tokens and back, for any byte-level BPE tokenizer.json."""

from collections.abc import Sequence
from functools import cached_property

import tokenizers

# In the byte-level alphabet, these stand for the first bytes of Latin, Greek, Cyrillic, Hebrew,
# Arabic and Indic letters: scripts that put spaces between words.
_LETTER_BYTES = frozenset(map(chr, range(0xC3, 0xE1)))


class Tokenizer:
    """Text begins with a space, as words do. It is never read as a control token."""

    def __init__(self, source: tokenizers.Tokenizer) -> None:
        # The bare BPE model knows none of the added tokens, such as <|endoftext|>.
        self._plain = tokenizers.Tokenizer(source.model)
        self._plain.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
        self._plain.decoder = tokenizers.decoders.ByteLevel()

    def encode(self, text: str) -> tuple[int, ...]:
        """Characters that the vocabulary lacks are left out."""
        return tuple(self._plain.encode(text).ids)

    def decode(self, tokens: Sequence[int]) -> str:
        """Bytes that make no whole character are left out."""
        return self._plain.decode(list(tokens)).replace("\ufffd", "")

    def pieces(self, tokens: Sequence[int]) -> list[str]:
        """Each token's text. A character split over several tokens goes to the last of them."""
        pieces, start = [], 0
        for stop in range(1, len(tokens) + 1):
            text = self._plain.decode(list(tokens[start:stop]))
            if text.endswith("\ufffd") and stop < len(tokens):
                pieces.append("")
            else:
                pieces.append(text.replace("\ufffd", ""))
                start = stop
        return pieces

    @cached_property
    def joining(self) -> list[int]:
        """The tokens that make the word before them a longer word."""
        return [
            token
            for text, token in self._plain.get_vocab().items()
            if text[:1] in _LETTER_BYTES or (text[:1].isascii() and text[:1].isalnum())
        ]
