"""A test set: references whose recordings have all been found."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from asr.audio import spoken_length
from asr.audio.source import Source
from asr.datasets.conversations import scored_parts
from asr.datasets.entries import Columns, Entry, Reference
from asr.datasets.formats import format_named
from asr.datasets.parquet import load_audio
from asr.datasets.reading import Reading
from asr.datasets.recordings import Recordings
from asr.datasets.sets import read_set
from asr.datasets.splits import Split
from asr.errors import AsrError, UsageError

_FILES_SHOWN = 10


@dataclass(frozen=True, kw_only=True)
class Utterance(Reference):
    source: Source
    duration: float | None = None  # seconds; None where the file's header doesn't say


@dataclass(frozen=True)
class TestSet:
    __test__ = False  # for pytest

    path: Path
    format: str
    utterances: tuple[Utterance, ...]
    total: int  # utterances before any limit
    manifests: tuple[Path, ...] = ()
    split: str | None = None  # the part that was read, where the set has parts
    notes: tuple[str, ...] = ()  # choices that were made in reading it
    files: tuple[Path, ...] = field(default=(), repr=False)  # every text and recording

    @property
    def hours(self) -> float:
        return sum(utterance.duration or 0.0 for utterance in self.utterances) / 3600

    def describe(self) -> str:
        """One line that says what was read."""
        count = len(self.utterances)
        amount = f"{count:,}" if count == self.total else f"the first {count:,} of {self.total:,}"
        noun = "utterance" if self.total == 1 else "utterances"
        where = self.manifests[0] if len(self.manifests) == 1 else self.path
        part = f" ({self.split})" if self.split else ""
        return f"{where}{part}: {self.format}, {amount} {noun}, {spoken_length(3600 * self.hours)}"

    def describe_files(self) -> list[str]:
        """A line for each manifest, where there are several; the first few if there are many."""
        lines = [f"  {path}" for path in self.manifests] if len(self.manifests) > 1 else []
        more = len(lines) - _FILES_SHOWN
        return [*lines[:_FILES_SHOWN], f"  and {more:,} more"] if more > 1 else lines


def read_test_set(
    path: str | Path,
    *,
    format: str | None = None,
    split: str | None = None,
    limit: int | None = None,
    task: str = "transcribe",
    audio_column: str | None = None,
    text_columns: Sequence[str] = (),
    id_column: str | None = None,
    speaker_column: str | None = None,
) -> TestSet:
    """Read a set's folder or manifest, or a folder of sets in one format.

    Of a corpus with parts, the test part is read unless `split` names another, or `all`. All of
    that part is checked, whatever the limit: one AsrError names the file and line of each missing
    recording, bad row and duplicate id. The task `translate` prefers columns of translations.
    """
    reading = Reading(Columns(audio_column, text_columns, id_column, speaker_column), role=task)
    return read_with_audio(Path(path), reading, format, Split(split), scored_parts, limit)


def as_test_set(
    test_set: TestSet | str | Path, task: str, format: str | None, split: str | None
) -> TestSet:
    """For the functions that take a set or its path."""
    if not isinstance(test_set, TestSet):
        return read_test_set(test_set, task=task, format=format, split=split)
    if format or split:
        raise UsageError("this set has been read already; give format and split to read_test_set")
    return test_set


def read_with_audio(
    path: Path,
    reading: Reading,
    format: str | None,
    split: Split,
    cut: Callable[[Entry], list[Entry]],
    limit: int | None = None,
) -> TestSet:
    """`cut` makes the utterances of an entry, which may be a whole conversation."""
    found = read_set(path, reading, format_named(format), split)
    recordings = Recordings(reading)
    entries = [part for entry in recordings.settle_channels(found.entries) for part in cut(entry)]
    stored = load_audio(first(entries, limit))
    audio: list[Path | bytes | None] = []
    for index, entry in enumerate(entries):
        recordings.check_cut(entry)
        if not entry.stored:
            audio.append(recordings.find(entry))
        elif limit is None or index < limit:
            audio.append(stored.get(entry.stored) or recordings.find(entry))
    reading.finish(entries)
    if not entries:
        raise AsrError(f"{path}: no utterances; it needs a manifest, or NAME.txt beside NAME.wav")
    utterances = tuple(
        utterance_of(entry, *recordings.source(entry, each))
        for entry, each in zip(first(entries, limit), filter(None, audio), strict=False)
    )
    files = [*reading.files, *(each for each in audio if isinstance(each, Path))]
    return TestSet(
        path=path,
        format=found.format,
        utterances=utterances,
        total=len(entries),
        manifests=found.manifests,
        split=found.part,
        notes=tuple(reading.notes),
        files=tuple(dict.fromkeys(files)),
    )


def utterance_of(reference: Reference, source: Source, duration: float | None = None) -> Utterance:
    said: dict[str, Any] = {each.name: getattr(reference, each.name) for each in fields(Reference)}
    return Utterance(**said, source=source, duration=duration)


def first[Item](items: list[Item], limit: int | None) -> list[Item]:
    if limit is not None and limit < 1:
        raise UsageError(f"the limit is 1 or more, not {limit}")
    return items[:limit]
