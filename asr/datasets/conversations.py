"""Turns gathered into one entry for each recording and channel, and cut apart again."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from string import ascii_uppercase

from asr.datasets.entries import Entry, Turn
from asr.text.scripts import join_texts

_IGNORED = re.compile("ignore_?time_?segment_?in_?scoring", re.IGNORECASE)
_SIDES = {"l": "A", "left": "A", "r": "B", "right": "B"}
# Timed words become phrases for training, which end at a pause or at a length. In seconds:
_PAUSE, _LONGEST_PHRASE = 0.5, 20.0


def is_ignored(text: str) -> bool:
    """Whether this is sclite's mark of a stretch that isn't scored."""
    return _IGNORED.match(text) is not None


def channel_letters(labels: Iterable[str | None], first: int = 1) -> dict[str | None, str | None]:
    """A, B and so on for labels such as 1 and 2, a and b, or left and right. Others are kept.

    Numbers count from `first`, or from 0 if one of them is 0.
    """
    labels = set(labels)
    first = 0 if "0" in labels else first

    def letter(label: str) -> str:
        if re.fullmatch("[0-9]{1,2}", label) and int(label) - first in range(26):
            return ascii_uppercase[int(label) - first]
        return _SIDES.get(label.lower(), label.upper() if len(label) == 1 else label)

    return {label: letter(label) if label else None for label in labels}


def channel_index(letter: str | None) -> int | None:
    """0 for A. None for a label that doesn't say which channel it is."""
    return ascii_uppercase.index(letter) if letter in set(ascii_uppercase) else None


def with_turns(entry: Entry, turns: Iterable[Turn]) -> Entry:
    """The entry with these turns as its text. Marks of ignored stretches are set apart."""
    spoken: list[Turn] = []
    ignored: list[Turn] = []
    for turn in sorted(turns, key=lambda turn: turn.start or 0.0):
        (ignored if is_ignored(turn.text) else spoken).append(turn)
    speakers = {turn.speaker for turn in spoken if turn.text}
    return replace(
        entry,
        reference=join_texts([turn.text for turn in spoken]),
        speaker=speakers.pop() if len(speakers) == 1 else None,
        turns=tuple(spoken),
        ignored=_outside(ignored, spoken) if ignored else (),
    )


def _outside(ignored: list[Turn], spoken: list[Turn]) -> tuple[Turn, ...]:
    """The ignored stretches, less any time that also has words to be scored."""
    busy = [span_of(group) for group in overlap_groups([turn for turn in spoken if turn.text])]
    ends = [end for _, end in busy]
    pieces = []
    for group in overlap_groups(ignored):
        start, end = span_of(group)
        index = bisect_right(ends, start)
        while start < end:
            stop, resume = busy[index] if index < len(busy) else (end, end)
            if start < stop:
                pieces.append(replace(group[0], start=start, end=min(stop, end)))
            start, index = max(start, resume), index + 1
    return tuple(pieces)


def by_channel(entry: Entry, turns: Sequence[Turn]) -> list[Entry]:
    """One entry for each channel of the recording that `entry` names."""
    channels: dict[str | None, list[Turn]] = defaultdict(list)
    for turn in turns:
        channels[turn.channel].append(turn)
    name = entry.recording or entry.id
    if len(channels) > 1 and None not in channels:
        return [
            with_turns(replace(entry, id=f"{name}/{label}", recording=name, channel=label), own)
            for label, own in sorted(channels.items())
        ]
    channel = next(iter(channels)) if len(channels) == 1 else None
    # STM needs a channel on each line, so several speakers on the first alone are a mix.
    if channel == "A" and len({turn.speaker for turn in turns if turn.text}) > 1:
        channel = None
    return [with_turns(replace(entry, id=name, recording=name, channel=channel), turns)]


def turns_of(entry: Entry) -> tuple[Turn, ...]:
    """An entry's turns and ignored stretches. A row of a manifest is one turn."""
    if entry.turns or entry.ignored:
        return entry.turns + entry.ignored
    return (Turn(entry.reference, entry.start, entry.end, entry.speaker, entry.channel),)


def join(entries: Sequence[Entry], *, mix: bool = False) -> list[Entry]:
    """The segments or channels of one recording as one entry a channel, or with `mix` as one."""
    name = entries[0].recording or entries[0].id
    whole = replace(entries[0], id=name, start=0.0, end=None, channel=None, further_references=())
    turns = [turn for entry in entries for turn in turns_of(entry)]
    if mix:
        return [with_turns(whole, turns)]
    letters = channel_letters(turn.channel for turn in turns)
    return by_channel(whole, [replace(turn, channel=letters[turn.channel]) for turn in turns])


def overlap_groups(turns: Sequence[Turn]) -> list[list[Turn]]:
    """Turns in order of their start, grouped so that none overlaps a turn of another group."""
    groups: list[list[Turn]] = []
    reached = 0.0
    for turn in turns:
        start, end = turn.span
        if groups and start < reached:
            groups[-1].append(turn)
        else:
            groups.append([turn])
        reached = max(reached, end)
    return groups


def span_of(turns: Sequence[Turn]) -> tuple[float, float]:
    return turns[0].span[0], max(turn.span[1] for turn in turns)


def part_of(entry: Entry, turns: Sequence[Turn], start: float, end: float | None) -> Entry:
    part = replace(entry, id=f"{entry.id}@{start:.10g}", start=start, end=end, named_by_file=False)
    return with_turns(part, turns)


def scored_parts(entry: Entry) -> list[Entry]:
    """The parts of a conversation between its ignored stretches, where they have any turn."""
    if not entry.ignored:
        return [] if is_ignored(entry.reference) else [entry]
    starts = [0.0, *(each.span[1] for each in entry.ignored)]
    ends = [*(each.start for each in entry.ignored), None]
    parts = defaultdict(list)
    for turn in entry.turns:
        parts[bisect_right(starts, turn.span[0]) - 1].append(turn)
    return [
        part_of(entry, turns, starts[index], ends[index])
        for index, turns in parts.items()
        if starts[index] != ends[index]
    ]


def phrases(entry: Entry) -> list[Entry]:
    """A timed conversation as short utterances to train on. Turns that overlap stay together."""
    if not entry.turns or any(turn.end is None for turn in entry.turns):
        return scored_parts(entry)
    found: list[list[Turn]] = []
    for part in scored_parts(entry):
        last: list[Turn] = []
        for group in overlap_groups([turn for turn in part.turns if turn.text]):
            if last and _goes_on(last, group):
                last += group
            else:
                found.append(last := group)
    spans = [(turns, *span_of(turns)) for turns in found]
    return [part_of(entry, turns, start, end) for turns, start, end in spans if start < end]


def _goes_on(phrase: list[Turn], group: list[Turn]) -> bool:
    """Whether the group is one more timed word of the phrase."""
    (start, end), (next_start, next_end) = span_of(phrase), span_of(group)
    return (
        all(" " not in turn.text and turn.speaker == phrase[0].speaker for turn in phrase + group)
        and next_start - end < _PAUSE
        and next_end - start <= _LONGEST_PHRASE
    )
