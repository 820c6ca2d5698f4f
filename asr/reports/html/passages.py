"""An utterance's errors, grouped by the stretch of audio that holds them."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from asr.alignment.placement import Placed, find_edits, written_text
from asr.diagnosis.results import Error
from asr.evaluation.metrics import UtteranceScore
from asr.evaluation.results import Recording
from asr.text.normalizers import get_normalizer
from asr.transcription.results import DecodedWindow
from asr.transcripts.transcript import Segment, Word

LONGEST = 35.0  # seconds in a passage
_REACH = 5.0  # seconds of its sentences that are shown on each side of an error
_MARGIN = 0.6  # seconds around those


@dataclass(frozen=True)
class Mistake:
    """A run of wrong words that has no verdict."""

    reference: str
    hypothesis: str
    start: float
    end: float


@dataclass(frozen=True)
class MarkedWord:
    """A word that the recognizer wrote."""

    word: Word
    wrong: bool


@dataclass
class Passage:
    """A short utterance, or the sentences of a long one around errors that lie close together."""

    start: float
    end: float
    errors: dict[int, Error | Mistake]  # by their index in the utterance
    words: list[MarkedWord] = field(default_factory=list)


def compare_words(
    score: UtteranceScore, recording: Recording
) -> tuple[list[MarkedWord], list[Mistake]]:
    """The recognizer's own words against the reference, even where a hypothesis was given."""
    words = tuple(
        word if index else replace(word, word=f" {word.word.lstrip()}")
        for segment in recording.segments
        for index, word in enumerate(segment.words)
    )
    whole = DecodedWindow(*_extent(recording), recording.duration, words=words)
    placed = Placed(whole, written_text(whole))
    normalizer = get_normalizer(score.normalizer, score.language)
    edits = find_edits(score.reference, placed.text, normalizer)
    wrong = {index for edit in edits for index in placed.wrong_words(edit)}
    mistakes = [
        Mistake(edit.reference.strip(), placed.text[edit.start : edit.end].strip(), *times)
        for edit, times in zip(edits, map(placed.times, edits), strict=True)
    ]
    return [MarkedWord(word, index in wrong) for index, word in enumerate(words)], mistakes


def passages(
    errors: Sequence[Error | Mistake], words: Sequence[MarkedWord], recording: Recording | None
) -> list[Passage]:
    """In order of their starts."""
    if recording is None:  # it couldn't be read
        return [Passage(0, 0, dict(enumerate(errors)))]
    first, last = _extent(recording)
    if recording.duration <= LONGEST:
        return [Passage(first, last, dict(enumerate(errors)), list(words))]
    ranges = [
        (max(first, start - _MARGIN), min(last, end + _MARGIN), index)
        for index, error in enumerate(errors)
        for start, end in _ranges(error, recording.segments)
    ]
    found: list[Passage] = []
    for start, end, index in sorted(ranges):
        if not found or start > found[-1].end or end - found[-1].start > LONGEST:
            found.append(Passage(start, end, {}))
        found[-1].end = max(found[-1].end, end)
        found[-1].errors[index] = errors[index]
    spoken = sorted(words, key=_middle)
    for passage in found:
        at = bisect_left(spoken, passage.start, key=_middle)
        passage.errors = dict(sorted(passage.errors.items()))
        passage.words = spoken[at : bisect_right(spoken, passage.end, key=_middle)]
    return found


def _ranges(error: Error | Mistake, sentences: Sequence[Segment]) -> Iterator[tuple[float, float]]:
    """The audio to show for an error. Of one that spans a long pause, that is its two ends."""
    touched = [each for each in sentences if each.start <= error.end and error.start <= each.end]
    start = max(error.start - _REACH, min([error.start, *(each.start for each in touched)]))
    end = min(error.end + _REACH, max([error.end, *(each.end for each in touched)]))
    if end - start + 2 * _MARGIN <= LONGEST:
        yield start, end
    else:
        yield start, error.start + _REACH
        yield error.end - _REACH, end


def _middle(marked: MarkedWord) -> float:
    return (marked.word.start + marked.word.end) / 2


def _extent(recording: Recording) -> tuple[float, float]:
    return recording.source.start, recording.source.start + recording.duration
