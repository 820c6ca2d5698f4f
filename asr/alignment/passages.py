"""Finding the passages in which a given text and the recognized speech part ways.

The fewest edits are no guide to that: they match words such as "the" here and there in a passage
that was never said. So between the long runs of equal words, the two are aligned again with one
more move, a jump, which skips any number of words on both sides at a fixed cost.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Indel, Levenshtein
from rapidfuzz.process import cdist

_ANCHOR = 5  # equal words in a row, which don't occur by chance
_SLACK = 2  # words at each end of such a run, which may as well belong to a passage beside it
_MOST_CELLS = 5_000_000  # of one table; in a larger one, the middle is taken for part of a jump

# Scores. Whole numbers, so that the way back through the table can compare them exactly.
_EQUAL, _UNLIKE = 20, -6  # a pair of words lies between these, by the letters that they share
_UNPAIRED = -12
# For each end of a jump. It is cheaper between sentences: so four words make a passage, or two
# that are a whole sentence.
_JUMP_END, _AFTER_WRITTEN_SENTENCE, _AFTER_HEARD_SENTENCE = -22, 9, 3


class Key(NamedTuple):
    """A word, as it is compared."""

    text: str
    closes: bool  # a sentence


class Jump(NamedTuple):
    """Words of each side that have nothing to do with the other's. Either may be empty."""

    written: range
    heard: range


def find_jumps(written: Sequence[Key], heard: Sequence[Key]) -> list[Jump]:
    blocks = Levenshtein.opcodes([key.text for key in written], [key.text for key in heard])
    anchors = [each for each in blocks.as_matching_blocks() if each.size >= _ANCHOR]
    starts = [(0, 0), *((a + size - _SLACK, b + size - _SLACK) for a, b, size in anchors)]
    stops = [*((a + _SLACK, b + _SLACK) for a, b, _ in anchors), (len(written), len(heard))]
    written_costs = _end_costs(written, _AFTER_WRITTEN_SENTENCE) + _JUMP_END
    heard_costs = _end_costs(heard, _AFTER_HEARD_SENTENCE)
    jumps = []
    for (first_row, first_column), (last_row, last_column) in zip(starts, stops, strict=True):
        rows, columns = np.arange(first_row, last_row + 1), np.arange(first_column, last_column + 1)
        if len(rows) * len(columns) > _MOST_CELLS:
            rows, columns = _without_middle(rows), _without_middle(columns)
        likeness = cdist(
            [written[row].text for row in rows[:-1].tolist()],
            [heard[column].text for column in columns[:-1].tolist()],
            scorer=Indel.normalized_similarity,
        )
        pairs = (_UNLIKE + (_EQUAL - _UNLIKE) * likeness**3).round().astype(np.int32)
        for start, stop in _jumps(pairs, written_costs[rows], heard_costs[columns]):
            ends = (rows[start[0]], rows[stop[0]]), (columns[start[1]], columns[stop[1]])
            jumps.append(Jump(*(range(*each) for each in ends)))
    return sorted(jumps, key=lambda jump: (jump.written.start, jump.heard.start))


def _end_costs(keys: Sequence[Key], after_sentence: int) -> np.ndarray:
    """[words + 1], what is added for a jump's end before each word, and after the last."""
    between = np.array([True, *(key.closes for key in keys)])
    between[-1] = True
    return (after_sentence * between).astype(np.int32)


def _without_middle(places: np.ndarray) -> np.ndarray:
    half = int(_MOST_CELLS**0.5) // 2
    return places if len(places) <= 2 * half else np.concatenate([places[:half], places[-half:]])


def _jumps(
    pairs: np.ndarray, row_costs: np.ndarray, column_costs: np.ndarray
) -> Iterator[tuple[tuple[int, int], tuple[int, int]]]:
    """The cells from and to which the best alignment jumps. `pairs` is [rows, columns]."""
    ends = row_costs[:, None] + column_costs  # [rows + 1, columns + 1]
    best = np.empty_like(ends)
    unpaired = _UNPAIRED * np.arange(len(column_costs))
    # For each column, the best score with which a jump can have left at or before it.
    jumping = np.full(len(column_costs), np.iinfo(np.int32).min)
    for row in range(len(best)):
        scores = best[row - 1] + _UNPAIRED if row else unpaired.copy()
        if row:
            scores[1:] = np.maximum(scores[1:], best[row - 1, :-1] + pairs[row - 1])
        for _ in range(2):  # a jump and unpaired words can follow each other within a row
            jumping = np.maximum.accumulate(np.maximum(jumping, scores + ends[row]))
            scores = np.maximum(scores, jumping + ends[row])
            scores = np.maximum.accumulate(scores - unpaired) + unpaired
        best[row] = scores

    row, column = len(best) - 1, len(column_costs) - 1
    while row or column:
        here = best[row, column]
        if row and column and here == best[row - 1, column - 1] + pairs[row - 1, column - 1]:
            row, column = row - 1, column - 1
        elif row and here == best[row - 1, column] + _UNPAIRED:
            row -= 1
        elif column and here == best[row, column - 1] + _UNPAIRED:
            column -= 1
        else:
            leaving = best[: row + 1, : column + 1] + ends[: row + 1, : column + 1]
            start = divmod(int(leaving.argmax()), column + 1)
            yield start, (row, column)
            row, column = start
