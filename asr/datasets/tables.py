"""The reader of CSV and TSV files, as scripts, spreadsheets and Common Voice save them."""

import csv
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from asr.audio.extensions import AUDIO_EXTENSIONS
from asr.datasets.columns import Row, column_key, find_layout, known_columns, read_rows
from asr.datasets.entries import Entry
from asr.datasets.reading import Reading
from asr.errors import AsrError

_DELIMITERS = "\t,;|"
_TITLE_ROWS = 30
_QUOTED = re.compile(r'"(?:[^"]|"")*"')


def find_header(lines: Sequence[str], reading: Reading) -> tuple[int, str, list[str]] | None:
    """The index, delimiter and names of the first line that names a text or an audio column."""
    known = known_columns(reading)
    candidates = []
    for index, line in enumerate(lines[:_TITLE_ROWS]):
        for delimiter in _DELIMITERS:
            names = [
                column_key(name) for name in next(csv.reader([line[:10_000]], delimiter=delimiter))
            ]
            if (fits := len(known.intersection(names))) and sum(map(bool, names)) > 1:
                candidates.append((-min(fits, 2), index, delimiter, names))
    return min(candidates)[1:] if candidates else None


def read_table(path: Path, reading: Reading) -> list[Entry]:
    lines = reading.text(path).split("\n")
    if not (header := find_header(lines, reading)):
        raise AsrError(
            f"{path}: no header row such as `file_name,text`; add one, or name the columns "
            "with --audio-column and --text-column"
        )
    index, delimiter, names = header
    layout = find_layout(names, f"{path}:{index + 1}", reading)
    key = layout.audio if reading.needs_audio else layout.id or layout.audio
    needed = 1 + max(names.index(name) for name in (*layout.texts, key) if name)
    width = max(position for position, name in enumerate(names, 1) if name)

    def rows() -> Iterator[Row]:
        for number, cells in _records(path, lines, index, delimiter, names, reading):
            place = f"{path}:{number}"
            if not "".join(cells).strip():
                continue
            if len(cells) < needed or "".join(cells[width:]).strip():
                advice = f"; quote text that holds {delimiter!r}" if len(cells) > width else ""
                reading.report(place, f"{len(cells)} cells where the header has {width}{advice}")
            elif (
                column_key(cells[needed - 1]) != names[needed - 1]
                or list(map(column_key, cells)) != names
            ):
                yield place, dict(zip(names, cells, strict=False))  # not the header once more

    clips = path.parent / "clips"
    return read_rows(rows(), path, clips if clips.is_dir() else path.parent, reading)


def _records(
    path: Path, lines: list[str], header: int, delimiter: str, names: list[str], reading: Reading
) -> Iterator[tuple[int, list[str]]]:
    """The line number and the cells of each record below the header."""
    body = lines[header + 1 :]
    common_voice = "client_id" in names
    if delimiter == "\t" and (
        common_voice or all(line.count("\t") == len(names) - 1 for line in body if line.strip())
    ):
        # One record a line. Scripts don't escape quotes in TSV, so an open one swallows nothing.
        for number, line in enumerate(body, header + 2):
            cells = line.split("\t")
            yield number, [_unquote(cell) for cell in cells] if '"' in line else cells
        return
    csv.field_size_limit(1 << 30)  # a cell may hold hours of speech
    records = csv.reader(
        (line + "\n" for line in body), delimiter=delimiter, strict=True, skipinitialspace=True
    )
    while True:
        first = records.line_num
        try:
            record: list[str] | None = next(records)
        except StopIteration:
            return
        except csv.Error:
            record = None
        if record is None or any(
            _is_row(line, delimiter) for line in body[first + 1 : records.line_num]
        ):
            problem = 'a quote is not closed; write a quote inside quoted text as ""'
            reading.report(f"{path}:{header + 2 + first}", problem)
        else:
            yield header + 2 + first, record


def _unquote(cell: str) -> str:
    return cell[1:-1].replace('""', '"') if _QUOTED.fullmatch(cell) else cell


def _is_row(line: str, delimiter: str) -> bool:
    """Whether a line inside a quoted cell is a row that an open quote has swallowed."""
    endings = tuple(AUDIO_EXTENSIONS)
    return any(cell.strip(' "').lower().endswith(endings) for cell in line.split(delimiter))
