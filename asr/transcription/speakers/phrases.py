"""A transcript cut into phrases: runs of words that are short enough to have one speaker."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from asr.transcripts.edits import spells_text
from asr.transcripts.subtitles import ends_clause, ends_sentence
from asr.transcripts.transcript import Segment, Word

PAUSE = 0.3  # seconds, which end a phrase
_LONGEST = 3.0  # seconds


@dataclass(frozen=True)
class Phrase:
    segment: int  # an index into the transcript's segments
    position: int  # among that segment's phrases
    words: tuple[Word, ...]  # none, where the segment's words don't spell its text
    text: str
    start: float
    end: float

    @property
    def seconds(self) -> float:
        return self.end - self.start


def find_phrases(segments: Sequence[Segment]) -> list[Phrase]:
    """In order of their start. None spans a pause, or the end of a sentence."""
    phrases = []
    for index, segment in enumerate(segments):
        if not segment.words or not spells_text(segment):
            phrases.append(Phrase(index, 0, (), segment.text, segment.start, segment.end))
            continue
        parts = (tuple(words) for run in _runs(segment.words) for words in _halved(run))
        for position, words in enumerate(parts):
            text = "".join(word.word for word in words)
            phrases.append(Phrase(index, position, words, text, words[0].start, words[-1].end))
    return sorted(phrases, key=lambda phrase: phrase.start)


def _runs(words: Sequence[Word]) -> Iterator[Sequence[Word]]:
    first = 0
    for at in range(1, len(words)):
        if words[at].start - words[at - 1].end >= PAUSE or ends_sentence(words[at - 1].word):
            yield words[first:at]
            first = at
    yield words[first:]


def _halved(words: Sequence[Word]) -> Iterator[Sequence[Word]]:
    """A long run is cut near its middle, at a comma or a gap if there is one."""
    start, end = words[0].start, words[-1].end
    if end - start <= _LONGEST or len(words) == 1:
        yield words
        return

    def merit(at: int) -> float:
        before, after = words[at - 1], words[at]
        off_centre = abs((after.start - start) / (end - start) - 0.5)
        return after.start - before.end + 0.3 * ends_clause(before.word) - off_centre

    cut = max(range(1, len(words)), key=merit)
    yield from _halved(words[:cut])
    yield from _halved(words[cut:])
