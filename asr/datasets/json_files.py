"""The reader of JSON: NeMo's rows, our own results, and transcripts as Whisper programs write."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from asr.datasets.columns import Row, column_key, read_rows
from asr.datasets.conversations import by_channel, channel_letters
from asr.datasets.entries import Entry, Turn, recording_name
from asr.datasets.reading import Reading
from asr.datasets.texts import transcript_entry


def read_json(path: Path, reading: Reading) -> list[Entry]:
    objects = list(reading.json_rows(path))
    if objects and all(_is_transcript(row) for _, row in objects):
        entries = []
        for place, row in objects:
            whole = transcript_entry(path)
            if len(objects) > 1 and isinstance(row.get("file"), str):
                name = recording_name(Path(row["file"]).name)
                whole = replace(whole, id=name, place=place, audio=row["file"], named_by_file=False)
            entries += _transcript(whole, row, reading)
        return entries
    if len(objects) == 1 and isinstance(rows := objects[0][1].get("utterances"), list):
        objects = list(_objects(rows, f"{path}: row", reading))
    elif len(objects) == 1 and objects[0][1].keys() <= {"text", "chunks", "language", "usage"}:
        return _transcript(transcript_entry(path), objects[0][1], reading)  # as APIs answer
    return read_rows(_keyed(objects), path, path.parent, reading)


def _is_transcript(row: dict[str, Any]) -> bool:
    has_segments = isinstance(row.get("segments", row.get("transcription")), list)
    return has_segments and "audio_filepath" not in row


def _objects(rows: list[Any], place: str, reading: Reading) -> Iterator[tuple[str, dict[str, Any]]]:
    for number, row in enumerate(rows, 1):
        if isinstance(row, dict):
            yield f"{place} {number}", row
        else:
            reading.report(f"{place} {number}", "not a JSON object")


def _keyed(objects: list[tuple[str, dict[str, Any]]]) -> Iterator[Row]:
    keys: dict[tuple[str, ...], list[str]] = {}
    for place, row in objects:
        written = tuple(row)
        names = keys.get(written) or keys.setdefault(written, list(map(column_key, written)))
        yield place, dict(zip(names, row.values(), strict=True))


def _transcript(whole: Entry, document: dict[str, Any], reading: Reading) -> list[Entry]:
    """Ours, openai-whisper's and WhisperX's have `segments`. whisper.cpp's has `transcription`."""
    segments = document.get("segments", document.get("transcription", []))
    rows = [
        (place, _turn(place, segment, reading))
        for place, segment in _objects(segments, f"{whole.place}: segment", reading)
    ]
    reading.check_times(rows)
    letters = channel_letters(turn.channel for _, turn in rows)
    turns = [replace(turn, channel=letters[turn.channel]) for _, turn in rows]
    text = document.get("text")
    if isinstance(text, str) and sorted(_letters(text)) != sorted(_letters_of(turns)):
        return [replace(whole, reference=" ".join(text.split()))]  # someone corrected the text
    return by_channel(whole, turns)


def _turn(place: str, segment: dict[str, Any], reading: Reading) -> Turn:
    if not isinstance(text := segment.get("text"), str):
        reading.report(place, "its `text` must be a string")
        return Turn("")
    start, end = (reading.seconds(place, segment.get(key)) for key in ("start", "end"))
    if isinstance(offsets := segment.get("offsets"), dict) and (
        span := reading.span(place, offsets.get("from"), offsets.get("to"))
    ):
        start, end = span[0] / 1000, span[1] / 1000
    speaker, channel = (
        None if segment.get(key) is None else str(segment[key]) for key in ("speaker", "channel")
    )
    listed = segment.get("words")
    words = [
        Turn(
            str(word.get("word")).strip(),
            reading.seconds(place, word["start"]),
            reading.seconds(place, word.get("end")),
        )
        for word in (listed if isinstance(listed, list) else [])
        if isinstance(word, dict) and word.get("start") is not None
    ]
    timed = tuple(words) if _letters_of(words) == _letters(text) else ()
    return Turn(" ".join(text.split()), start, end, speaker, channel, timed)


def _letters(text: str) -> str:
    return "".join(text.split())


def _letters_of(turns: list[Turn]) -> str:
    return "".join(_letters(turn.text) for turn in turns)
