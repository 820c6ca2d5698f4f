"""Timed words to subtitle cues of a few short lines and at most 7 seconds."""

import math
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import accumulate, pairwise

from asr.errors import UsageError
from asr.text.scripts import separator
from asr.transcripts.edits import timed_words
from asr.transcripts.transcript import Transcript, Word, turns

LINE_WIDTH = 42  # a Chinese or Japanese character counts as two
MAX_LINES = 2
LINE_WIDTHS, LINE_COUNTS = range(10, 201), range(1, 5)  # that may be chosen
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
    lines: tuple[str, ...]  # the first is empty where the label fills it
    label: str | None = None


def ends_sentence(text: str) -> bool:
    return bool(_SENTENCE_END.search(text))


def ends_clause(text: str) -> bool:
    return bool(_CLAUSE_END.search(text))


def check_layout(line_width: int, max_lines: int) -> None:
    for name, value, allowed in (
        ("the line width", line_width, LINE_WIDTHS),
        ("the number of lines", max_lines, LINE_COUNTS),
    ):
        if not isinstance(value, int) or value not in allowed:
            raise UsageError(f"{name} is from {allowed[0]} to {allowed[-1]}, not {value!r}")


def make_cues(
    transcript: Transcript, line_width: int = LINE_WIDTH, max_lines: int = MAX_LINES
) -> list[Cue]:
    """Cues in order of their start, each of one speaker. They overlap only where speech does."""
    check_layout(line_width, max_lines)
    cues = []
    for label, segments in turns(transcript):
        words: list[Word] = []
        for segment in segments:
            first, *rest = timed_words(segment)
            space = separator(words[-1].word, first.word.lstrip()) if words else ""
            words += [replace(first, word=space + first.word.lstrip()), *rest]
        for run in _runs(words, line_width):
            cues += _divide(run, label, line_width, max_lines)
    cues.sort(key=lambda cue: cue.start)
    limit = math.floor((transcript.start + transcript.duration) * 1000) / 1000
    return list(map(_held, cues, [*(cue.start for cue in cues[1:]), limit], strict=False))


def _held(cue: Cue, due: float) -> Cue:
    """The cue, kept on screen long enough to be read, but no later than the next is `due`."""
    reading = cue.start + max(_SHORTEST_CUE, len("".join(cue.lines)) / _READING_SPEED)
    end = max(cue.end, min(reading, cue.end + _LINGER, due))
    return replace(cue, end=round(min(end, cue.start + LONGEST_CUE), 3))


def _width(text: str) -> int:
    return sum(1 + (unicodedata.east_asian_width(letter) in "WF") for letter in text)


def _runs(words: Sequence[Word], line_width: int) -> Iterator[list[Word]]:
    """The words between long pauses, with any word that is wider than a line cut to fit."""
    run: list[Word] = []
    for word in words:
        if run and word.start - run[-1].end >= _PAUSE:
            yield run
            run = []
        text = re.sub(r"\s+", " ", word.word)
        size = len(text) if _width(text.strip()) <= line_width else line_width // 2
        each = (word.end - word.start) / max(1, len(text))  # seconds a character
        for first in range(0, len(text), max(1, size)):
            start, end = (word.start + each * min(at, len(text)) for at in (first, first + size))
            run.append(Word(text[first : first + size], round(start, 3), end, word.probability))
    if run:
        yield run


def _break_cost(word: Word, following: Word) -> float:
    """How much it disturbs a reader to break after this word."""
    punctuation = 0 if ends_sentence(word.word) else 1 if ends_clause(word.word) else 4
    # Short words are mostly articles and prepositions, which belong with what follows.
    dangling = punctuation > 1 and len(word.word.strip()) <= 3
    return (punctuation + dangling) * max(0.1, 1 - 2 * (following.start - word.end))


def _divide(words: Sequence[Word], label: str | None, line_width: int, max_lines: int) -> list[Cue]:
    """The division into cues that disturbs least, by dynamic programming."""
    offsets = [0, *accumulate(_width(word.word) for word in words)]
    breaks = [0, *(_break_cost(*pair) for pair in pairwise(words)), 0]
    label_width = _width(f"{label}: ") if label else 0  # it opens the first line

    def width(first: int, stop: int) -> int:
        return offsets[stop] - offsets[first] - (first < stop and words[first].word[0] == " ")

    @lru_cache(maxsize=10_000)
    def wrap(first: int, stop: int, lines: int, indent: int) -> tuple[float, tuple[int, ...]]:
        """The cost of the words on that many lines, and the word that opens each later line."""
        if lines == 1:
            return 0 if indent + width(first, stop) <= line_width else math.inf, ()
        choices: list[tuple[float, tuple[int, ...]]] = [(math.inf, ())]
        for at in range(first + (not indent), stop):  # a long label may have a line to itself
            if indent + width(first, at) > line_width and at > first:
                break
            cost, later = wrap(at, stop, lines - 1, 0)
            uneven = abs(width(first, at) - width(at, stop) / (lines - 1)) / line_width
            choices.append((cost + breaks[at] / 5 + uneven, (at, *later)))
        return min(choices)

    def layout(first: int, stop: int) -> tuple[float, tuple[int, ...]]:
        """`wrap` on as few lines as possible. One word is a cue even if it doesn't fit."""
        for lines in range(1, max_lines + 1):
            if (wrapped := wrap(first, stop, lines, label_width))[0] < math.inf:
                return wrapped
        return 0 if stop == first + 1 else math.inf, ()

    # For each stop: the total cost, and the words that open the last cue's lines.
    best: list[tuple[float, tuple[int, ...]]] = [(0.0, ())]
    for stop in range(1, len(words) + 1):
        choices: list[tuple[float, tuple[int, ...]]] = []
        inside = 0.0
        for first in reversed(range(stop)):
            seconds = words[stop - 1].end - words[first].start
            too_wide = width(first, stop) >= max_lines * (line_width + 1)
            if choices and (seconds > LONGEST_CUE or too_wide):
                break
            cost, later = layout(first, stop)
            cost += 1 + breaks[stop] + inside + 3 * max(0, _SHORTEST_CUE - seconds)
            choices.append((best[first][0] + cost, (first, *later)))
            inside += 1.5 * (breaks[first] == 0)  # a sentence that ends inside the cue
        best.append(min(choices))

    cues, stop = [], len(words)
    while stop:
        starts = best[stop][1]
        lines = tuple(
            "".join(word.word for word in words[first:last]).strip()
            for first, last in pairwise([*starts, stop])
        )
        cues.append(Cue(words[starts[0]].start, words[stop - 1].end, lines, label))
        stop = starts[0]
    return [cue for cue in reversed(cues) if any(cue.lines)]
