"""A transcript as text, SRT, VTT, TSV or JSON. Its words stay text in each."""

import csv
import html
import io
import json
import re
from collections.abc import Callable
from dataclasses import asdict

from asr.errors import UsageError, printable
from asr.text.scripts import separator
from asr.transcripts.subtitles import ends_sentence, make_cues
from asr.transcripts.transcript import Segment, Transcript

FORMATS = ("txt", "srt", "vtt", "tsv", "json")
FORMAT_VERSION = 1  # of the JSON
_PARAGRAPH_PAUSE = 2.0  # seconds
_LONG_PARAGRAPH = 600  # characters; past this, the end of a sentence and a breath will do
_BREATH = 0.5  # seconds


class Paragraphs:
    """Plain text, one segment at a time, so that it can be printed as it is finished."""

    def __init__(self) -> None:
        self._last: Segment | None = None
        self._length = 0

    def add(self, segment: Segment) -> str:
        if not segment.text.strip():
            return ""
        last, self._last = self._last, segment
        text = printable(segment.text)
        if last is not None and last.channel == segment.channel:
            pause = segment.start - last.end
            is_long = self._length > _LONG_PARAGRAPH and ends_sentence(last.text)
            if pause < (_BREATH if is_long else _PARAGRAPH_PAUSE):
                self._length += len(text)
                return separator(last.text, text) + text
        self._length = len(text)
        label = f"{printable(segment.channel)}: " if segment.channel else ""
        return ("\n\n" if last else "") + label + text

    def end(self) -> str:
        return "\n" if self._last else ""


def to_text(transcript: Transcript) -> str:
    if transcript.settings.get("n_best", 1) > 1:
        return "".join(f"{each.score:.4f}\t{printable(each.text)}\n" for each in transcript.n_best)
    paragraphs = Paragraphs()
    spoken = sorted(transcript.segments, key=lambda segment: segment.start)
    return "".join(map(paragraphs.add, spoken)) + paragraphs.end()


def _subtitles(transcript: Transcript, point: str, escape: Callable[[str], str]) -> str:
    def time(seconds: float) -> str:
        minutes, milliseconds = divmod(round(seconds * 1000), 60_000)
        return f"{minutes // 60:02}:{minutes % 60:02}:{milliseconds / 1000:06.3f}".replace(
            ".", point
        )

    blocks = []
    for number, cue in enumerate(make_cues(transcript), 1):
        label = f"{printable(cue.channel)}: " if cue.channel else ""
        text = escape(label + "\n".join(map(printable, cue.lines)))
        blocks.append(f"{number}\n{time(cue.start)} --> {time(cue.end)}\n{text}\n\n")
    return "".join(blocks)


def to_srt(transcript: Transcript) -> str:
    # SRT has no escapes. An invisible word joiner keeps tags, codes and arrows from being read.
    markup = re.compile(r"(?<=[<{\\])|(?<=--)(?=>)")
    return _subtitles(transcript, ",", lambda text: markup.sub("\u2060", text))


def to_vtt(transcript: Transcript) -> str:
    return "WEBVTT\n\n" + _subtitles(transcript, ".", lambda text: html.escape(text, quote=False))


def to_tsv(transcript: Transcript) -> str:
    """One cue a row, with times in milliseconds, as openai-whisper has them."""

    def cell(text: str) -> str:  # a spreadsheet would take these for the start of a formula
        return re.sub(r"^(?=[=+\-@])", "'", printable(text).strip())

    labelled = any(segment.channel for segment in transcript.segments)
    table = io.StringIO()
    writer = csv.writer(table, delimiter="\t", lineterminator="\n")
    writer.writerow(["start", "end", "text", *["channel"] * labelled])
    for cue in make_cues(transcript):
        text = separator(cue.lines[0], cue.lines[-1]).join(cue.lines)
        times = round(cue.start * 1000), round(cue.end * 1000)
        writer.writerow([*times, cell(text), *[cell(cue.channel or "")] * labelled])
    return table.getvalue()


def to_json(transcript: Transcript, name: str | None = None) -> str:
    """One line, so that several transcripts make JSON Lines."""
    fields = {"format_version": FORMAT_VERSION, "file": name, **vars(transcript)}
    del fields["resumed_seconds"]
    if transcript.settings.get("n_best", 1) == 1:
        del fields["n_best"]
    return json.dumps(fields, ensure_ascii=False, default=asdict) + "\n"


def render(transcript: Transcript, output_format: str, name: str | None = None) -> str:
    """The contents of a txt, srt, vtt, tsv or json file. JSON also records the file's `name`."""
    if output_format not in FORMATS:
        raise UsageError(f"there is no format {output_format!r}; choose from {', '.join(FORMATS)}")
    if not isinstance(transcript, Transcript):
        raise UsageError(f"only a Transcript can be rendered, not {type(transcript).__name__}")
    if output_format == "json":
        return to_json(transcript, name)
    return {"txt": to_text, "srt": to_srt, "vtt": to_vtt, "tsv": to_tsv}[output_format](transcript)
