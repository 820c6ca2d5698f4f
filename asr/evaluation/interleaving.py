"""The order of simultaneous speakers' words that has the fewest edits against another text.

This is the alignment of NIST's asclite, with a beam. Each speaker is a lane whose pieces stay in
order. A state says how many pieces of each lane have been used, and has a row of the usual table
of edit distances.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

_BEAM = 96  # states kept for each number of pieces used
_MARGIN = 16  # edits by which a state that is kept may trail the best
_FAR = 1 << 14  # more edits than any kept state has above the best; twice it is too many for int16

State = tuple[int, ...]


@dataclass(frozen=True, slots=True)
class Piece:
    """Words that stay together: one written word, a number, or a set of alternatives."""

    text: str
    readings: tuple[tuple[int, ...], ...] | None  # normalized words, as numbers; None takes any
    lane: int
    needs: State = ()  # how many pieces of each lane must come before this one


@dataclass(frozen=True, slots=True)
class _Layer:
    first: int  # the column where its rows start
    floor: int  # edits that have been taken off all its rows
    rows: dict[State, np.ndarray]


def interleave(
    pieces: Sequence[Piece], words: Sequence[int], bands: Sequence[tuple[int, int]]
) -> list[tuple[int, int, int]]:
    """For each piece in the best order: its index, and the range of `words` that it takes.

    Of equal orders, the one nearest to that of `pieces` wins. After n pieces, from `bands[n][0]`
    to `bands[n][1]` words may have been used.
    """
    lanes: list[list[int]] = [[] for _ in range(1 + max(piece.lane for piece in pieces))]
    for index, piece in enumerate(pieces):
        lanes[piece.lane].append(index)
    text = np.array(words, np.int32)
    start = np.arange(bands[0][1] + 1).clip(max=_FAR).astype(np.int16)
    layers = [_Layer(0, 0, {(0,) * len(lanes): start})]
    for _, last in bands[1:]:
        before = layers[-1]
        rows: dict[State, np.ndarray] = {}
        for state, row in before.rows.items():
            row = _widened(row, last + 1 - before.first)
            for lane, used in enumerate(state):
                if used < len(lanes[lane]) and _may_follow(pieces[lanes[lane][used]], state):
                    after = _advance(row, pieces[lanes[lane][used]], text[before.first : last])
                    key = _moved(state, lane, 1)
                    rows[key] = np.minimum(rows[key], after) if key in rows else after
        layers.append(_pruned(rows, before, bands[len(layers)][0]))
    return _trace(layers, pieces, lanes, text)


def _may_follow(piece: Piece, state: State) -> bool:
    return all(used >= needed for used, needed in zip(state, piece.needs, strict=False))


def _moved(state: State, lane: int, step: int) -> State:
    return (*state[:lane], state[lane] + step, *state[lane + 1 :])


def _widened(row: np.ndarray, width: int) -> np.ndarray:
    """Each further column is one more insertion."""
    more = np.arange(1, width - len(row) + 1, dtype=np.int32)
    return np.concatenate([row[:width], row[-1] + more])


def _advance(row: np.ndarray, piece: Piece, text: np.ndarray) -> np.ndarray:
    """The row after one more piece. `text[n]` is the word between columns n and n + 1."""
    if piece.readings is None:
        return np.minimum.accumulate(row)
    columns = np.arange(len(row), dtype=np.int32)
    best = None
    for reading in piece.readings:
        after = row
        for word in reading:
            paired = after[:-1] + (text != word)
            after = after + 1
            np.minimum(after[1:], paired, out=after[1:])
            after = np.minimum.accumulate(after - columns) + columns
        best = after if best is None else np.minimum(best, after)
    return row if best is None else best


def _pruned(rows: dict[State, np.ndarray], before: _Layer, first: int) -> _Layer:
    rows = {state: row[first - before.first :] for state, row in rows.items()}
    lows = {state: int(row.min()) for state, row in rows.items()}
    floor = min(lows.values())
    kept = sorted(rows, key=lows.__getitem__)[:_BEAM]
    return _Layer(
        first,
        before.floor + floor,
        {
            state: np.minimum(rows[state] - floor, _FAR).astype(np.int16)
            for state in kept
            if lows[state] <= floor + _MARGIN
        },
    )


def _trace(
    layers: list[_Layer], pieces: Sequence[Piece], lanes: list[list[int]], text: np.ndarray
) -> list[tuple[int, int, int]]:
    """Walk back from the end, each time by the step that gives the fewest edits."""
    state, column = tuple(map(len, lanes)), len(text)
    steps = []
    for layer in reversed(layers[:-1]):
        options = []
        for lane, used in enumerate(state):
            row = layer.rows.get(earlier := _moved(state, lane, -1))
            if row is None or not _may_follow(piece := pieces[lanes[lane][used - 1]], earlier):
                continue
            # From the end backwards, the piece's own edits against each ending of the text.
            tail = text[layer.first : column][::-1]
            own = _advance(np.arange(len(tail) + 1, dtype=np.int32), _reversed(piece), tail)
            totals = own + _widened(row, len(tail) + 1)[::-1]
            taken = int(totals.argmin())
            options.append((totals[taken], -lanes[lane][used - 1], taken, earlier))
        _, negated, taken, state = min(options)
        steps.append((-negated, column - taken, column))
        column -= taken
    return steps[::-1]


def _reversed(piece: Piece) -> Piece:
    readings = piece.readings and tuple(reading[::-1] for reading in piece.readings)
    return Piece(piece.text, readings, piece.lane)
