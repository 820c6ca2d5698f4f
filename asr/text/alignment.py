"""Errors are counted on normalized words, and shown in the words that were written."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import count, pairwise

from asr.text.characters import WRITTEN_WORD
from asr.text.edit_table import RIGHT, Step
from asr.text.edits import edit_steps
from asr.text.markup import Lattice, read_reference
from asr.text.words import Normalizer

_Gaps = dict[int, tuple[int, int]]  # normalized words so far -> the characters of the gap there


@dataclass(frozen=True, slots=True)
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
    said: str | None = None  # where the reference has alternatives, the words that were chosen

    def texts(self, reference: str, hypothesis: str) -> tuple[str, str]:
        """This span's words in the two texts, without the space around them."""
        return (
            reference[slice(*self.reference)].strip() if self.said is None else self.said,
            hypothesis[slice(*self.hypothesis)].strip(),
        )


def texts_agree(reference: str, hypothesis: str, normalizer: Normalizer) -> bool:
    """Whether the hypothesis would be scored without an error."""
    lattice, words = read_reference(reference, normalizer), normalizer.words(hypothesis)
    return lattice.words == words or all(
        step[0] in RIGHT for step in edit_steps(lattice, words, normalizer)
    )


def align_words(reference: str, hypothesis: str, normalizer: Normalizer) -> list[Span]:
    """Cut both texts into correct and wrong spans, with the errors that their score counts.

    A correct span is one word, or one group such as "10:30" and "ten thirty". Adjacent errors
    make one span. What the normalizer drops, such as a filler, goes with the word before it.
    """
    lattice, written = read_reference(reference, normalizer), normalizer.words(hypothesis)
    steps = edit_steps(lattice, written, normalizer)
    if not steps:
        whole = Span(True, (0, len(reference)), (0, len(hypothesis)), 0)
        return [whole] if reference or hypothesis else []
    reference_gaps = _reference_gaps(reference, lattice, normalizer)
    hypothesis_gaps = _gaps(hypothesis, written, normalizer)

    # A cut is a point of the alignment that lies between written words on both sides.
    cuts = [(0, 0)]
    errors: list[int] = []  # between each cut and the next
    pending = 0
    for row, column, wrong in _single_steps(steps):
        pending += wrong
        if row in reference_gaps and column in hypothesis_gaps:
            omitted = not pending and column == cuts[-1][1]  # an optional word parts no errors
            if errors and (omitted or (pending and errors[-1])):
                cuts.pop()
                pending += errors.pop()
            cuts.append((row, column))
            errors.append(pending)
            pending = 0

    edges = [(0, 0)]
    for (row, column), before in zip(cuts[1:-1], errors, strict=False):
        side = 1 if before else 0  # the end of the gap, or its start
        edge = reference_gaps[row][side], hypothesis_gaps[column][side]
        edges.append((max(edge[0], edges[-1][0]), max(edge[1], edges[-1][1])))
    edges.append((len(reference), len(hypothesis)))
    said = _as_said(reference, lattice, steps) if lattice.sources else None
    return [
        Span(
            not wrong,
            (start[0], end[0]),
            (start[1], end[1]),
            wrong,
            said and " ".join(said[start[0] : end[0]].split()),
        )
        for (start, end), wrong in zip(pairwise(edges), errors, strict=True)
    ]


def _single_steps(steps: list[Step]) -> Iterator[tuple[int, int, bool]]:
    """After each word or matched reading: the position on each side, and whether it is wrong."""
    for kind, row, last_row, column, last_column in steps:
        if kind == "same":
            yield last_row, last_column, False
            continue
        while row < last_row or column < last_column:
            row += row < last_row
            column += column < last_column
            yield row, column, kind != "equal"


def _as_said(reference: str, lattice: Lattice, steps: list[Step]) -> str:
    """The reference with spaces in place of its notation, and of the words that weren't chosen."""
    chosen = {
        index
        for kind, row, last_row, column, last_column in steps
        for index in range(row, last_row)
        if kind != "same" or column < last_column
    }
    letters = [" "] * len(reference)
    for first, start, end in lattice.pieces:
        if first in chosen:
            letters[start:end] = reference[start:end]
    return "".join(letters)


def _reference_gaps(text: str, lattice: Lattice, normalizer: Normalizer) -> _Gaps:
    if not lattice.sources:
        return _gaps(text, lattice.words, normalizer)
    gaps = {0: (0, 0)}
    stops = [first - 1 for first, _, _ in lattice.pieces[1:]] + [len(lattice.words)]
    for (first, start, end), stop in zip(lattice.pieces, stops, strict=True):
        words = lattice.words[first:stop]
        if first in lattice.optional:
            inside = {0: (0, 0), len(words): (end - start, end - start)}
        else:
            inside = _gaps(text[start:end], list(filter(None, words)), normalizer)
        gaps |= {first + n: (start + gap[0], start + gap[1]) for n, gap in inside.items()}
    return gaps


def _gaps(text: str, words: list[str], normalizer: Normalizer) -> _Gaps:
    """Where a text can be cut, given its normalized words.

    The normalizer is a black box that may join and split words. So the text is parted into the
    smallest groups that normalize alone to what they do in place.
    """
    normalize = cache(normalizer.words)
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
    return gaps | {0: (0, 0), len(words): (len(text), len(text))}


def _group_sizes() -> Iterator[tuple[int, int]]:
    """(Earlier groups to reopen, written words to add), smallest first, then doubling."""
    for size in range(1, 25):
        for back in range(min(size, 4)):
            yield back, size - back
    for power in count(5):
        yield 0, 2**power
        yield 2**power, 2**power
