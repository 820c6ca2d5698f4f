"""The exact alignment of a hypothesis with a reference that has alternatives or readings."""

from collections import defaultdict
from collections.abc import Iterator

from asr.errors import AsrError
from asr.text.markup import Lattice

# A kind; then the start and end of the reference's words, and of the hypothesis's. The kinds are
# "replace", "delete", "insert", "equal", and "same" for a reading or an omitted optional word.
Step = tuple[str, int, int, int, int]
Box = tuple[int, int, int, int]  # the same four positions
RIGHT = ("equal", "same")

_LARGEST_SEARCH = 4_000_000  # pairs of words; only one very long alternative can come near it

# sclite's weights. They alone decide for a reference in its notation, so that its counts are ours.
# For any other, each error costs `_ERROR` more, so that the fewest errors win.
_SUBSTITUTION = 4000
_GAP = 3000  # a deletion or an insertion
_OMISSION = 2000  # of an optional word
_ERROR = 10**9
_DETOUR = 1  # another reading, or the empty alternative


def search(reference: Lattice, hypothesis: list[str], box: Box, matches: list[Box]) -> list[Step]:
    """The best steps through a box. Equal words at its start and end need no search."""
    words = reference.words
    top, bottom, left, right = box
    rows = min([bottom, *(each[0] for each in matches)]), max([top, *(each[1] for each in matches)])
    columns = min([right, *(m[2] for m in matches)]), max([left, *(m[3] for m in matches)])
    while top < rows[0] and left < columns[0] and words[top] == hypothesis[left]:
        top, left = top + 1, left + 1
    while (
        bottom > max(top, rows[1])
        and right > max(left, columns[1])
        and words[bottom - 1] == hypothesis[right - 1]
    ):
        bottom, right = bottom - 1, right - 1
    if (bottom - top) * (right - left) > _LARGEST_SEARCH:
        raise AsrError("a reference has an alternative that is too long; the limit is 1,000 words")
    steps = [
        ("equal", box[0], top, box[2], left),
        *_Table(reference, hypothesis, (top, bottom, left, right), matches).best_steps(),
        ("equal", bottom, box[1], right, box[3]),
    ]
    return [step for step in steps if step[1] < step[2] or step[3] < step[4]]


class _Table:
    """The usual table of edit distances, with a row for each node of the reference's lattice."""

    def __init__(
        self, reference: Lattice, hypothesis: list[str], box: Box, matches: list[Box]
    ) -> None:
        self._reference = reference
        error = 0 if reference.sclite_weights else _ERROR
        self._gap, self._substitution = _GAP + error, _SUBSTITUTION + error
        self._top, self._bottom, self._left, right = box
        self._written = hypothesis[self._left : right]
        # By the node at which it ends: a match's first node, and its columns within the box.
        self._matches: dict[int, list[tuple[int, int, int]]] = defaultdict(list)
        for start, end, first, last in matches:
            self._matches[end].append((start, first - self._left, last - self._left))
        self._costs = {self._top: [self._gap * column for column in range(len(self._written) + 1)]}
        for node in range(self._top + 1, self._bottom + 1):
            self._costs[node] = self._row(node)

    def _row(self, node: int) -> list[int]:
        if node in self._reference.sources:
            rows = [
                [cost + extra for cost in self._costs[source]]
                for source, extra in self._sources(node)
            ]
            return list(map(min, zip(*rows, strict=True)))
        above, skip = self._costs[node - 1], self._skip_cost(node - 1)
        row = [cost + skip for cost in above]
        for start, first, last in self._matches.get(node, ()):
            row[last] = min(row[last], self._costs[start][first] + _DETOUR)
        cost = row[0]
        for column, same in enumerate(self._equals(node - 1), 1):
            cost += self._gap
            diagonal = above[column - 1] if same else above[column - 1] + self._substitution
            if diagonal < cost:
                cost = diagonal
            if row[column] < cost:
                cost = row[column]
            row[column] = cost
        return row

    def _sources(self, node: int) -> list[tuple[int, int]]:
        """The nodes before a symbol, each with the cost of coming from there."""
        cost = _DETOUR if node in self._reference.empty else 0
        return [(source, cost) for source in self._reference.sources[node]]

    def _skip_cost(self, index: int) -> int:
        return _OMISSION if index in self._reference.optional else self._gap

    def _equals(self, index: int) -> list[bool]:
        word = self._reference.words[index]
        if word.endswith("-") and index in self._reference.optional:  # a fragment
            return [written.startswith(word[:-1]) for written in self._written]
        return [written == word for written in self._written]

    def best_steps(self) -> list[Step]:
        steps = []
        node, column = self._bottom, len(self._written)
        while node > self._top or column:
            cost = self._costs[node][column]
            kind, source, first, _ = next(
                move
                for move in self._moves(node, column)
                if self._costs[move[1]][move[2]] + move[3] == cost
            )
            if kind:
                steps.append((kind, source, node, self._left + first, self._left + column))
            node, column = source, first
        return steps[::-1]

    def _moves(self, node: int, column: int) -> Iterator[tuple[str, int, int, int]]:
        """The ways into a cell, as (kind, node, column, cost), in the order that breaks ties."""
        if node > self._top and node in self._reference.sources:
            yield from (("", source, column, cost) for source, cost in self._sources(node))
        if node > self._top and column:
            same = self._equals(node - 1)[column - 1]
            yield (
                "equal" if same else "replace",
                node - 1,
                column - 1,
                0 if same else self._substitution,
            )
        for start, first, last in self._matches.get(node, ()):
            if last == column:
                yield "same", start, first, _DETOUR
        if column:
            yield "insert", node, column - 1, self._gap
        skip = self._skip_cost(node - 1)
        yield "same" if skip == _OMISSION else "delete", node - 1, column, skip
