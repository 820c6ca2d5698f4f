"""One recording with its transcript, as `asr diagnose AUDIO --reference FILE` has them."""

from dataclasses import replace
from pathlib import Path

from asr.audio.reading import probe
from asr.audio.source import Source
from asr.datasets.conversations import channel_index, join, scored_parts
from asr.datasets.entries import Entry
from asr.datasets.test_sets import TestSet, utterance_of
from asr.datasets.transcripts import Transcripts
from asr.errors import AsrError


def entries_for(source: Source, transcripts: Transcripts) -> list[Entry]:
    """A file may have the text of several recordings. This one's is found by its name."""
    entries, name = transcripts.entries, Path(source.name).stem
    if len(transcripts.recordings) > 1:
        entries = [entry for entry in entries if (entry.recording or entry.id) == name]
        if not entries:
            raise AsrError(
                f"{transcripts.name} (read as {transcripts.format}) has no text for {name!r}"
            )
    return join([replace(entry, recording=name) for entry in entries])


def single_recording(source: Source, references: Transcripts, *, whole: bool = False) -> TestSet:
    """Channels are utterances of their own, and ignored stretches are cut out, unless `whole`."""
    entries = entries_for(source, references)
    if any(entry.channel for entry in entries) and (whole or probe(source)[1] == 1):
        entries = join(entries, mix=True)
    utterances = []
    for entry in entries if whole else [part for each in entries for part in scored_parts(each)]:
        own = source
        if entry.start or entry.end:
            own = replace(own, start=entry.start, end=entry.end)
        if source.channel is None:
            own = replace(own, channel=channel_index(entry.channel))
        utterances.append(utterance_of(entry, own))
    if not utterances:
        raise AsrError(f"{references.name}: all of it is marked as ignored")
    return TestSet(Path(source.name), "one recording", tuple(utterances), len(utterances))
