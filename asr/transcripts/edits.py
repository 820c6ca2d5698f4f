"""Timed words for a segment whose text was changed, or that has no words."""

import math
import zlib
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

import regex

from asr.text.characters import bare
from asr.text.scripts import separator
from asr.transcripts.transcript import Segment, Word


def checksum(text: str) -> str:
    """Stored beside a text, so that a reader can tell whether that text was edited."""
    return f"{zlib.crc32(' '.join(text.split()).encode(errors='replace')):08x}"


def spells_text(segment: Segment) -> bool:
    """Whether the segment's words are those of its text, which may have been edited."""
    return "".join(word.word for word in segment.words).split() == segment.text.split()


def timed_words(segment: Segment) -> tuple[Word, ...]:
    """Words that spell the segment's text.

    Those that it had keep their times, and new ones share the time of those that they replace.
    """
    if spells_text(segment):
        return segment.words
    new = _split(segment.text)
    old = [
        each for word in segment.words for each in _spread(_split(word.word), word.start, word.end)
    ]
    if not old:
        return tuple(_spread(new, segment.start, segment.end))

    matcher = SequenceMatcher(None, [bare(w.word) for w in old], list(map(bare, new)), False)
    # Places at which both texts can be cut, as (old words before it, new words before it).
    cuts = [(0, 0)]
    for first_old, first_new, size in matcher.get_matching_blocks():
        for step in range(size + 1):
            cut = first_old + step, first_new + step
            # An inserted word has no time of its own, so it stays with a neighbour.
            if cuts[-1][0] < cut[0] < len(old):
                cuts.append(cut)
    words: list[Word] = []
    for (first_old, first_new), (stop_old, stop_new) in zip(
        cuts, [*cuts[1:], (len(old), len(new))], strict=True
    ):
        words += _spread(new[first_new:stop_new], old[first_old].start, old[stop_old - 1].end)
    return tuple(words)


def _split(text: str) -> list[str]:
    """Words with their leading space. In a script without spaces, each character is one."""
    words: list[str] = []
    for spaced in text.split():
        words.append(" ")
        for letter in regex.findall(r"\X", spaced):
            if words[-1] != " " and letter[0].isalnum() and not separator(words[-1], letter):
                words.append("")
            words[-1] += letter
    return words


def _spread(texts: Sequence[str], start: float, end: float) -> Iterator[Word]:
    """The words from start to end, each with a share of the time by its length."""
    total, before = sum(map(len, texts)), 0
    for text in texts:
        first, last = (start + (end - start) * at / total for at in (before, before + len(text)))
        yield Word(text, round(first, 3), round(last, 3), math.nan)  # no model gave a probability
        before += len(text)
