"""The text that is to be timed, as a list of words with their speakers."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from asr.audio.source import Source
from asr.datasets.conversations import is_ignored, join, turns_of
from asr.datasets.formats import detect_format
from asr.datasets.reading import Reading, opening, suffix_of
from asr.datasets.single import entries_for
from asr.datasets.transcripts import read_transcript
from asr.errors import AsrError, UsageError
from asr.files import read_text
from asr.text.characters import WRITTEN_WORD
from asr.text.markup import plain_text
from asr.text.scripts import separator
from asr.transcripts.reading import parse_transcripts
from asr.transcripts.subtitles import ends_sentence
from asr.transcripts.transcript import Transcript, turns

_ANNOTATION = re.compile(r"\[[^\[\]]{0,80}\]|<[^\s<>][^<>]{0,80}>")  # such as [laughs]
_WITH_NOTATION = ("STM", "CTM", "trn", "Sphinx")  # formats in which { a / b } is a choice

_Lines = list[tuple[str | None, str]]  # a speaker and a text


@dataclass(frozen=True, slots=True)
class ScriptWord:
    text: str  # exactly as given, with its leading space
    speaker: str | None
    is_speech: bool  # not an annotation, nor a symbol that stands alone
    closes: bool  # a sentence, a line or a turn


@dataclass(frozen=True)
class Script:
    name: str  # for messages
    words: tuple[ScriptWord, ...]
    notes: tuple[str, ...] = ()  # choices that were made in reading it


def read_script(
    text: str | os.PathLike[str] | Transcript, source: Source, format: str | None = None
) -> Script:
    """A string is the words themselves, and a path names a file in any transcript format."""
    notes: tuple[str, ...] = ()
    if isinstance(text, Transcript):
        name, lines = "the transcript", _lines_of(text)
    elif isinstance(text, str):
        name, (lines, notes) = "the text", _read_lines(text, source, None)
    elif isinstance(text, os.PathLike):
        name, path = os.fspath(text), Path(text)
        is_json = not format and suffix_of(path) == path.suffix == ".json" and path.is_file()
        own = parse_transcripts(read_text(path), name) if is_json and _is_ours(path) else []
        if len(own) == 1:  # this reader follows edits
            lines, notes = _lines_of(own[0].transcript), own[0].remarks
        else:
            lines, notes = _read_lines(path, source, format)
    else:
        raise UsageError(f"the text is a string, a Path or a Transcript, not {type(text).__name__}")
    words = tuple(_words(lines))
    if not any(word.is_speech for word in words):
        raise AsrError(f"{name} has no words")
    return Script(name, words, notes)


def _is_ours(path: Path) -> bool:
    return bool(re.search(r'"(format_version|checksum)"\s*:', start := opening(path))) and (
        '"utterances"' not in start
    )


def _lines_of(transcript: Transcript) -> _Lines:
    return [(label, each.text) for label, segments in turns(transcript) for each in segments]


def _read_lines(
    text: str | Path, source: Source, format: str | None
) -> tuple[_Lines, tuple[str, ...]]:
    if isinstance(text, Path) and not format and text.is_file():
        format = _prose_format(text, Path(source.name).stem)
    read = read_transcript(text, format=format)
    if read.format == "plain" and isinstance(text, Path) and text.is_file():
        return [(None, line) for _, line in Reading().lines(text)], read.notes
    [entry] = join(entries_for(source, read), mix=True)
    spoken = [turn for turn in turns_of(entry) if not is_ignored(turn.text)]
    has_channels = len({turn.channel for turn in spoken}) > 1
    lines: _Lines = []
    for turn in spoken:
        words = plain_text(turn.text) if read.format in _WITH_NOTATION else turn.text
        speaker = turn.speaker or (turn.channel if has_channels else None)
        lines += [(speaker, line) for line in words.splitlines()]
    return lines, read.notes


def _prose_format(path: Path, recording: str) -> str | None:
    """Lines begin or end with ids only if one names the recording. "007 is back" has none."""
    reading = Reading()
    format = detect_format(path, reading, one_transcript=True)
    if format not in ("plain", "turns"):
        return None
    lines = [line.split() for _, line in reading.lines(path)]
    return None if any(recording == w[0] or f"({recording})" == w[-1] for w in lines) else format


def _words(lines: Iterable[tuple[str | None, str]]) -> Iterator[ScriptWord]:
    before = ""
    for speaker, line in lines:
        line = " ".join(line.split())
        spoken = _ANNOTATION.sub(lambda match: " " * len(match[0]), line)
        for match in WRITTEN_WORD.finditer(line):
            start, end = match.span()
            if start:
                space = " " * (line[start - 1] == " ")
            else:
                space = separator(before, line) if before else " "
            is_speech = any(map(str.isalnum, spoken[start:end]))
            closes = end == len(line) or ends_sentence(match[0])
            yield ScriptWord(space + match[0], speaker, is_speech, closes)
        before = line or before
