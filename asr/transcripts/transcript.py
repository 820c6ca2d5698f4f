"""What a transcription returns. Times are seconds from the start of the recording."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any

DOUBTFUL = 0.9  # a word with a lower probability is worth checking


@dataclass(frozen=True)
class Word:
    word: str  # with its leading space and its punctuation
    start: float
    end: float
    probability: float
    speaker: str | None = None  # that of its segment
    # What else a doubtful word may be, likeliest first. Each can take the place of `word`.
    alternatives: tuple[str, ...] = ()


@dataclass(frozen=True)
class Segment:
    """A sentence, or a turn of speech that has no full stop. It has one speaker."""

    id: int
    start: float
    end: float
    text: str
    avg_logprob: float
    words: tuple[Word, ...]
    channel: str | None = None  # the label of its channel, where channels were transcribed apart
    language: str | None = None
    speaker: str | None = None  # known from the voice, or from the channel

    @property
    def label(self) -> str | None:
        """The name that every format shows for the segment."""
        return self.speaker or self.channel

    def with_speaker(self, speaker: str | None) -> Segment:
        """The segment with this speaker on it and on each of its words."""
        words = tuple(replace(word, speaker=speaker) for word in self.words)
        return replace(self, speaker=speaker, words=words)


@dataclass(frozen=True)
class Alternative:
    """One of the N best transcripts. Over several windows, its figures are their sums."""

    text: str
    score: float
    logprob: float


@dataclass(frozen=True)
class Transcript:
    text: str
    language: str | None  # that of most of the speech; None where it is not known
    language_probability: float | None  # None where the language wasn't detected
    duration: float
    segments: tuple[Segment, ...]
    n_best: tuple[Alternative, ...]  # best first; the first is `text`
    warnings: tuple[str, ...]
    settings: dict[str, Any]
    # Seconds of speech whose text came from the journal of an interrupted run.
    resumed_seconds: float = field(default=0.0, compare=False)
    start: float = 0.0  # where the `duration` seconds that were transcribed begin
    model: str | None = None  # the one that wrote it; several are joined with +


@dataclass(frozen=True)
class Failure:
    """A recording that couldn't be transcribed."""

    name: str
    cause: str


def turns(transcript: Transcript) -> Iterator[tuple[str | None, list[Segment]]]:
    """Each turn's label and its segments that have text, in the order spoken."""
    spoken = [segment for segment in transcript.segments if segment.text.strip()]
    spoken.sort(key=lambda segment: segment.start)
    for label, segments in groupby(spoken, key=lambda segment: segment.label):
        yield label, list(segments)


def join_models(names: Iterable[str | None]) -> str:
    """The `model` of a result that is made of several with these."""
    return "+".join(dict.fromkeys(each for name in names if name for each in name.split("+")))
