"""What every reader of manifests and transcripts yields."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath

from asr.audio.folders import is_recording


@dataclass(frozen=True, slots=True)
class Turn:
    """A stretch of one speaker's speech: a segment, a subtitle, or one word of a CTM file."""

    text: str
    start: float | None = None  # seconds from the start of the recording
    end: float | None = None
    speaker: str | None = None
    channel: str | None = None
    words: tuple[Turn, ...] = ()  # each word with its own times, where the file has them

    @property
    def span(self) -> tuple[float, float]:
        """The start and the end. A turn without times has no length, so it overlaps nothing."""
        start = self.start or 0.0
        return start, start if self.end is None else self.end


@dataclass(frozen=True, kw_only=True, slots=True)
class Reference:
    """What was said in one utterance, or in one channel of a conversation."""

    id: str
    reference: str
    speaker: str | None = None
    language: str | None = None  # of the speech
    further_references: tuple[str, ...] = ()  # other translations
    turns: tuple[Turn, ...] = field(default=(), repr=False)  # in order; they make up `reference`
    ignored: tuple[Turn, ...] = field(default=(), repr=False)  # stretches that aren't scored


@dataclass(frozen=True, kw_only=True, slots=True)
class Entry(Reference):
    """A row as it was read. In a system's output, `reference` holds the hypothesis."""

    place: str  # FILE:LINE, for messages
    audio: str | None = None  # as written, not yet looked for
    folder: Path | None = None  # where the search for the audio starts
    stored: tuple[Path, str, int] | None = None  # the file, column and row that hold the audio
    recording: str | None = None  # the name of the recording that this is a part or a channel of
    start: float = 0.0  # seconds
    end: float | None = None
    end_is_length: bool = False  # whether `end` may only be the file's length, rounded
    channel: str | None = None  # A for the first, B for the second; else as it was written
    split: str | None = None  # from a table's column
    named_by_file: bool = False  # whether the id is only the name of the file that was read


@dataclass(frozen=True)
class Columns:
    """Names of a table's columns or of a JSON row's keys, where the usual ones won't do."""

    audio_column: str | None = None
    text_columns: Sequence[str] = ()  # those after the first are further translations
    id_column: str | None = None
    speaker_column: str | None = None


def recording_name(written: str) -> str:
    """`call` for `call.wav`, as in the `call.wav.json` that whisper.cpp writes."""
    return written.rpartition(".")[0] if "." in written and is_recording(Path(written)) else written


def name_by_audio(entries: list[Entry]) -> list[Entry]:
    """Name recordings by their file's stem, or by its path where stems repeat.

    A row without an id gets that name, and its start, channel and speaker too where needed.
    """
    uses = Counter(entry.audio for entry in entries)
    paths = {audio: PurePosixPath(audio.replace("\\", "/")) for audio in uses if audio}
    stems = Counter(path.stem for path in set(paths.values()))
    speakers = {(entry.audio, entry.start, entry.channel, entry.speaker) for entry in entries}
    starts = Counter(each[:3] for each in speakers)

    def named(entry: Entry) -> Entry:
        shares_file = uses[entry.audio] > 1
        if not entry.audio or (entry.id and not shares_file and entry.end is None):
            return entry
        path = paths[entry.audio]
        recording = name = path.stem if stems[path.stem] == 1 else str(path)
        if shares_file and (entry.start or (entry.end and not entry.end_is_length)):
            name += f"@{entry.start:.10g}"
            if starts[entry.audio, entry.start, entry.channel] > 1:
                name += f"/{entry.speaker}"
        if shares_file and entry.channel:
            name += f"/{entry.channel}"
        return replace(entry, id=entry.id or name, recording=recording)

    return list(map(named, entries))
