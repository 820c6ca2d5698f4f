"""An utterance's errors, placed in time and grouped by the stretch of audio that holds them."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate

from asr.diagnosis.results import Error
from asr.evaluation.metrics import UtteranceScore
from asr.evaluation.results import Recording
from asr.text.alignment import Span
from asr.transcripts.transcript import Word

LONGEST = 35.0  # seconds in a passage: a window and its context
_CONTEXT = 0.6  # seconds on each side of a window's words


@dataclass(frozen=True)
class Mistake:
    """A run of wrong words that has no verdict."""

    reference: str
    hypothesis: str
    start: float
    end: float


@dataclass(frozen=True)
class Passage:
    """A short utterance, or one window of a long one."""

    start: float
    end: float
    words: list[Word]
    errors: list[Error | Mistake]


def mistakes(score: UtteranceScore, spans: list[Span], recording: Recording) -> Iterator[Mistake]:
    """Each wrong span, from its first word to its last; missing words, between their neighbours."""
    words = _words(recording)
    # Places are counted without white space, which is all that the words and the text differ in.
    ends = list(accumulate(_length(word.word) for word in words))
    middles = [_extent(recording)[0], *map(_middle, words), _extent(recording)[1]]
    place = 0
    for span in spans:
        reference, hypothesis = span.texts(score.reference, score.hypothesis)
        first = bisect_right(ends, place)
        place += _length(hypothesis)
        if not span.correct:
            wrong = words[first : bisect_right(ends, place - 1) + 1] if hypothesis else []
            times = (wrong[0].start, wrong[-1].end) if wrong else middles[first : first + 2]
            yield Mistake(reference, hypothesis, *times)


def passages(errors: Sequence[Error | Mistake], recording: Recording | None) -> list[Passage]:
    if recording is None:  # it couldn't be read
        return [Passage(0, 0, [], list(errors))]
    groups: dict[tuple[float, float], list[Error | Mistake]] = {}
    for error in errors:
        groups.setdefault(_bounds(error, recording), []).append(error)
    words = _words(recording)
    return [
        Passage(start, end, [word for word in words if start <= _middle(word) <= end], held)
        for (start, end), held in sorted(groups.items())
    ]


def _bounds(error: Error | Mistake, recording: Recording) -> tuple[float, float]:
    first, last = _extent(recording)
    if recording.duration <= LONGEST:
        return first, last
    touched = [s for s in recording.segments if s.start <= error.end and error.start <= s.end]
    start = min([error.start, *(each.start for each in touched)]) - _CONTEXT
    end = max([error.end, *(each.end for each in touched)]) + _CONTEXT
    # Where that is too much, what comes before the error goes first.
    start = max(first, start, min(end - LONGEST, error.start - _CONTEXT))
    return start, min(last, end, start + LONGEST)


def _extent(recording: Recording) -> tuple[float, float]:
    return recording.source.start, recording.source.start + recording.duration


def _words(recording: Recording) -> list[Word]:
    return [word for segment in recording.segments for word in segment.words]


def _middle(word: Word) -> float:
    return (word.start + word.end) / 2


def _length(text: str) -> int:
    return len("".join(text.split()))
