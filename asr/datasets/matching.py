"""Pairs each reference with a system's text: by id, or by recording and channel."""

from array import array
from bisect import bisect_right
from collections import defaultdict
from dataclasses import dataclass, field, replace

from asr.datasets.conversations import (
    channel_index,
    is_ignored,
    join,
    overlap_groups,
    part_of,
    scored_parts,
    span_of,
    with_turns,
)
from asr.datasets.entries import Entry, Turn
from asr.datasets.transcripts import Transcripts
from asr.errors import AsrError

Pair = tuple[Entry, Entry | None]  # a reference, and its hypothesis if there is one


@dataclass
class Matching:
    pairs: list[Pair] = field(default_factory=list)
    unmatched: list[str] = field(default_factory=list)  # ids that the references lack


def is_scored_by_segment(references: Transcripts, others: Transcripts) -> bool:
    """STM against CTM follows sclite, which gives each word to a segment by its time."""
    return (references.format, others.format) == ("STM", "CTM")


def match(references: Transcripts, others: Transcripts, *, by_segment: bool = False) -> Matching:
    entries = references.entries
    if "lines" in (references.format, others.format) and len(entries) != len(others.entries):
        raise AsrError(
            f"{others.name} has {len(others.entries):,} lines, and {references.name} has "
            f"{len(entries):,}"
        )
    unused = {entry.id: entry for entry in _renamed(others, references)}
    recordings = defaultdict(list)
    for entry in unused.values():
        recordings[entry.recording or entry.id].append(entry)
    # Segments are joined only for a system that doesn't know their ids.
    by_id = any(entry.id in unused and not entry.turns for entry in entries if _is_part(entry))
    pairs: list[Pair] = []
    for name, own in _by_recording(entries, by_id).items():
        found = recordings.get(name, [])
        if len(own) == 1 and not (own[0].turns or own[0].ignored) and own[0].id in unused:
            pairs.append((own[0], unused.pop(own[0].id)))
        elif by_id or (len(own) == 1 and not found and not own[0].turns):
            pairs += [(entry, None) for entry in own]
        else:
            pairs += _match_recording(own, found, unused)
    if others.entries and len(unused) == len(others.entries):
        raise AsrError(
            f"no id is in both {references.name} (read as {references.format}, such as "
            f"{entries[0].id!r}) and {others.name} (read as {others.format}, such as "
            f"{others.entries[0].id!r})"
        )
    if by_segment:
        pairs = [segment for pair in pairs for segment in _by_segment(*pair)]
    return Matching([pair for pair in pairs if not is_ignored(pair[0].reference)], list(unused))


def _is_part(entry: Entry) -> bool:
    return entry.recording not in (None, entry.id)


def _by_recording(entries: list[Entry], by_id: bool) -> dict[str, list[Entry]]:
    groups = defaultdict(list)
    for entry in entries:
        groups[entry.id if by_id else entry.recording or entry.id].append(entry)
    return groups


def _renamed(others: Transcripts, references: Transcripts) -> list[Entry]:
    """A system's entries under the references' names for their recordings, where these differ."""
    names, theirs = references.recordings, others.recordings
    if not names.isdisjoint(theirs):
        return others.entries
    if len(names) == len(theirs) == 1 and any(
        side.entries[0].named_by_file for side in (references, others)
    ):
        return [replace(entry, recording=min(names)) for entry in others.entries]
    # The same files in other folders, as in test/call.txt and call.txt.
    stems = [{name.rpartition("/")[2]: name for name in side} for side in (names, theirs)]
    if (len(stems[0]), len(stems[1])) != (len(names), len(theirs)):
        return others.entries
    renamed = {name: stems[0].get(stem, name) for stem, name in stems[1].items()}
    return [replace(each, recording=renamed[each.recording or each.id]) for each in others.entries]


def _match_recording(own: list[Entry], found: list[Entry], unused: dict[str, Entry]) -> list[Pair]:
    """Match the entries of one recording, and take those that are used out of `unused`."""
    channels = own if all(entry.turns or entry.ignored for entry in own) else _joined(own)
    parts = [part for entry in channels for part in scored_parts(entry)]
    if not found or found[0].turns == ():
        # As `asr evaluate` names them, or as files of one channel each are named.
        names = [next((key for key in _names(part) if key in unused), "") for part in parts]
        if any(names):
            return [(part, unused.pop(key, None)) for part, key in zip(parts, names, strict=True)]
    if not found:
        return [(entry, None) for entry in channels]
    heard = found if all(entry.turns for entry in found) else _joined(found)
    by_channel = {entry.channel: entry for entry in heard if entry.channel}
    for entry in found:
        unused.pop(entry.id, None)
    if any(entry.channel in by_channel for entry in channels):
        pairs = [(entry, by_channel.pop(entry.channel or "", None)) for entry in channels]
        unused.update({entry.id: entry for entry in by_channel.values()})
        return pairs
    return [(_mixed(channels), _mixed(heard))]


def _names(entry: Entry) -> list[str]:
    if (index := channel_index(entry.channel)) is None or entry.start or entry.end:
        return [entry.id]
    labels = entry.channel, (entry.channel or "").lower(), index + 1
    return [entry.id, *(f"{entry.recording}{mark}{label}" for mark in "/-_." for label in labels)]


def _joined(entries: list[Entry]) -> list[Entry]:
    return entries if len(entries) == 1 and not _is_part(entries[0]) else join(entries)


def _mixed(channels: list[Entry]) -> Entry:
    return channels[0] if len(channels) == 1 else join(channels, mix=True)[0]


def _by_segment(reference: Entry, hypothesis: Entry | None) -> list[Pair]:
    """A word goes to the first segment that ends after the word's middle, or else to the last.

    Segments that overlap are scored together.
    """
    groups = overlap_groups(sorted(reference.turns + reference.ignored, key=lambda each: each.span))
    if not groups:
        return []
    # In single precision, as sclite has them: it decides for a word whose middle is on an end.
    ends = array("f", [span_of(group)[1] for group in groups])
    words: list[list[Turn]] = [[] for _ in groups]
    last = len(groups) - 1
    for word in hypothesis.turns if hypothesis else ():
        start, end = word.span
        words[bisect_right(ends, (start + end) / 2, hi=last)].append(word)
    pairs: list[Pair] = []
    for number, (group, own) in enumerate(zip(groups, words, strict=True)):
        if not all(is_ignored(turn.text) for turn in group):
            part = part_of(reference, group, *span_of(group))
            if number and groups[number - 1][0].start == group[0].start:  # one has no length
                part = replace(part, id=f"{part.id}#{number}")
            pairs.append((part, hypothesis and with_turns(hypothesis, own)))
    return pairs
