"""Text to tokens and back, for the two kinds of BPE that the families use."""

from collections.abc import Sequence
from functools import cached_property
from typing import Protocol

import tokenizers

from asr.errors import AsrError

# In the byte-level alphabet, these stand for the first bytes of Latin, Greek, Cyrillic, Hebrew,
# Arabic and Indic letters: scripts that put spaces between words.
_LETTER_BYTES = frozenset(map(chr, range(0xC3, 0xE1)))
_WORD_START = "▁"


class Tokenizer(Protocol):
    """Text begins with a space, as words do. It is never read as a control token."""

    def __hash__(self) -> int: ...

    def encode(self, text: str) -> tuple[int, ...]:
        """Characters that the vocabulary lacks are left out."""

    def decode(self, tokens: Sequence[int]) -> str: ...

    def pieces(self, tokens: Sequence[int]) -> list[str]:
        """Each token's text. A character split over several tokens goes to the last of them."""

    @property
    def joining(self) -> list[int]:
        """The tokens that make the word before them a longer word."""


class ByteLevelTokenizer:
    def __init__(self, stored: tokenizers.Tokenizer) -> None:
        if not isinstance(stored.decoder, tokenizers.decoders.ByteLevel):
            raise AsrError("the checkpoint's tokenizer isn't the byte-level one that it needs")
        # The bare BPE model knows none of the added tokens, such as <|endoftext|>.
        self._plain = tokenizers.Tokenizer(stored.model)
        self._plain.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
        self._plain.decoder = tokenizers.decoders.ByteLevel()

    def encode(self, text: str) -> tuple[int, ...]:
        return tuple(self._plain.encode(text).ids)

    def decode(self, tokens: Sequence[int]) -> str:
        """Bytes that make no whole character are left out."""
        return self._plain.decode(list(tokens)).replace("\ufffd", "")

    def pieces(self, tokens: Sequence[int]) -> list[str]:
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
        return [
            token
            for text, token in self._plain.get_vocab().items()
            if text[:1] in _LETTER_BYTES or (text[:1].isascii() and text[:1].isalnum())
        ]


class SentencePieceTokenizer:
    """BPE over characters, in which ▁ stands for the space before a word."""

    def __init__(self, stored: tokenizers.Tokenizer) -> None:
        if not isinstance(stored.decoder, tokenizers.decoders.Metaspace):
            raise AsrError("the checkpoint's tokenizer isn't the SentencePiece one that it needs")
        # Digits are added tokens too.
        self.control_tokens: dict[str, int] = {
            added.content: token
            for token, added in stored.get_added_tokens_decoder().items()
            if added.content.startswith("<")
        }
        self._texts = {
            token: text.replace(_WORD_START, " ")
            for text, token in stored.get_vocab().items()
            if text not in self.control_tokens
        }
        self._plain = tokenizers.Tokenizer(stored.model)
        self._plain.normalizer = tokenizers.normalizers.NFKC()
        self._plain.pre_tokenizer = tokenizers.pre_tokenizers.Metaspace(_WORD_START, "never")

    def encode(self, text: str) -> tuple[int, ...]:
        ids = self._plain.encode(text.replace("’", "'")).ids
        return tuple(token for token in ids if token in self._texts)

    def decode(self, tokens: Sequence[int]) -> str:
        return "".join(self.pieces(tokens))

    def pieces(self, tokens: Sequence[int]) -> list[str]:
        return [self._texts.get(token, "") for token in tokens]

    @cached_property
    def joining(self) -> list[int]:
        return [token for token, text in self._texts.items() if text[:1].isalnum()]
