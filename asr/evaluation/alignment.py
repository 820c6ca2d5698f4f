"""Errors are counted on normalized words, and shown in the words that were written."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count, pairwise

import jiwer

from asr.text.characters import WRITTEN_WORD, space_characters
from asr.text.normalizers import Normalizer


@dataclass(frozen=True)
class Span:
    """A stretch of the reference and of the hypothesis, as (start, end) in characters.

    The spans of a pair tile both texts. A wrong span owns the white space on both its sides, so
    putting its reference text in place of its hypothesis text mends it, even where one is blank.
    Between two correct spans, the space goes with the second.
    """

    correct: bool
    reference: tuple[int, int]
    hypothesis: tuple[int, int]
    errors: int

    def texts(self, reference: str, hypothesis: str) -> tuple[str, str]:
        """This span's words in the two texts, without the space around them."""
        return (
            reference[slice(*self.reference)].strip(),
            hypothesis[slice(*self.hypothesis)].strip(),
        )


def edit_chunks(reference: list[str], hypothesis: list[str]) -> Sequence[jiwer.AlignmentChunk]:
    """A least-cost alignment of two lists of words. Every word count comes from this one."""
    output = jiwer.process_words("", "", lambda _: [reference], lambda _: [hypothesis])  # type: ignore[arg-type]
    return output.alignments[0]


def align_words(reference: str, hypothesis: str, normalizer: Normalizer) -> list[Span]:
    """Cut both texts into correct and wrong spans, as `normalizer` sees them.

    A correct span is one word, or one group such as "10:30" and "ten thirty". Adjacent errors
    make one span. What the normalizer drops, such as a filler, goes with the word before it.
    """
    reference_words, reference_gaps = _words_and_gaps(reference, normalizer)
    hypothesis_words, hypothesis_gaps = _words_and_gaps(hypothesis, normalizer)
    if not reference_words and not hypothesis_words:
        whole = Span(True, (0, len(reference)), (0, len(hypothesis)), 0)
        return [whole] if reference or hypothesis else []

    # A cut is a point of the alignment that lies between written words on both sides.
    cuts = [(0, 0)]
    errors: list[int] = []  # between each cut and the next
    pending = 0
    for row, column, wrong in _steps(reference_words, hypothesis_words):
        pending += wrong
        if row in reference_gaps and column in hypothesis_gaps:
            if pending and errors and errors[-1]:
                cuts.pop()
                pending += errors.pop()
            cuts.append((row, column))
            errors.append(pending)
            pending = 0

    edges = [(0, 0)]
    for (row, column), before in zip(cuts[1:-1], errors, strict=False):
        side = 1 if before else 0  # the end of the gap, or its start
        edges.append((reference_gaps[row][side], hypothesis_gaps[column][side]))
    edges.append((len(reference), len(hypothesis)))
    return [
        Span(not wrong, (start[0], end[0]), (start[1], end[1]), wrong)
        for (start, end), wrong in zip(pairwise(edges), errors, strict=True)
    ]


def _steps(reference: list[str], hypothesis: list[str]) -> Iterator[tuple[int, int, bool]]:
    """For each step of the alignment: the words used up on each side, and whether it is wrong."""
    row = column = 0
    for chunk in edit_chunks(reference, hypothesis):
        while row < chunk.ref_end_idx or column < chunk.hyp_end_idx:
            row += row < chunk.ref_end_idx
            column += column < chunk.hyp_end_idx
            yield row, column, chunk.type != "equal"


def _words_and_gaps(
    text: str, normalizer: Normalizer
) -> tuple[list[str], dict[int, tuple[int, int]]]:
    """The normalized words, and where the text can be cut: words so far -> the gap's range.

    The normalizer is a black box that may join and split words. So the text is parted into the
    smallest groups that normalize alone to what they do in place.
    """

    def normalize(part: str) -> list[str]:
        return space_characters(normalizer(part)).split()

    words = normalize(text)
    written = [match.span() for match in WRITTEN_WORD.finditer(text)]
    marks = [(0, 0)]  # after each group: the written words and the normalized words so far
    while (done := marks[-1][0]) < len(written):
        for back, forward in _group_sizes():
            kept = max(len(marks) - back, 1)
            first, position = marks[kept - 1]
            last = min(done + forward, len(written))
            whole = first == 0 and last == len(written)
            group = words if whole else normalize(text[written[first][0] : written[last - 1][1]])
            end = position + len(group)
            if words[position:end] == group and (last < len(written) or end == len(words)):
                marks[kept:] = [(last, end)]
                break
    gaps = {position: (written[n - 1][1], written[n][0]) for n, position in marks[1:-1]}
    return words, gaps | {0: (0, 0), len(words): (len(text), len(text))}


def _group_sizes() -> Iterator[tuple[int, int]]:
    """(Earlier groups to reopen, written words to add), smallest first, then doubling."""
    for size in range(1, 25):
        for back in range(min(size, 4)):
            yield back, size - back
    for power in count(5):
        yield 0, 2**power
        yield 2**power, 2**power
