"""Timed words to subtitle cues of at most two lines of 42 characters and 7 seconds."""

import math
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise

from asr.text.scripts import separator
from asr.transcripts.edits import timed_words
from asr.transcripts.transcript import Transcript, Word

LINE_WIDTH = 42  # a Chinese or Japanese character counts as two
LONGEST_CUE = 7.0  # seconds
_SHORTEST_CUE = 1.0  # seconds; a shorter one stays on screen if the next isn't due
_READING_SPEED = 17  # characters a second
_LINGER = 0.5  # seconds that a cue may outlast its speech, to be read
_PAUSE = 1.0  # seconds; no cue spans one
_SENTENCE_END = re.compile(r"(?<!\bMr)(?<!\bMrs)(?<!\bDr)(?<!\bSt)[.?!。？！…।؟][\"'”»]?$")
_CLAUSE_END = re.compile(r"[,;:，、；：—،][\"'”»]?$")


@dataclass(frozen=True)
class Cue:
    start: float
    end: float
    lines: tuple[str, ...]
    channel: str | None = None


def ends_sentence(text: str) -> bool:
    return bool(_SENTENCE_END.search(text))


def make_cues(transcript: Transcript) -> list[Cue]:
    """Cues in order of their start. Only those of different channels can overlap."""
    cues = []
    limit = math.floor((transcript.start + transcript.duration) * 1000) / 1000
    for channel in dict.fromkeys(segment.channel for segment in transcript.segments):
        words: list[Word] = []
        for segment in transcript.segments:
            if segment.channel == channel and segment.text.strip():
                first, *rest = timed_words(segment)
                space = separator(words[-1].word, first.word.lstrip()) if words else ""
                words += [replace(first, word=space + first.word.lstrip()), *rest]
        own = [cue for run in _runs(words) for cue in _divide(run, channel)]
        for cue, due in zip(own, [*(cue.start for cue in own[1:]), limit], strict=True):
            reading = cue.start + max(_SHORTEST_CUE, len("".join(cue.lines)) / _READING_SPEED)
            end = max(cue.end, min(reading, cue.end + _LINGER, due))
            cues.append(replace(cue, end=round(min(end, cue.start + LONGEST_CUE), 3)))
    return sorted(cues, key=lambda cue: cue.start)


def _width(text: str) -> int:
    return sum(1 + (unicodedata.east_asian_width(letter) in "WF") for letter in text)


def _runs(words: Sequence[Word]) -> Iterator[list[Word]]:
    """The words between long pauses, with any word that is wider than a line cut to fit."""
    run: list[Word] = []
    for word in words:
        if run and word.start - run[-1].end >= _PAUSE:
            yield run
            run = []
        text = re.sub(r"\s+", " ", word.word)
        size = len(text) if _width(text.strip()) <= LINE_WIDTH else LINE_WIDTH // 2
        each = (word.end - word.start) / max(1, len(text))  # seconds a character
        for first in range(0, len(text), max(1, size)):
            start, end = (word.start + each * min(at, len(text)) for at in (first, first + size))
            run.append(Word(text[first : first + size], round(start, 3), end, word.probability))
    if run:
        yield run


def _break_cost(word: Word, following: Word) -> float:
    """How much it disturbs a reader to break after this word."""
    punctuation = 0 if ends_sentence(word.word) else 1 if _CLAUSE_END.search(word.word) else 4
    # Short words are mostly articles and prepositions, which belong with what follows.
    dangling = punctuation > 1 and len(word.word.strip()) <= 3
    return (punctuation + dangling) * max(0.1, 1 - 2 * (following.start - word.end))


def _divide(words: Sequence[Word], channel: str | None) -> list[Cue]:
    """The division into cues that disturbs least, by dynamic programming."""
    offsets = [0, *accumulate(_width(word.word) for word in words)]
    breaks = [0, *(_break_cost(*pair) for pair in pairwise(words)), 0]

    def width(first: int, stop: int) -> int:
        return offsets[stop] - offsets[first] - words[first].word.startswith(" ")

    label = _width(f"{channel}: ") if channel else 0  # it opens the first line

    def layout(first: int, stop: int) -> tuple[float, int]:
        """The cost of one cue, and the word that opens its second line (`stop` for none)."""
        if label + width(first, stop) <= LINE_WIDTH or stop == first + 1:
            return 0, stop
        choices = (
            (breaks[at] / 5 + abs(width(first, at) - width(at, stop)) / LINE_WIDTH, at)
            for at in range(first + 1, stop)
            if max(label + width(first, at), width(at, stop)) <= LINE_WIDTH
        )
        return min(choices, default=(math.inf, stop))

    best = [(0.0, 0, 0)]  # for each stop: the total cost, the last cue's first word, its line break
    for stop in range(1, len(words) + 1):
        choices: list[tuple[float, int, int]] = []
        inside = 0.0
        for first in reversed(range(stop)):
            seconds = words[stop - 1].end - words[first].start
            if choices and (seconds > LONGEST_CUE or width(first, stop) > 2 * LINE_WIDTH + 1):
                break
            cost, at = layout(first, stop)
            cost += 1 + breaks[stop] + inside + 3 * max(0, _SHORTEST_CUE - seconds)
            choices.append((best[first][0] + cost, first, at))
            inside += 1.5 * (breaks[first] == 0)  # a sentence that ends inside the cue
        best.append(min(choices))

    cues, stop = [], len(words)
    while stop:
        _, first, at = best[stop]
        lines = [
            "".join(word.word for word in line).strip()
            for line in (words[first:at], words[at:stop])
        ]
        cues.append(
            Cue(words[first].start, words[stop - 1].end, tuple(filter(None, lines)), channel)
        )
        stop = first
    return [cue for cue in reversed(cues) if cue.lines]
