"""Makes two texts of a conversation comparable, where it has overlaps or ignored stretches.

Words that were spoken at the same time have no right order, so they are put in the order that
best matches the other text. The two texts are then scored like any others.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise

from rapidfuzz.distance import Levenshtein

from asr.datasets.conversations import is_ignored, overlap_groups
from asr.datasets.entries import Reference, Turn
from asr.errors import AsrError
from asr.evaluation.interleaving import Piece, interleave
from asr.text.characters import WRITTEN_WORD
from asr.text.markup import Lattice, mark_sclite, read_reference
from asr.text.scripts import join_texts
from asr.text.words import Normalizer

MAX_SIMULTANEOUS = 20  # turns
_ANCHOR = 3  # right words on each side of a point where the work can be divided
_REACH, _LONGEST_REACH = 20, 400  # words by which another order may move the alignment
_MOST_READINGS = 32  # of one set of alternatives, in choosing the order
_LONGEST_GROUP = 12  # written words that the normalizer may join into one

_Unit = tuple[str, tuple[tuple[int, ...], ...] | None]  # a piece's text and readings


def arrange(
    reference: Reference, hypothesis: str, turns: Sequence[Turn], normalizer: Normalizer
) -> tuple[str, str]:
    """The reference and the hypothesis to score. `turns` are the hypothesis's, if it has any."""
    said, unplaced = reference.reference, reference.ignored
    if reference.ignored and turns and all(turn.end is not None for turn in turns):
        turns, unplaced = without_ignored(turns, reference.ignored)
        hypothesis = join_texts([turn.text for turn in turns])
    if unplaced or _has_overlap(reference.turns):
        own = sorted([*reference.turns, *unplaced], key=lambda turn: turn.span[0])
        said, hypothesis = _Arranger(normalizer, reference.id).run(own, hypothesis)
    # One stream of words is already in the order that the system chose.
    if not unplaced and len({(turn.channel, turn.speaker or "") for turn in turns}) > 1:
        turns = [replace(turn, speaker=turn.speaker or "") for turn in turns]
        if _has_overlap(turns):
            hypothesis, _ = _Arranger(normalizer, reference.id).run(turns, said)
    return said, hypothesis


def _has_overlap(turns: Sequence[Turn]) -> bool:
    return any(map(_is_open, overlap_groups([turn for turn in turns if turn.text])))


def _is_open(group: Sequence[Turn]) -> bool:
    """Whether there is a choice to make in turns that overlap."""
    voices = {(turn.channel, turn.speaker) for turn in group}
    is_several = len(voices) > 1 or (len(group) > 1 and group[0].speaker is None)
    return is_several or any(is_ignored(turn.text) for turn in group)


def without_ignored(
    turns: Sequence[Turn], ignored: Sequence[Turn]
) -> tuple[list[Turn], tuple[Turn, ...]]:
    """The turns less their ignored words, and the stretches whose words can't be told by time."""
    ends = [stretch.span[1] for stretch in ignored]
    kept, unplaced = [], set()
    for turn in turns:
        texts = []
        for word in turn.words or [turn]:
            start, end = word.span
            if " " not in word.text:
                start = end = (start + end) / 2
            index = bisect_right(ends, start)
            if index < len(ends) and ignored[index].span[0] <= start and end <= ends[index]:
                continue
            texts.append(word.text)
            while index < len(ends) and ignored[index].span[0] < end:
                unplaced.add(index)
                index += 1
        if len(texts) == len(turn.words or [turn]):
            kept.append(turn)
        elif texts:
            kept.append(replace(turn, text=join_texts(texts)))
    return kept, tuple(ignored[index] for index in sorted(unplaced))


class _Arranger:
    def __init__(self, normalizer: Normalizer, name: str) -> None:
        self._normalizer, self._name = normalizer, name
        self._numbers: dict[str, int] = {}

    def run(self, turns: Sequence[Turn], other: str) -> tuple[str, str]:
        """The turns' text in its best order, and `other` less what ignored stretches take."""
        theirs = self._units(other, self._has_notation(other))
        owners = [n for n, (_, readings) in enumerate(theirs) for _ in _first(readings)]
        words = [word for _, readings in theirs for word in _first(readings)]
        has_notation = self._has_notation(" ".join(turn.text for turn in turns))
        groups = [
            [(turn, self._turn_units(turn, has_notation)) for turn in group]
            for group in overlap_groups([turn for turn in turns if turn.text])
        ]
        texts: list[str] = []
        dropped: set[int] = set()
        for run, start, centres in _runs(groups, words):
            if not any(_is_open([turn for turn, _ in group]) for group in run):
                texts += [turn.text for group in run for turn, _ in group]
                continue
            pieces = self._pieces([each for group in run for each in group])
            own = words[start : start + centres[-1]]
            for index, first, last in interleave(pieces, own, _bands(run, centres)):
                if pieces[index].readings is None:
                    dropped.update(owners[start + first : start + last])
                else:
                    texts.append(pieces[index].text)
        if dropped:
            other = join_texts([text for n, (text, _) in enumerate(theirs) if n not in dropped])
        return join_texts(texts), other

    def _has_notation(self, text: str) -> bool:
        return bool(read_reference(text, Normalizer()).sources)

    def _turn_units(self, turn: Turn, has_notation: bool) -> list[_Unit]:
        return [("", None)] if is_ignored(turn.text) else self._units(turn.text, has_notation)

    def _units(self, text: str, has_notation: bool) -> list[_Unit]:
        """The smallest groups of written words that normalize alone as they do together."""

        def read(start: int, end: int) -> Lattice:
            written = text[start:end]
            written = mark_sclite(written) if has_notation else written
            return read_reference(written, self._normalizer)

        groups: list[tuple[int, int, int, Lattice]] = []  # start, end, written words, and words
        for start, end in _written_spans(text):
            lattice, size = read(start, end), 1
            if groups and groups[-1][2] < _LONGEST_GROUP:
                first, _, before, earlier = groups[-1]
                if not (lattice.sources or earlier.sources):
                    both = read(first, end)
                    if not lattice.words or both.words != earlier.words + lattice.words:
                        start, lattice, size = first, both, before + 1
                        groups.pop()
            groups.append((start, end, size, lattice))
        return [(text[start:end], self._readings(lattice)) for start, end, _, lattice in groups]

    def _readings(self, lattice: Lattice) -> tuple[tuple[int, ...], ...]:
        """The paths through a lattice, with a number for each word."""
        paths: list[list[tuple[int, ...]]] = [[()]]  # those that reach each node
        for index, word in enumerate(lattice.words):
            if sources := lattice.sources.get(index + 1):
                reached = [path for source in sources for path in paths[source]]
            else:
                number = self._numbers.setdefault(word, len(self._numbers))
                reached = [(*path, number) for path in paths[index]]
                reached += paths[index] if index in lattice.optional else []
            paths.append(reached[:_MOST_READINGS])
        return tuple(paths[-1])

    def _pieces(self, turns: list[tuple[Turn, list[_Unit]]]) -> list[Piece]:
        """A turn waits for all that ended before it, and for its own speaker's earlier turns."""
        ends: list[list[float]] = []  # for each lane, when each of its turns ends
        counts: list[list[int]] = []  # and how many pieces the lane has before each, and in all
        last: dict[tuple[str | None, str], tuple[int, int]] = {}  # a speaker's lane, and its count
        pieces = []
        for turn, units in turns:
            start, end = turn.span
            lane = next((n for n, own in enumerate(ends) if own[-1] <= start), len(ends))
            if lane == MAX_SIMULTANEOUS:
                raise AsrError(
                    f"{self._name}: more than {MAX_SIMULTANEOUS} turns overlap at {start:g} s; "
                    "check their times"
                )
            if lane == len(ends):
                ends.append([])
                counts.append([0])
            needs = [counts[n][bisect_right(own, start)] for n, own in enumerate(ends)]
            if turn.speaker is not None:
                other, count = last.get((turn.channel, turn.speaker), (0, 0))
                needs[other] = max(needs[other], count)
                last[turn.channel, turn.speaker] = lane, counts[lane][-1] + len(units)
            ends[lane].append(end)
            counts[lane].append(counts[lane][-1] + len(units))
            pieces += [
                Piece(*unit, lane, () if n else tuple(needs)) for n, unit in enumerate(units)
            ]
        return pieces


_Group = list[tuple[Turn, list[_Unit]]]


def _first(readings: tuple[tuple[int, ...], ...] | None) -> tuple[int, ...]:
    return readings[0] if readings else ()


def _written_spans(text: str) -> Iterator[tuple[int, int]]:
    """Each written word, or all that a pair of brackets holds, such as `[people laugh]`."""
    spans = [word.span() for word in WRITTEN_WORD.finditer(text)]
    starts = [start for start, _ in spans]
    reach = list(range(len(spans)))  # the last word that must stay with each
    opened = []
    for bracket in re.finditer(r"[\[({<\])}>]", text):
        word = bisect_right(starts, bracket.start()) - 1
        if bracket[0] in "[({<":
            opened.append((bracket[0], word))
        elif opened and opened[-1][0] + bracket[0] in ("[]", "()", "{}", "<>"):
            reach[opened.pop()[1]] = word
    first = 0
    for index, furthest in enumerate(accumulate(reach, max)):
        if furthest == index:
            yield spans[first][0], spans[index][1]
            first = index + 1


def _runs(groups: list[_Group], words: list[int]) -> Iterator[tuple[list[_Group], int, list[int]]]:
    """Divide the work where the turns, in order of time, plainly match the words.

    Each run of groups comes with its first word, and with the number of its words that this
    first alignment has used after each of its pieces.
    """
    readings = [_first(each) for group in groups for _, units in group for _, each in units]
    own = [word for reading in readings for word in reading]
    columns = [len(words)] * (len(own) + 1)
    is_sure = [False] * (len(own) + 1)
    for kind, row, last_row, column, last_column in Levenshtein.opcodes(own, words).as_list():
        for index in range(row, last_row):
            columns[index] = min(column + index - row, last_column)
            is_sure[index] = kind == "equal" and row + _ANCHOR <= index <= last_row - _ANCHOR
    rows = [0, *accumulate(map(len, readings))]
    edges = [0, *accumulate(sum(len(units) for _, units in group) for group in groups)]
    is_free = [any(is_ignored(turn.text) for turn, _ in group) for group in groups]
    inner = [
        n
        for n in range(1, len(groups))
        if is_sure[rows[edges[n]]] and not (is_free[n - 1] or is_free[n])
    ]
    for first, last in pairwise([0, *inner, len(groups)]):
        used = [columns[row] for row in rows[edges[first] : edges[last] + 1]]
        start = used[0] if first else 0
        yield groups[first:last], start, [0, *(column - start for column in used[1:])]


def _bands(run: list[_Group], centres: list[int]) -> list[tuple[int, int]]:
    """The columns to search after each piece: near those of the first alignment."""
    longest = max((len(units) for group in run if len(group) > 1 for _, units in group), default=0)
    reach, last = min(_REACH + longest, _LONGEST_REACH), len(centres) - 1
    return [
        (
            max(centres[max(n - reach, 0)] - _REACH, 0),
            min(centres[min(n + reach, last)] + _REACH, centres[-1]),
        )
        for n in range(len(centres))
    ]
