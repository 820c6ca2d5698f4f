"""Normalized words, and the other ways in which some of them can be read."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple


class Reading(NamedTuple):
    """Words `start` to `end` of a text may also stand for `words`, as "St." may for "street".

    A reading counts only where all of it equals the other text's own words. So it can make a
    match, but never makes an error smaller, and two readings never match each other.
    """

    start: int
    end: int
    words: tuple[str, ...]
    # It matches only what was written in digits: "one two" may be 12, but is not "twelve".
    needs_digits: bool = False


class Word(str):
    """A normalized word that remembers something of how it was written. Most are plain `str`."""

    # Pairs of phrases: this word with those that follow it, and another reading of them.
    readings: tuple[tuple[tuple[str, ...], tuple[str, ...]], ...] = ()
    in_digits = False


def in_digits(word: str) -> bool:
    return isinstance(word, Word) and word.in_digits


def any_in_digits(words: list[str]) -> bool:
    return Word in map(type, words) and any(map(in_digits, words))


def digits(text: str) -> str:
    word = Word(text)
    word.in_digits = True
    return word


def either(words: Sequence[str], *others: Sequence[str]) -> list[str]:
    """`words`, with other readings of them."""
    first = Word(words[0])
    if isinstance(words[0], Word):
        first.readings, first.in_digits = words[0].readings, words[0].in_digits
    first.readings += tuple((tuple(words), tuple(other)) for other in others)
    return [first, *words[1:]]


class Normalizer:
    """Turns a text into the words that are scored. This one only splits it at white space."""

    def __call__(self, text: str) -> str:
        return " ".join(self.words(text))

    def words(self, text: str) -> list[str]:
        return text.split()

    def readings(self, words: list[str], other_has_digits: bool) -> Iterator[Reading]:
        """The other readings of any run of the words that `words` returned.

        Unless `other_has_digits`, those that need digits in the other text may be left out.
        """
        for start, word in enumerate(words):
            if type(word) is Word:
                for own, other in word.readings:
                    if tuple(words[start : start + len(own)]) == own:
                        yield Reading(start, start + len(own), other)
