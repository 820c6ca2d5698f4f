"""The reader of SRT and WebVTT files.

pysubs2 isn't used, because it changes the words: it reads WebVTT's cue names and notes as speech,
and drops a line that is only a number.
"""

import html
import re
from collections.abc import Iterator
from pathlib import Path

from asr.datasets.conversations import by_channel
from asr.datasets.entries import Entry, Turn
from asr.datasets.reading import Reading
from asr.datasets.texts import find_speakers, take_label, transcript_entry
from asr.text.scripts import join_texts

TIMING = re.compile(r"(\d+:[\d:.,]+)\s*--?>\s*(\d+:[\d:.,]+)(?:\s+\w+:\S+)*")
_VOICE = re.compile(r"<v(?:\.[^\s<>]*)?\s+([^<>]*)>")
_WORD_TIME = re.compile(r"<\d+:[\d:.]+>")
_READING_AID = re.compile(r"<rt>[^<]*(?:</rt>)?")
_STYLE = re.compile(
    rf"</?(?:[biuscv]|font|lang|ruby|span)(?:[.\s][^<>]*)?>|{_WORD_TIME.pattern}|\{{\\[^{{}}]*\}}",
    re.IGNORECASE,
)
_LINE_BREAK = re.compile(r"<br ?/?>|\\N")
_NEW_SPEAKER = re.compile(r"^(?:>>+|[-–—](?!\d))\s*")

_Cue = tuple[tuple[float, float], list[str]]  # its start and end, and its lines


def read_subtitles(path: Path, reading: Reading) -> list[Entry]:
    text = reading.text(path)
    cues = list(_cues(path, text, reading))
    if _WORD_TIME.search(text):
        cues = list(_without_repeats(cues))
    voiced = [(span, list(_voices(lines))) for span, lines in cues]
    openings = [lines[0][1] for _, lines in voiced if lines]
    speakers = set() if _VOICE.search(text) else find_speakers(openings)
    turns: list[Turn] = []
    speaker = None
    for span, lines in voiced:
        runs: list[tuple[str | None, list[str]]] = []
        for voice, line in lines:
            label, line = take_label(line, speakers)
            speaker = voice or label or (speaker if speakers else None)
            if not runs or runs[-1][0] != speaker:
                runs.append((speaker, []))
            runs[-1][1].append(line)
        turns += [Turn(join_texts(texts), *span, name) for name, texts in runs]
    return by_channel(transcript_entry(path), turns)


def _cues(path: Path, text: str, reading: Reading) -> Iterator[_Cue]:
    lines = [line.strip() for line in text.split("\n")]
    is_vtt = text.lstrip().startswith("WEBVTT")
    timings = [index for index, line in enumerate(lines) if "-->" in line or TIMING.fullmatch(line)]
    if not timings and not is_vtt and text.strip():
        reading.report(str(path), "no cues; each needs times, as in 00:00:01,000 --> 00:00:02,500")
    for index, following in zip(timings, [*timings[1:], None], strict=False):
        place = f"{path}:{index + 1}"
        body = lines[index + 1 : following]
        while body and not body[-1] and not is_vtt:
            body.pop()
        if following and body and _names_cue(body, is_vtt):
            body.pop()
        if not (timing := TIMING.fullmatch(lines[index])):
            reading.report(place, "a cue's times are written as 00:00:01,000 --> 00:00:02,500")
        elif span := reading.span(place, timing[1], timing[2]):
            blocks = "\n".join(body).split("\n\n")
            if is_vtt:
                blocks[1:] = (b for b in blocks[1:] if not re.match(r"\s*(NOTE|STYLE)\b", b))
            yield span, [line for block in blocks for line in block.split("\n") if line]


def _names_cue(body: list[str], is_vtt: bool) -> bool:
    """Whether the last line before a cue's times is its number or name."""
    if is_vtt:
        return len(body) > 1 and not body[-2]
    return len(body) > 1 and body[-1].isdigit()


def _without_repeats(cues: list[_Cue]) -> Iterator[_Cue]:
    """Captions that roll up, as YouTube's do, show each line again above the next."""
    last = None
    for span, lines in cues:
        shown = [_STYLE.sub("", line) for line in lines]
        is_repeat = shown[:1] == [last] and not _WORD_TIME.search(lines[0])
        yield span, lines[1:] if is_repeat else lines
        last = shown[-1] if shown else last


def _voices(lines: list[str]) -> Iterator[tuple[str | None, str]]:
    """The lines of a cue as plain text, each with the speaker that a <v> tag gives it."""
    voice = None
    for line in lines:
        for index, piece in enumerate(_VOICE.split(line)):
            if index % 2:
                voice = html.unescape(piece).strip()
                continue
            piece = _STYLE.sub("", _READING_AID.sub("", _LINE_BREAK.sub(" ", piece)))
            # Our own SRT keeps text from being read as a tag with an invisible word joiner.
            piece = " ".join(html.unescape(piece).replace("\u2060", "").split())
            if piece := _NEW_SPEAKER.sub("", piece):
                yield voice, piece
