"""What every reader of manifests and transcripts yields, and how it reports a bad row."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath

from asr.errors import AsrError, printable
from asr.files import read_text

_PROBLEMS_SHOWN = 20
_COLOUR = re.compile(r"\x1b\[[\d;]*m")  # left in output that was copied from a terminal


@dataclass(frozen=True, kw_only=True, slots=True)
class Reference:
    """What was said in one utterance."""

    id: str
    reference: str
    speaker: str | None = None
    language: str | None = None  # of the speech, as the set writes it
    further_references: tuple[str, ...] = ()  # other translations


@dataclass(frozen=True, kw_only=True, slots=True)
class Entry(Reference):
    """A row as it was read. In a system's output, `reference` holds the hypothesis."""

    place: str  # FILE:LINE, for messages
    audio: str | None = None  # as written, not yet looked for
    folder: Path | None = None  # where the search for the audio starts
    start: float = 0.0  # seconds
    end: float | None = None
    channel: int | None = None


@dataclass(frozen=True)
class Columns:
    """Names of a table's columns or of a JSON row's keys, where the usual ones won't do."""

    audio_column: str | None = None
    text_columns: Sequence[str] = ()  # those after the first are further translations
    id_column: str | None = None
    speaker_column: str | None = None


@dataclass
class Reading:
    """One pass over a set: what to look for, and all that was found wrong."""

    columns: Columns = Columns()
    role: str = "transcribe"  # which text is wanted: transcribe, translate or hypothesis
    needs_audio: bool = True
    problems: list[str] = field(default_factory=list)
    files: list[Path] = field(default_factory=list)  # all that were read
    left_out: int = 0  # training and development manifests, beside those of a test part

    def text(self, path: Path) -> str:
        self.files.append(path)
        return _COLOUR.sub("", read_text(path))

    def lines(self, path: Path) -> Iterator[tuple[str, str]]:
        """The place and the text of each line that isn't blank."""
        name = str(path)
        for number, line in enumerate(self.text(path).split("\n"), 1):
            if line := line.strip():
                yield f"{name}:{number}", line

    def report(self, place: str, problem: str) -> None:
        self.problems.append(f"{place}: {problem}")

    def seconds(self, place: str, value: object) -> float | None:
        """A time as written, with a decimal point or comma. None if it is blank, or wrong."""
        if value is None or not (text := str(value).strip()):
            return None
        try:
            # 1,234 is more than twenty minutes or just over a second.
            if re.fullmatch(r"[1-9]\d{0,2},\d{3}", text):
                raise ValueError
            if math.isfinite(seconds := float(text.replace(",", "."))):
                return seconds
        except ValueError:
            pass
        self.report(place, f"{text!r} is not a time; write seconds, such as 12.5")
        return None

    def finish(self, entries: Sequence[Entry]) -> None:
        """Look for duplicate ids, then raise every problem at once."""
        seen: dict[str, Entry] = {}
        for entry in entries:
            if (first := seen.setdefault(entry.id, entry)) is not entry:
                self.report(entry.place, f"duplicate id {entry.id!r}, first at {first.place}")
        if not self.problems:
            return
        lines = self.problems[:_PROBLEMS_SHOWN]
        if len(self.problems) > len(lines):
            lines.append(f"and {len(self.problems) - len(lines)} more problems")
        raise AsrError("\n".join(map(printable, lines)))


def name_by_audio(entries: list[Entry]) -> list[Entry]:
    """Give rows without an id their file's stem; its path and start too, where needed."""
    paths = {
        entry.audio: PurePosixPath(entry.audio.replace("\\", "/"))
        for entry in entries
        if entry.audio and not entry.id
    }
    stems = Counter(path.stem for path in set(paths.values()))
    uses = Counter(entry.audio for entry in entries)

    def named(entry: Entry) -> Entry:
        path = paths[entry.audio or ""]
        name = path.stem if stems[path.stem] == 1 else str(path)
        if uses[entry.audio] > 1 and (entry.start or entry.end):
            name += f"@{entry.start:.10g}"
        return replace(entry, id=name if entry.channel is None else f"{name}/{entry.channel}")

    return [entry if entry.id else named(entry) for entry in entries]
