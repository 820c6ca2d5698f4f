"""What a transcription returns. Times are seconds from the start of the recording."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Word:
    word: str  # with its leading space and its punctuation
    start: float
    end: float
    probability: float


@dataclass(frozen=True)
class Segment:
    """The text of one window."""

    id: int
    start: float
    end: float
    text: str
    avg_logprob: float
    words: tuple[Word, ...]
    channel: str | None = None


@dataclass(frozen=True)
class Alternative:
    """One of the N best transcripts. Over several windows, its figures are their sums."""

    text: str
    score: float
    logprob: float


@dataclass(frozen=True)
class Transcript:
    text: str
    language: str | None  # None where there is no speech to detect it on
    language_probability: float | None  # None where the language wasn't detected
    duration: float
    segments: tuple[Segment, ...]
    n_best: tuple[Alternative, ...]  # best first; the first is `text`
    warnings: tuple[str, ...]
    settings: dict[str, Any]
    # Seconds of speech whose text came from the journal of an interrupted run.
    resumed_seconds: float = field(default=0.0, compare=False)
    start: float = 0.0  # where the `duration` seconds that were transcribed begin


@dataclass(frozen=True)
class Failure:
    """A recording that couldn't be transcribed."""

    name: str
    cause: str
