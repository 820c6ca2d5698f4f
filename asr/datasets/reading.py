"""One pass over a set: its files, the limits on them, and how a bad row is reported."""

import gzip
import json
import math
import re
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from asr.datasets.entries import Columns, Entry, Turn
from asr.errors import AsrError, printable
from asr.files import check_nesting, decode_text
from asr.text.markup import mark_sclite

MAX_BYTES = 10**9  # of one text file, unpacked; Common Voice's largest table has about half
_PROBLEMS_SHOWN = 20
COLOUR = re.compile(r"\x1b\[[\d;]*m")  # left in output that was copied from a terminal
_CLOCK = re.compile(r"(?:(\d{1,4}):)?(\d{1,4}):([0-5]?\d(?:\.\d+)?)")
_TWO_READINGS = re.compile(r"[1-9]\d{0,2},\d{3}")  # 1,234: twenty minutes, or just over a second


@dataclass
class Reading:
    """What to look for, and all that was found wrong."""

    columns: Columns = Columns()
    role: str = "transcribe"  # which text is wanted: transcribe, translate or hypothesis
    needs_audio: bool = True
    problems: list[str] = field(default_factory=list)
    files: list[Path] = field(default_factory=list)  # all that were read
    notes: list[str] = field(default_factory=list)  # choices that the user should know of
    _last: tuple[Path | None, str] = None, ""  # kept, since a pipe can be read only once

    def text(self, path: Path) -> str:
        """The text of a file, which may be packed with gzip."""
        if self._last[0] == path:
            return self._last[1]
        self.files.append(path)
        with _file_errors(path):
            if _is_packed(path):
                data = _unpacked(path)
            else:
                _check_size(path, path.stat().st_size)
                data = path.read_bytes()
        self._last = path, COLOUR.sub("", decode_text(data, path))
        return self._last[1]

    def lines(self, path: Path) -> Iterator[tuple[str, str]]:
        """The place and the text of each line that isn't blank."""
        return _lines(path, self.text(path))

    def json_rows(self, path: Path) -> Iterator[tuple[str, dict[str, Any]]]:
        """The place and the keys of each object in JSON Lines, in an array, or alone in a file."""
        for place, row in self._json_values(path):
            if isinstance(row, dict):
                yield place, row
            else:
                self.report(place, "not a JSON object")

    def _json_values(self, path: Path) -> Iterator[tuple[str, Any]]:
        text = self.text(path).strip(" \t")
        first = re.search(r"\S.*", text)
        if first and first[0].startswith("{") and first[0].rstrip().endswith("}"):
            for place, line in _lines(path, text):
                try:
                    yield place, _parse_json(line, place)
                except ValueError as error:
                    self.report(place, f"not valid JSON: {_cause(error)}")
        elif first:
            try:
                document = _parse_json(text, path)
            except ValueError as error:
                number = getattr(error, "lineno", 1)
                raise AsrError(f"{path}:{number}: not valid JSON: {_cause(error)}") from error
            rows = document if isinstance(document, list) else [document]
            yield from ((f"{path}: row {number}", row) for number, row in enumerate(rows, 1))

    def report(self, place: str, problem: str) -> None:
        self.problems.append(f"{place}: {problem}")

    def note(self, remark: str) -> None:
        if remark not in self.notes:
            self.notes.append(remark)

    def seconds(self, place: str, value: object) -> float | None:
        """A time such as 12.5, 12,5 or 1:02:03.4. None if it is blank, or wrong."""
        if value is None or not (text := str(value).strip()):
            return None
        try:
            if clock := ":" in text and _CLOCK.fullmatch(text.replace(",", ".")):
                return round(3600 * int(clock[1] or 0) + 60 * int(clock[2]) + float(clock[3]), 6)
            if "," in text and _TWO_READINGS.fullmatch(text):
                raise ValueError
            if math.isfinite(seconds := float(text.replace(",", "."))):
                return seconds
        except ValueError:
            pass
        self.report(place, f"{text[:40]!r} is not a time; write seconds, such as 12.5")
        return None

    def span(self, place: str, start: object, end: object) -> tuple[float, float] | None:
        """The start and the end of a turn. None, with a report, if either is missing or wrong."""
        known = len(self.problems)
        first, last = self.seconds(place, start), self.seconds(place, end)
        if first is not None and last is not None and first <= last:
            return max(first, 0.0), max(last, 0.0)
        if len(self.problems) == known:
            self.report(place, f"it needs a start and then a later end, not {start} and {end}")
        return None

    def check_times(self, turns: Sequence[tuple[str, Turn]]) -> None:
        """Turns are sorted by their starts, so all of them need one, or none."""
        if any(turn.start is not None for _, turn in turns):
            for place in (place for place, turn in turns if turn.start is None and turn.text):
                self.report(place, "it has no start time, and the other segments have one")

    def sclite_text(self, text: str) -> str:
        """A text of a trn, STM or CTM file. In a reference, `(word)` is an optional word."""
        return text if self.role == "hypothesis" else mark_sclite(text)

    def finish(self, entries: Sequence[Entry]) -> None:
        """Look for duplicate ids, then raise every problem at once."""
        seen: dict[str, Entry] = {}
        for entry in entries:
            if (first := seen.setdefault(entry.id, entry)) is not entry:
                self.report(entry.place, f"duplicate id {entry.id!r}, first at {first.place}")
        if not self.problems:
            return
        problems = list(dict.fromkeys(self.problems))
        lines = problems[:_PROBLEMS_SHOWN]
        if len(problems) > len(lines):
            lines.append(f"and {len(problems) - len(lines):,} more problems")
        raise AsrError("\n".join(map(printable, lines)))


def opening(path: Path) -> str:
    """The first ASCII characters of a file in any encoding, in lower case."""
    with _file_errors(path), gzip.open(path) if _is_packed(path) else path.open("rb") as file:
        return file.read(16_384).replace(b"\0", b"").decode("ascii", "ignore").lower()


def suffix_of(path: Path) -> str:
    """`.jsonl` for both a.JSONL and a.jsonl.gz."""
    return (path.with_suffix("") if _is_packed(path) else path).suffix.lower()


def _is_packed(path: Path) -> bool:
    return path.name.lower().endswith(".gz")


def _unpacked(path: Path) -> bytes:
    with gzip.open(path) as file:
        size = 0
        while block := file.read(1 << 24):  # measured first, so that a refusal takes no memory
            size += len(block)
            _check_size(path, size)
        file.seek(0)
        return file.read()


def _check_size(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise AsrError(f"{path}: it holds over {MAX_BYTES / 1e9:g} GB of text; split it into parts")


@contextmanager
def _file_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise AsrError(f"{path}: not a whole gzip file") from error
    except OSError as error:
        raise AsrError(f"{path}: {error.strerror}") from error


def _lines(path: Path, text: str) -> Iterator[tuple[str, str]]:
    name = str(path)
    for number, line in enumerate(text.split("\n"), 1):
        if line := line.strip():
            yield f"{name}:{number}", line


def _parse_json(text: str, place: str | Path) -> Any:
    check_nesting(text, place)
    return json.loads(text)


def _cause(error: ValueError) -> str:
    return error.msg if isinstance(error, json.JSONDecodeError) else "a number is too long"
