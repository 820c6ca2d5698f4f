"""Rows with named columns as entries, whether they come from CSV, JSON or Parquet."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from asr.datasets.conversations import join
from asr.datasets.entries import Entry, name_by_audio
from asr.datasets.reading import Reading
from asr.datasets.texts import transcript_entry
from asr.errors import AsrError, UsageError, printable

AUDIO_COLUMNS = (
    *("audio_filepath", "file_name", "filename", "path", "audio", "audio_path", "audio_file"),
    *("wav", "wav_filename", "file"),
)
_TEXT = ("text", "transcription", "sentence", "transcript", "reference", "text_tn")
# Tried first, by the role of the text that is wanted.
_PREFERRED = {
    "transcribe": ("reference",),
    "translate": ("translation", "tgt_text"),
    "hypothesis": ("hypothesis", "pred_text", "prediction"),
}
_ID = ("id", "utterance_id", "utt_id")
_RECORDING = ("recording", "recording_id", "session_id")
_SPEAKER = ("speaker", "speaker_id", "client_id", "spk_id")
_LANGUAGE = ("locale", "language", "lang")
_CHANNEL = ("channel", "channel_id")
_SPLIT = ("split", "subset", "partition")
_MILLISECONDS = r"(?:ms|msec|millis|milliseconds)"
_UNIT = rf"(?:_?time)?(?:_?[(\[]?(?:s|secs?|seconds|{_MILLISECONDS})[)\]]?)?"  # as in `Start (ms)`
_START, _END, _DURATION = (
    re.compile(f"(?:{names}){_UNIT}")
    for names in ("offset|start|begin|onset", "end|stop", "duration|dur")
)
_SLOWEST = 5  # seconds for each character, which no speech comes near

Row = tuple[str, Mapping[str, Any]]  # its place, and its cells by column


@dataclass(frozen=True)
class Layout:
    """The column that plays each part."""

    texts: tuple[str, ...]
    audio: str | None
    id: str | None
    speaker: str | None
    language: str | None
    channel: str | None
    split: str | None
    start: str | None
    end: str | None
    duration: str | None


def column_key(name: str) -> str:
    return re.sub(r"[\s-]+", "_", name.strip().strip('"').lower())


def known_columns(reading: Reading) -> set[str]:
    """The names that make a row a header."""
    columns = reading.columns
    chosen = filter(None, [columns.audio_column, columns.id_column, *columns.text_columns])
    return {*AUDIO_COLUMNS, *_TEXT, *_ID, *_PREFERRED[reading.role], *map(column_key, chosen)}


def find_layout(names: Sequence[str], place: str, reading: Reading) -> Layout:
    columns = reading.columns
    listing = printable(", ".join(filter(None, names)))

    def find(chosen: str | None, usual: Sequence[str], flag: str | None = None) -> str | None:
        found = [name for name in names if name in ([column_key(chosen)] if chosen else usual)]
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
    start, end, duration = (
        find(None, sorted(filter(pattern.fullmatch, names), key=lambda name: name != "offset"))
        for pattern in (_START, _END, _DURATION)
    )
    identifier = find(columns.id_column, _ID, "--id-column")
    if identifier and not reading.needs_audio:
        audio = find(None, [column_key(columns.audio_column or "-"), *AUDIO_COLUMNS])
    else:
        audio = find(columns.audio_column, AUDIO_COLUMNS, "--audio-column")
    if start and not audio:
        audio = find(None, _RECORDING)
    if not (audio or start or (identifier and not reading.needs_audio)):
        flag = "--audio-column" if reading.needs_audio else "--id-column"
        raise AsrError(f"{place}: no audio among the columns {listing}; name one with {flag}")
    return Layout(
        texts=tuple(filter(None, texts)),
        audio=audio,
        id=identifier,
        speaker=find(columns.speaker_column, _SPEAKER),
        language=find(None, _LANGUAGE),
        channel=find(None, _CHANNEL),
        split=find(None, _SPLIT),
        start=start,
        end=end,
        duration=duration,
    )


def read_rows(rows: Iterable[Row], path: Path, folder: Path, reading: Reading) -> list[Entry]:
    """The rows of the file at `path`, whose recordings are looked for from `folder`."""
    layouts: dict[tuple[str, ...], Layout] = {}
    entries = []
    for place, cells in rows:
        names = tuple(cells)
        try:
            if names not in layouts:
                layouts[names] = find_layout(names, place, reading)
        except UsageError:
            raise
        except AsrError as error:
            reading.problems.append(str(error))
            continue
        if entry := read_row(place, cells, layouts[names], folder, reading):
            entries.append(entry)
    if not layouts or any(each.audio or not each.start for each in layouts.values()):
        return name_by_audio(entries)
    return _one_recording(entries, transcript_entry(path), reading)


def _one_recording(rows: list[Entry], whole: Entry, reading: Reading) -> list[Entry]:
    """Rows with times and no audio are the turns of the recording that the file is named after."""
    seconds = sum(row.end - row.start for row in rows if row.end)
    # The TSV of `asr transcribe` and of openai-whisper has milliseconds, and doesn't say so.
    unit = 1000 if seconds > _SLOWEST * sum(len(row.reference) for row in rows) > 0 else 1
    if unit > 1:
        reading.note("Times were read as milliseconds, since they are too long for seconds")
    entries = []
    for row in rows:
        if row.end is None or reading.span(row.place, row.start, row.end):
            end = None if row.end is None else row.end / unit
            row = replace(row, start=row.start / unit, end=end, audio=whole.audio)
            entries.append(replace(row, recording=whole.id, named_by_file=True))
    return entries if all(entry.id for entry in entries) else join(entries)


def read_row(
    place: str, cells: Mapping[str, Any], layout: Layout, folder: Path, reading: Reading
) -> Entry | None:
    def cell(name: str | None) -> str:
        value = cells.get(name) if name else None
        value = value.get("path") if isinstance(value, dict) else value  # Hugging Face's audio
        return "" if value is None else str(value).strip()

    def seconds(name: str | None) -> float | None:
        if name is None or (value := reading.seconds(place, cells.get(name))) is None:
            return None
        return value / 1000 if re.search(rf"{_MILLISECONDS}\W?$", name) else value

    texts: list[Any] = []
    for name in layout.texts:
        several = isinstance(cells[name], list) and reading.role == "translate"
        texts += cells[name] if several else [cells[name]]
    if not texts or not all(type(text) in (str, int) for text in texts):
        reading.report(place, f"the value of {layout.texts[0]!r} must be a string")
        return None
    key = (None if reading.needs_audio else layout.id) or layout.audio or layout.start
    if key and not cell(key):
        reading.report(place, f"{key} is empty")
        return None
    first, *further = (str(text).strip() for text in texts)
    start, end = seconds(layout.start), seconds(layout.end)
    duration = seconds(layout.duration) if end is None else None
    if duration and duration > 0:
        end = round((start or 0.0) + duration, 6)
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
        # In NeMo's rows a duration always cuts the recording.
        end_is_length=bool(duration) and not layout.start and "audio_filepath" not in cells,
        channel=cell(layout.channel).removesuffix(".0") or None,
        split=cell(layout.split) or None,
    )
