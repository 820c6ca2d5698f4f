"""Readers of manifests with named columns: CSV, TSV, Common Voice, and NeMo's JSON Lines."""

import csv
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from asr.audio.extensions import AUDIO_EXTENSIONS
from asr.datasets.entries import Entry, Reading, name_by_audio
from asr.errors import AsrError, UsageError, printable

AUDIO_COLUMNS = (
    *("audio_filepath", "file_name", "filename", "path", "audio", "audio_path", "audio_file"),
    *("wav", "wav_filename", "file"),
)
_TEXT = ("text", "transcription", "sentence", "transcript", "reference")
# Tried first, by the role of the text that is wanted.
_PREFERRED = {
    "transcribe": ("reference",),
    "translate": ("translation", "tgt_text"),
    "hypothesis": ("hypothesis", "pred_text", "prediction"),
}
_ID = ("id", "utterance_id", "utt_id")
_SPEAKER = ("speaker", "speaker_id", "client_id", "spk_id")
_LANGUAGE = ("locale", "language", "lang")
_DELIMITERS = "\t,;|"
_TITLE_ROWS = 30
_QUOTED = re.compile(r'"(?:[^"]|"")*"')

Row = tuple[str, Mapping[str, Any]]  # its place, and its cells by column


@dataclass(frozen=True)
class _Layout:
    """The column that plays each part."""

    texts: tuple[str, ...]
    audio: str | None
    id: str | None
    speaker: str | None
    language: str | None


def _key(name: str) -> str:
    return re.sub(r"[\s-]+", "_", name.strip().strip('"').lower())


def _layout(names: Sequence[str], place: str, reading: Reading) -> _Layout:
    columns = reading.columns
    listing = printable(", ".join(filter(None, names)))

    def find(chosen: str | None, usual: Sequence[str], flag: str | None = None) -> str | None:
        found = [name for name in names if name in ([_key(chosen)] if chosen else usual)]
        if chosen and not found:
            raise UsageError(f"{place}: no column {chosen!r}; there are {listing}")
        if len(found) > 1 and flag:
            raise UsageError(f"{place}: both {' and '.join(found)} fit; choose one with {flag}")
        return min(found, key=lambda name: usual.index(name) if name in usual else 0, default=None)

    # In `asr score`, the flag names the references' column, and a system's output has its own.
    flag = "--hypothesis-column" if reading.role == "hypothesis" else "--text-column"
    texts = [find(name, (), flag) for name in columns.text_columns]
    if not texts:
        first = find(None, _PREFERRED[reading.role], flag) or find(None, _TEXT, flag)
        texts = [first]
        if reading.role == "translate":
            stem = first or "(?:translation|reference)"
            texts += [name for name in names if re.fullmatch(rf"{stem}_?\d+", name)]
    if not any(texts):
        raise AsrError(f"{place}: no text among the columns {listing}; name it with {flag}")
    identifier = find(columns.id_column, _ID, "--id-column")
    audio = None
    if reading.needs_audio or not identifier:
        audio = find(columns.audio_column, AUDIO_COLUMNS, "--audio-column")
        if not audio:
            flag = "--audio-column" if reading.needs_audio else "--id-column"
            raise AsrError(f"{place}: no audio among the columns {listing}; name one with {flag}")
    speaker, language = find(columns.speaker_column, _SPEAKER), find(None, _LANGUAGE)
    return _Layout(tuple(filter(None, texts)), audio, identifier, speaker, language)


def _entries(rows: Iterable[Row], folder: Path, reading: Reading) -> list[Entry]:
    layouts: dict[tuple[str, ...], _Layout] = {}
    entries = []
    for place, cells in rows:
        names = tuple(cells)
        try:
            layout = layouts.get(names) or layouts.setdefault(names, _layout(names, place, reading))
        except UsageError:
            raise
        except AsrError as error:
            reading.problems.append(str(error))
            continue
        if entry := _entry(place, cells, layout, folder, reading):
            entries.append(entry)
    return name_by_audio(entries)


def _entry(
    place: str, cells: Mapping[str, Any], layout: _Layout, folder: Path, reading: Reading
) -> Entry | None:
    def cell(name: str | None) -> str:
        value = cells.get(name or "")
        value = value.get("path") if isinstance(value, dict) else value  # Hugging Face's audio
        return "" if value is None else str(value).strip()

    texts: list[Any] = []
    for name in layout.texts:
        several = isinstance(cells[name], list) and reading.role == "translate"
        texts += cells[name] if several else [cells[name]]
    if not texts or not all(type(text) in (str, int) for text in texts):
        reading.report(place, f"the value of {layout.texts[0]!r} must be a string")
        return None
    if not cell(layout.audio or layout.id):
        reading.report(place, f"{layout.audio or layout.id} is empty")
        return None
    first, *further = (str(text).strip() for text in texts)
    start = reading.seconds(place, cells.get("offset", cells.get("start")))
    end = reading.seconds(place, cells.get("end"))
    # In NeMo's rows a duration cuts the recording. Elsewhere it does so only beside a start.
    if end is None and ("offset" in cells or "start" in cells or "audio_filepath" in cells):
        duration = reading.seconds(place, cells.get("duration"))
        end = (start or 0.0) + duration if duration else None
    return Entry(
        id=cell(layout.id),
        reference=first,
        further_references=tuple(filter(None, further)),
        speaker=cell(layout.speaker) or None,
        language=cell(layout.language) or None,
        place=place,
        audio=cell(layout.audio) or None,
        folder=folder,
        start=start or 0.0,
        end=None if end == -1 else end,
    )


def read_json(path: Path, reading: Reading) -> list[Entry]:
    """JSON Lines, an array of such rows, or the result of `asr evaluate` or `asr transcribe`."""
    try:
        document = json.loads(reading.text(path))
    except json.JSONDecodeError as error:
        rows = _json_lines(path, reading)
        if error.lineno > 1 and error.doc.lstrip().partition("\n")[0].strip() in ("[", "{"):
            raise AsrError(f"{path}:{error.lineno}: not valid JSON: {error.msg}") from error
    else:
        if isinstance(document, dict) and "segments" in document and not reading.needs_audio:
            document = {"id": path.stem, "text": document.get("text")}
        if isinstance(document, dict):
            document = document.get("utterances", [document])
        document = document if isinstance(document, list) else [document]
        rows = ((f"{path}: row {number}", row) for number, row in enumerate(document, 1))

    def objects() -> Iterator[Row]:
        keys: dict[tuple[str, ...], list[str]] = {}
        for place, row in rows:
            if isinstance(row, dict):
                written = tuple(row)
                names = keys.get(written) or keys.setdefault(written, list(map(_key, written)))
                yield place, dict(zip(names, row.values(), strict=True))
            else:
                reading.report(place, "not a JSON object")

    return _entries(objects(), path.parent, reading)


def _json_lines(path: Path, reading: Reading) -> Iterator[tuple[str, Any]]:
    for place, line in reading.lines(path):
        try:
            yield place, json.loads(line)
        except json.JSONDecodeError as error:
            reading.report(place, f"not valid JSON: {error.msg}")


def find_header(lines: Sequence[str], reading: Reading) -> tuple[int, str, list[str]] | None:
    """The index, delimiter and names of the first line that names a text or an audio column."""
    columns = reading.columns
    chosen = filter(None, [columns.audio_column, columns.id_column, *columns.text_columns])
    known = {*AUDIO_COLUMNS, *_TEXT, *_ID, *_PREFERRED[reading.role], *map(_key, chosen)}
    candidates = []
    for index, line in enumerate(lines[:_TITLE_ROWS]):
        for delimiter in _DELIMITERS:
            names = [_key(name) for name in next(csv.reader([line[:10_000]], delimiter=delimiter))]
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
    layout = _layout(names, f"{path}:{index + 1}", reading)
    needed = 1 + max(
        names.index(name) for name in (*layout.texts, layout.audio or layout.id) if name
    )
    width = max(position for position, name in enumerate(names, 1) if name)

    def rows() -> Iterator[Row]:
        for number, cells in _records(path, lines, index, delimiter, names, reading):
            place = f"{path}:{number}"
            if not "".join(cells).strip():
                continue
            if len(cells) < needed or "".join(cells[width:]).strip():
                advice = f"; quote text that holds {delimiter!r}" if len(cells) > width else ""
                reading.report(place, f"{len(cells)} cells where the header has {width}{advice}")
            elif _key(cells[needed - 1]) != names[needed - 1] or list(map(_key, cells)) != names:
                yield place, dict(zip(names, cells, strict=False))  # not the header once more

    clips = path.parent / "clips"
    return _entries(rows(), clips if clips.is_dir() else path.parent, reading)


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
