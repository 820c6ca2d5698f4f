"""What else the search considered for each word of its best hypothesis."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import product
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from asr.text.characters import bare
from asr.transcription.word_times import group_words

if TYPE_CHECKING:
    from asr.search import Step

_FAR_BEHIND = 7.0  # nats behind a step's best candidate; what is further back tells nothing
_FOLLOWED = 12  # tokens of a rival, from where it leaves the best hypothesis
_MOST_WORDS = 3  # in which a rival may differ before the two meet again
# Numbers of differing words on each side, in the order in which they are tried.
_MEETINGS = sorted(product(range(_MOST_WORDS + 1), repeat=2), key=lambda n: (max(n), -min(n)))[1:]


class Tree(NamedTuple):
    """One window's candidates, pruned ones too. Of one parent's, the best comes first."""

    parents: np.ndarray  # [candidates], the index of the one that each extends, or -1
    tokens: np.ndarray
    totals: np.ndarray  # sums of log-probabilities


class Rival(NamedTuple):
    words: range  # those of the best hypothesis that it has otherwise; empty if it only adds some
    text: str | None  # what it has in their place; None if it was dropped too soon to tell
    log_odds: float  # against the best hypothesis


class SearchRecord:
    """An observer of the search that keeps three numbers of each candidate."""

    def __init__(self, items: int) -> None:
        self._items = items
        self._steps: list[tuple[np.ndarray, ...]] = []
        self._live, self._count = np.full(items, -1), 0  # the candidate that each row holds

    def __call__(self, step: Step) -> None:
        own = step.candidates
        best = own.totals[np.searchsorted(own.items, own.items)]
        kept = step.live | (own.totals > best - _FAR_BEHIND)
        columns = own.items, self._live[own.rows[:, -1]], own.tokens[:, -1], own.totals
        self._steps.append(tuple(column[kept] for column in columns))
        self._live = self._count + np.flatnonzero(step.live[kept])
        self._count += int(kept.sum())

    def trees(self) -> list[Tree]:
        owners, parents, tokens, totals = map(np.concatenate, zip(*self._steps, strict=True))
        trees = []
        for own in (np.flatnonzero(owners == item) for item in range(self._items)):
            renumbered = np.where(parents[own] < 0, -1, np.searchsorted(own, parents[own]))
            trees.append(Tree(renumbered, tokens[own], totals[own]))
        return trees


def find_rivals(
    tree: Tree, best: Sequence[int], pieces_of: Callable[[Sequence[int]], list[str]]
) -> Iterator[Rival]:
    """Each branch off the `best` tokens, which end with the end token, as a change of words.

    A branch that only has other punctuation, capitals or tokens is none.
    """
    children: dict[int, list[int]] = defaultdict(list)
    for node, parent in enumerate(tree.parents.tolist()):
        children[parent].append(node)
    tokens, totals, end = tree.tokens.tolist(), tree.totals.tolist(), best[-1]
    path = [-1]
    for token in best[:-1]:
        path.append(next(node for node in children[path[-1]] if tokens[node] == token))
    pieces = pieces_of(best[:-1])
    groups = group_words(pieces)
    own = _words(pieces, groups, [totals[node] for node in path[1:]])
    owners = [number for number, group in enumerate(groups) for _ in group]

    for position, parent in enumerate(path):
        for node in children[parent]:
            is_far = totals[node] < totals[children[parent][0]] - _FAR_BEHIND
            if is_far or tokens[node] == best[position]:
                continue
            # The branch may go on with the word before it, so that word is compared too.
            first = owners[position - 1] if position else 0
            nodes = [*path[groups[first].start + 1 : position + 1], node]
            while children[nodes[-1]] and len(nodes) < position - groups[first].start + _FOLLOWED:
                nodes.append(children[nodes[-1]][0])
            written = [each for each in nodes if tokens[each] != end]
            texts = pieces_of([tokens[each] for each in written])
            other = _words(texts, group_words(texts), [totals[each] for each in written])
            level = path[min(groups[first].start + len(nodes), len(path) - 1)]
            behind = totals[nodes[-1]] - totals[level]
            yield from _changes(own, first, other, behind, ended=len(written) < len(nodes))


class _Word(NamedTuple):
    text: str
    bare: str
    total: float  # of the prefix up to its first token


def _words(pieces: Sequence[str], groups: Sequence[range], totals: Sequence[float]) -> list[_Word]:
    texts = ["".join(pieces[group.start : group.stop]) for group in groups if group]
    return [
        _Word(text, bare(text), totals[g.start]) for text, g in zip(texts, groups, strict=False)
    ]


def _changes(
    own: Sequence[_Word], first: int, other: Sequence[_Word], behind: float, ended: bool
) -> Iterator[Rival]:
    """The first difference between `own[first:]` and `other`, whose last word may be unfinished."""
    while other and first < len(own) and other[0].bare == own[first].bare:
        first, other = first + 1, other[1:]
    if not other and (not ended or first == len(own)):
        return
    is_unfinished = len(other) == 1 and not ended
    if is_unfinished and first < len(own) and own[first].bare.startswith(other[0].bare):
        return
    for skipped, added in _MEETINGS:
        stop = first + skipped
        if stop < len(own) and added < len(other) and own[stop].bare == other[added].bare:
            # Sums are compared where both have said as much.
            log_odds = other[added].total - own[stop].total
        elif ended and stop == len(own) and added == len(other):
            log_odds = behind
        else:
            continue
        yield Rival(range(first, stop), "".join(word.text for word in other[:added]), log_odds)
        return
    # It was dropped before the two met. One word is known to differ if the next began alike.
    goes_on = len(other) == 2 and first + 1 < len(own) and other[1].bare
    text = other[0].text if goes_on and own[first + 1].bare.startswith(other[1].bare) else None
    yield Rival(range(first, min(first + 1, len(own))), text, behind)
