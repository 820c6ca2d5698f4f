"""What decoding makes of a window. Times are seconds from the start of the recording."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

from asr.audio import clock
from asr.transcription.windows import Window
from asr.transcripts.transcript import Alternative, Word

if TYPE_CHECKING:
    from asr.models.interface import Encoding

ProblemKind = Literal["no words", "missing words", "loop", "failure"]
_MESSAGES = {
    "no words": "no words were found for the speech from {} to {}",
    "missing words": "words may be missing from {} to {}",
    "loop": "the model repeated itself or ran on from {} to {}",
    "failure": "the speech from {} to {} couldn't be decoded",
}


@dataclass(frozen=True)
class Problem:
    """Something that is still wrong with a window's text. It becomes a warning."""

    kind: ProblemKind
    start: float
    end: float
    cause: str = ""

    def __str__(self) -> str:
        message = _MESSAGES[self.kind].format(clock(self.start), clock(self.end))
        return f"{message}: {self.cause}" if self.cause else message


@dataclass(frozen=True)
class DecodedWindow:
    start: float
    end: float
    seconds: float  # of audio, which is less than end - start where pauses were shortened
    pauses: tuple[tuple[float, float], ...] = ()  # what was left out: (start, end)
    model: str | None = None
    language: str | None = None
    language_probability: float | None = None  # None where it wasn't detected
    avg_logprob: float = 0.0
    tokens: tuple[int, ...] = ()  # of `text`, without the end token; none where it is not speech
    words: tuple[Word, ...] = ()
    alternatives: tuple[Alternative, ...] = (Alternative("", 0, 0),)  # distinct texts, best first
    problems: tuple[Problem, ...] = ()
    seam: str | None = None  # the text of `Window.seam`
    seam_audio: Window | None = field(default=None, compare=False, repr=False)  # until it has one
    # Its first word is one that has no capital inside a sentence.
    opens_with_common_word: bool = False
    redecoded_seconds: float = 0.0  # of audio that was decoded again for it
    search_work: int = field(default=0, compare=False)  # the prefixes that its search extended
    encoding: Encoding | None = field(default=None, compare=False, repr=False)

    @classmethod
    def blank(cls, window: Window) -> DecodedWindow:
        pieces = window.pieces()
        edges = (pieces[:, :2] + pieces[:, 2:]).ravel().tolist()
        pauses = tuple(zip(edges[1:-1:2], edges[2::2], strict=True))
        return cls(window.start, window.end, window.seconds, pauses)

    @property
    def text(self) -> str:
        return self.alternatives[0].text


@dataclass(frozen=True)
class Stretch:
    """A part of a window that is in one language, or all of it."""

    first: int  # frames of the window
    stop: int
    languages: dict[str, float]  # their probabilities, as the model heard this stretch alone
    weight: float  # from 0 to 1: how much speech those rest on
    windows: tuple[DecodedWindow, ...] = ()  # once it has been decoded, as it was finally cut
    # For `Window.detector_encoding`, where the stretch is a whole window.
    detector_encoding: Encoding | None = field(default=None, compare=False, repr=False)
