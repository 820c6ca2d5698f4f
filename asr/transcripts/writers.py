"""A transcript as text, SRT, VTT, TSV, JSON or RTTM. Its words stay text in each."""

import csv
import html
import io
import json
import re
from collections.abc import Callable, Sequence
from dataclasses import asdict
from functools import reduce
from pathlib import PurePath

from asr.errors import UsageError, printable
from asr.text.scripts import separator
from asr.transcripts.edits import checksum, timed_words
from asr.transcripts.subtitles import LINE_WIDTH, MAX_LINES, Cue, ends_sentence, make_cues
from asr.transcripts.transcript import Segment, Transcript, turns

FORMATS = ("txt", "srt", "vtt", "tsv", "json", "rttm")
FORMAT_VERSION = 1  # of the JSON
_PARAGRAPH_PAUSE = 2.0  # seconds
_LONG_PARAGRAPH = 600  # characters; past this, the end of a sentence and a breath will do
_BREATH = 0.5  # seconds
_RTTM_PAUSE = 3.0  # seconds; a shorter one stays inside a line of RTTM


class Paragraphs:
    """Plain text, one segment at a time, so that it can be printed as it is finished."""

    def __init__(self, timestamps: bool = False) -> None:
        self._timestamps = timestamps
        self._last: Segment | None = None
        self._length = 0

    def add(self, segment: Segment) -> str:
        if not segment.text.strip():
            return ""
        last, self._last = self._last, segment
        text = printable(segment.text)
        if last is not None and last.label == segment.label:
            pause = segment.start - last.end
            is_long = self._length > _LONG_PARAGRAPH and ends_sentence(last.text)
            if pause < (_BREATH if is_long else _PARAGRAPH_PAUSE):
                self._length += len(text)
                return separator(last.text, text) + text
        self._length = len(text)
        time = f"[{_clock(segment.start)[:-4]}] " if self._timestamps else ""
        return ("\n\n" if last else "") + time + _prefix(segment.label) + text

    def end(self) -> str:
        return "\n" if self._last else ""


def _prefix(label: str | None) -> str:
    return f"{printable(label)}: " if label else ""


def _clock(seconds: float) -> str:
    """HH:MM:SS.mmm"""
    minutes, milliseconds = divmod(round(seconds * 1000), 60_000)
    return f"{minutes // 60:02}:{minutes % 60:02}:{milliseconds / 1000:06.3f}"


def to_text(transcript: Transcript, timestamps: bool = False) -> str:
    if transcript.settings.get("n_best", 1) > 1:
        return "".join(f"{each.score:.4f}\t{printable(each.text)}\n" for each in transcript.n_best)
    paragraphs = Paragraphs(timestamps)
    spoken = sorted(transcript.segments, key=lambda segment: segment.start)
    return "".join(map(paragraphs.add, spoken)) + paragraphs.end()


def _subtitles(cues: Sequence[Cue], point: str, escape: Callable[[str], str], before: int) -> str:
    blocks = []
    for number, cue in enumerate(cues, before + 1):
        first, *rest = map(printable, cue.lines)
        text = escape("\n".join(filter(None, [(_prefix(cue.label) + first).rstrip(), *rest])))
        times = f"{_clock(cue.start)} --> {_clock(cue.end)}".replace(".", point)
        blocks.append(f"{number}\n{times}\n{text}\n\n")
    return "".join(blocks)


def to_srt(cues: Sequence[Cue], before: int = 0) -> str:
    """`before` is the number of cues that the file has already, here and in the next two."""
    # SRT has no escapes. An invisible word joiner keeps tags, codes and arrows from being read.
    markup = re.compile(r"(?<=[<{\\])|(?<=--)(?=>)")
    return _subtitles(cues, ",", lambda text: markup.sub("\u2060", text), before)


def to_vtt(cues: Sequence[Cue], before: int = 0) -> str:
    heading = "" if before else "WEBVTT\n\n"
    return heading + _subtitles(cues, ".", lambda text: html.escape(text, quote=False), before)


def to_tsv(transcript: Transcript, cues: Sequence[Cue], before: int = 0) -> str:
    """One cue a row, with times in milliseconds, as openai-whisper has them."""

    def cell(text: str) -> str:  # a spreadsheet would take these for the start of a formula
        return re.sub(r"^(?=[=+\-@])", "'", printable(text).strip())

    labelled = any(segment.label for segment in transcript.segments)
    heading = "channel" if any(segment.channel for segment in transcript.segments) else "speaker"
    table = io.StringIO()
    writer = csv.writer(table, delimiter="\t", lineterminator="\n")
    if not before:
        writer.writerow(["start", "end", "text", *[heading] * labelled])
    for cue in cues:
        text = reduce(
            lambda text, line: text + separator(text, line) + line, filter(None, cue.lines)
        )
        times = round(cue.start * 1000), round(cue.end * 1000)
        writer.writerow([*times, cell(text), *[cell(cue.label or "")] * labelled])
    return table.getvalue()


def to_json(transcript: Transcript, name: str | None = None) -> str:
    """One line, so that several transcripts make JSON Lines."""
    fields = {"format_version": FORMAT_VERSION, "file": name, **vars(transcript)}
    del fields["resumed_seconds"]
    fields["checksum"] = checksum(transcript.text)
    fields["segments"] = [
        {**vars(segment), "checksum": checksum("".join(word.word for word in segment.words))}
        for segment in transcript.segments
    ]
    if transcript.settings.get("n_best", 1) == 1:
        del fields["n_best"]
    return json.dumps(fields, ensure_ascii=False, default=asdict) + "\n"


def to_rttm(transcript: Transcript, name: str | None = None) -> str:
    """Who spoke when, in NIST's format: a line for each stretch of one speaker's words."""

    def field(text: str) -> str:
        return "_".join(printable(text).split())

    recording, lines = field(PurePath(name or "").stem) or "recording", []
    for label, segments in turns(transcript):
        if not label:
            raise UsageError("RTTM needs speakers; transcribe with --speakers or --channels")
        spans: list[list[float]] = []
        for word in (word for segment in segments for word in timed_words(segment)):
            if spans and word.start - spans[-1][1] < _RTTM_PAUSE:
                spans[-1][1] = max(spans[-1][1], word.end)
            else:
                spans.append([word.start, word.end])
        for start, end in spans:
            times = f"{start:.3f} {end - start:.3f}"
            lines.append(f"SPEAKER {recording} 1 {times} <NA> <NA> {field(label)} <NA> <NA>\n")
    return "".join(lines)


def render(
    transcript: Transcript,
    output_format: str,
    name: str | None = None,
    *,
    timestamps: bool = False,
    line_width: int = LINE_WIDTH,
    max_lines: int = MAX_LINES,
) -> str:
    """The contents of a txt, srt, vtt, tsv, json or rttm file.

    JSON and RTTM record the recording's `name`. `timestamps` puts a time before each paragraph of
    txt. A cue of srt, vtt or tsv has at most `max_lines` lines of `line_width` characters.
    """
    if output_format not in FORMATS:
        raise UsageError(f"there is no format {output_format!r}; choose from {', '.join(FORMATS)}")
    if not isinstance(transcript, Transcript):
        raise UsageError(f"only a Transcript can be rendered, not {type(transcript).__name__}")
    if output_format == "txt":
        return to_text(transcript, timestamps)
    if output_format == "json":
        return to_json(transcript, name)
    if output_format == "rttm":
        return to_rttm(transcript, name)
    return _cue_text(transcript, make_cues(transcript, line_width, max_lines), output_format)


def _cue_text(
    transcript: Transcript, cues: Sequence[Cue], output_format: str, before: int = 0
) -> str:
    if output_format == "tsv":
        return to_tsv(transcript, cues, before)
    return (to_srt if output_format == "srt" else to_vtt)(cues, before)


class GrowingText:
    """A file's text in pieces, for a transcript that is still growing. It is valid after each."""

    FORMATS = ("txt", "srt", "vtt", "tsv")

    def __init__(
        self, output_format: str, timestamps: bool, line_width: int, max_lines: int
    ) -> None:
        self._format, self._layout = output_format, (line_width, max_lines)
        self._paragraphs, self._cues = Paragraphs(timestamps), 0

    def add(self, segments: Sequence[Segment]) -> str:
        if self._format == "txt":
            return "".join(map(self._paragraphs.add, segments))
        # It ends with its speech, so that its last cue can't overlap the next piece's first.
        piece = Transcript("", None, None, segments[-1].end, tuple(segments), (), (), {})
        cues, before = make_cues(piece, *self._layout), self._cues
        self._cues += len(cues)
        return _cue_text(piece, cues, self._format, before)
