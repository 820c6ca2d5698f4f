"""Readers of files with timed turns of many recordings: NIST's STM and CTM, and SegLST."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from unicodedata import normalize

from asr.datasets.conversations import by_channel, channel_letters
from asr.datasets.entries import Entry, Turn, recording_name
from asr.datasets.reading import Reading

_SEGMENT_LABEL = re.compile(r"^<[^\s<>]*>\s*")  # such as <o,f0,male>
_CONFIDENCE = re.compile(r"[-+\d.,e]*|n/?a|<na>", re.IGNORECASE)
_ALTERNATIVE_MARKS = {"<ALT_BEGIN>": "{", "<ALT>": "/", "<ALT_END>": "}"}

_Row = tuple[str, str, Turn]  # its place, and its recording as written


def read_stm(path: Path, reading: Reading) -> list[Entry]:
    """`RECORDING CHANNEL SPEAKER START END [<LABEL>] TEXT` lines."""
    rows = []
    for place, line in _lines(path, reading):
        if len(cells := line.split(maxsplit=5)) < 5:
            reading.report(place, "an STM line is `RECORDING CHANNEL SPEAKER START END TEXT`")
        elif span := reading.span(place, cells[3], cells[4]):
            text = " ".join(_SEGMENT_LABEL.sub("", "".join(cells[5:])).split())
            rows.append(
                (place, cells[0], Turn(reading.sclite_text(text), *span, cells[2], cells[1]))
            )
    return _entries(rows, path)


def read_ctm(path: Path, reading: Reading) -> list[Entry]:
    """`RECORDING CHANNEL START DURATION WORD [CONFIDENCE [TYPE SPEAKER]]` lines."""
    rows = []
    alternatives: list[Turn] = []  # the marks and words of an open <ALT_BEGIN>
    for place, line in _lines(path, reading):
        cells = line.split()
        if len(cells) < 5 or (len(cells) > 5 and not _CONFIDENCE.fullmatch(cells[5])):
            reading.report(place, "a CTM line is `RECORDING CHANNEL START DURATION WORD`")
            continue
        if mark := _ALTERNATIVE_MARKS.get(cells[4].upper()):
            turn = Turn(mark)
        else:
            start, duration = reading.seconds(place, cells[2]), reading.seconds(place, cells[3])
            if start is None or duration is None:
                continue
            # Rounded, so that a word doesn't overlap the next by the error of the sum.
            end = round(start + max(duration, 0.0), 6)
            turn = Turn(cells[4], start, end, cells[7] if len(cells) > 7 else None, cells[1])
        if mark or alternatives:
            alternatives.append(turn)
            if mark != "}":
                continue
            timed = [each for each in alternatives if each.start is not None] or [turn]
            text = " ".join(each.text for each in alternatives)
            turn = replace(timed[0], text=text, end=timed[-1].end, channel=cells[1])
            alternatives = []
        if turn.text[0] in "(@":
            turn = replace(turn, text=reading.sclite_text(turn.text))
        rows.append((place, cells[0], turn))
    if alternatives:
        reading.report(str(path), "an <ALT_BEGIN> has no <ALT_END>")
    return _entries(rows, path)


def read_seglst(path: Path, reading: Reading) -> list[Entry]:
    """The JSON of meeteval and CHiME: `session_id`, `words`, and optional speakers and times."""
    rows = []
    for place, row in reading.json_rows(path):
        if row.get("session_id") is None or not isinstance(row.get("words"), str):
            reading.report(place, "a segment needs a `session_id`, and its `words` as a string")
            continue
        speaker = None if row.get("speaker") is None else str(row["speaker"]).strip()
        turn = Turn(" ".join(row["words"].split()), speaker=speaker)
        if (start := row.get("start_time")) is not None:
            if not (span := reading.span(place, start, row.get("end_time", start))):
                continue
            turn = Turn(turn.text, *span, speaker)
        rows.append((place, str(row["session_id"]).strip(), turn))
    reading.check_times([(place, turn) for place, _, turn in rows])
    return _entries(rows, path)


def _lines(path: Path, reading: Reading) -> Iterator[tuple[str, str]]:
    return (each for each in reading.lines(path) if each[1][0] not in ";#")


def _entries(rows: list[_Row], path: Path) -> list[Entry]:
    letters = channel_letters(turn.channel for _, _, turn in rows)
    turns = defaultdict(list)
    spellings: dict[str, str] = {}
    places: dict[str, str] = {}
    for place, audio, turn in rows:
        audio, letter = spellings.setdefault(normalize("NFC", audio), audio), letters[turn.channel]
        turns[audio].append(turn if letter == turn.channel else replace(turn, channel=letter))
        places.setdefault(audio, place)
    entries = []
    for audio, place in places.items():
        name = recording_name(audio)
        whole = Entry(id=name, reference="", place=place, audio=audio, folder=path.parent)
        entries += by_channel(whole, turns[audio])
    return entries
