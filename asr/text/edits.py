"""The fewest edits between a reference and a hypothesis. Every count of words comes from here.

Plain words are aligned by rapidfuzz, as jiwer aligns them. Only where the reference has
alternatives or needs sclite's weights, or a word's other reading is in the other text, does a
slower search run.
"""

from collections.abc import Iterator
from itertools import pairwise

from rapidfuzz.distance import Levenshtein

from asr.errors import AsrError
from asr.text.edit_table import Box, Step, search
from asr.text.markup import Lattice
from asr.text.words import Normalizer, any_in_digits, in_digits

LONGEST = 1_000_000  # words in one text
# The slower search takes time in the square of the length. So a text with more words than this is
# searched in parts, which end in the middle of the longest runs of right words.
_PART = 100


def edit_steps(reference: Lattice, hypothesis: list[str], normalizer: Normalizer) -> list[Step]:
    """The steps use every word of the hypothesis, and those of the best alternatives."""
    words = reference.words
    if (length := max(len(words), len(hypothesis))) > LONGEST:
        raise AsrError(f"a text has {length:,} words, and the limit is {LONGEST:,}; split it")
    parts: list[tuple[Box, list[Step] | None]]  # each with the steps of its plain words
    if reference.sources:
        parts = [(box, None) for box in _parts_of_lattice(reference, hypothesis)]
    elif length <= _PART:
        parts = [((0, len(words), 0, len(hypothesis)), _plain_steps(words, hypothesis))]
    else:
        runs = _parts(_plain_steps(words, hypothesis))
        parts = [((run[0][1], run[-1][2], run[0][3], run[-1][4]), run) for run in runs]
    steps: list[Step] = []
    for box, plain in parts:
        errors = None if plain is None else _count_errors(plain)
        matches = [] if errors == 0 else _matching_readings(words, hypothesis, box, normalizer)
        # One error costs less than any two under sclite's weights too.
        if plain is None or matches or (reference.sclite_weights and errors not in (0, 1)):
            steps += search(reference, hypothesis, box, matches)
        else:
            steps += plain
    return steps


def _count_errors(steps: list[Step]) -> int:
    return sum(max(step[2] - step[1], step[4] - step[3]) for step in steps if step[0] != "equal")


def _plain_steps(reference: list[str], hypothesis: list[str]) -> list[Step]:
    # With a hint, rapidfuzz looks near the diagonal first.
    hint = len(reference) // 16 if len(reference) > 10_000 else None
    return Levenshtein.opcodes(reference, hypothesis, score_hint=hint).as_list()  # type: ignore[return-value]


def _parts(steps: list[Step]) -> Iterator[list[Step]]:
    """Runs of steps, of at most about `_PART` words, that end where the alignment is surest."""
    run: list[Step] = []
    size, best = 0, (0, 0, 0)  # the best cut: its right words, and the steps and words before it
    for step, sureness in _halved(steps):
        run.append(step)
        size += max(step[2] - step[1], step[4] - step[3])
        if size >= _PART // 3:
            best = max(best, (sureness, len(run), size))
        if size >= _PART:
            yield run[: best[1]]
            run, size, best = run[best[1] :], size - best[2], (0, 0, 0)
    if run:
        yield run


def _halved(steps: list[Step]) -> Iterator[tuple[Step, int]]:
    """Shorter steps, each with the number of right words that lie on both sides of its end."""
    for kind, row, last_row, column, last_column in steps:
        size = max(last_row - row, last_column - column)
        cuts = sorted({*range(0, size, _PART // 4), size // 2, size})
        for start, end in pairwise(cuts):
            rows = min(row + start, last_row), min(row + end, last_row)
            columns = min(column + start, last_column), min(column + end, last_column)
            yield (kind, *rows, *columns), min(end, size - end) if kind == "equal" else 0


def _parts_of_lattice(reference: Lattice, hypothesis: list[str]) -> list[Box]:
    """The first alternatives show where to cut, but no cut falls inside braces."""
    path, cuts = reference.first_path, [(0, 0)]
    if max(len(path), len(hypothesis)) > _PART:
        first = [reference.words[index] for index, _ in path]
        for run in list(_parts(_plain_steps(first, hypothesis)))[1:]:
            _, row, _, column, _ = run[0]
            if row < len(path) and (node := path[row][1]) is not None:
                cuts.append((node, column))
    cuts.append((len(reference.words), len(hypothesis)))
    return [(start[0], end[0], start[1], end[1]) for start, end in pairwise(cuts)]


def _matching_readings(
    reference: list[str], hypothesis: list[str], box: Box, normalizer: Normalizer
) -> list[Box]:
    """Each place in the box where a reading of one text equals words of the other."""
    row, last_row, column, last_column = box
    said, written = reference[row:last_row], hypothesis[column:last_column]
    found = [
        (first + a, first + b, c, d)
        for first, piece in _between_symbols(said)
        for a, b, c, d in _find_readings(piece, written, normalizer)
    ]
    found += [(c, d, a, b) for a, b, c, d in _find_readings(written, said, normalizer)]
    return [(row + a, row + b, column + c, column + d) for a, b, c, d in found]


def _between_symbols(words: list[str]) -> list[tuple[int, list[str]]]:
    """The runs of real words in a part of a lattice, each with the index of its first."""
    if "" not in words:
        return [(0, words)]
    symbols = [-1, *(index for index, word in enumerate(words) if not word), len(words)]
    return [(before + 1, words[before + 1 : after]) for before, after in pairwise(symbols)]


def _find_readings(own: list[str], other: list[str], normalizer: Normalizer) -> list[Box]:
    found = []
    for start, end, words, needs_digits in normalizer.readings(own, any_in_digits(other)):
        if words and words[0] in other:
            for first in (index for index, word in enumerate(other) if word == words[0]):
                there = tuple(other[first : first + len(words)])
                if there == words and (not needs_digits or all(map(in_digits, there))):
                    found.append((start, end, first, first + len(words)))
    return found
