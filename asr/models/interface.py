"""What a model family supplies. Nothing above this package knows one family from another."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
import torch
from torch import Tensor

from asr.models.tokenizer import Tokenizer
from asr.search import Hypothesis, Objective, StepDecoder


@dataclass(frozen=True)
class Encoding:
    """The encoder's output for one window."""

    states: Tensor  # [positions, width]
    frames: int  # how many the audio itself has, without padding
    bias: Tensor  # [positions], added to the attention logits of each position
    places: Tensor | None = None  # [frames], each one's position, unless they are the first ones
    # For a family that times its words with the aligner: the audio, and the aligner's own encoding
    # of it if that is at hand already.
    samples: np.ndarray | None = None
    for_aligner: Encoding | None = None

    def to(self, device: torch.device | str) -> Encoding:
        """A copy for decoding and scoring, without what only the aligner needs."""
        places = None if self.places is None else self.places.to(device)
        return Encoding(self.states.to(device), self.frames, self.bias.to(device), places)


class Span(NamedTuple):
    """A part of one window of a batch."""

    item: int
    start: float  # seconds into the window
    end: float


class TokenTimes(NamedTuple):
    """Seconds into the window, each [tokens], without the end token."""

    starts: np.ndarray  # in order
    ends: np.ndarray
    peaks: np.ndarray  # the surest moment between a token's start and its end
    # Where the model looked as it wrote each token, in any order. Unlike the others, these are
    # not stretched over speech that it skipped.
    sources: np.ndarray


class SpeechDecoder(StepDecoder, Protocol):
    def token_times(self, item: int, hypothesis: Hypothesis) -> TokenTimes:
        """For a hypothesis of at least one token that was found or scored with this decoder."""

    def rough_token_times(self, item: int, hypothesis: Hypothesis) -> TokenTimes:
        """The same, less precisely where that saves time. The `sources` don't differ."""


Timer = Callable[[int, Hypothesis], TokenTimes]


class TimedDecoder:
    """A decoder, put together with its family's way of timing tokens."""

    returns_new_logits = True

    def __init__(
        self, decoder: StepDecoder, times: Timer, rough_times: Timer | None = None
    ) -> None:
        self.advance, self.select = decoder.advance, decoder.select
        self.token_times, self.rough_token_times = times, rough_times or times


class Memory(Protocol):
    """A batch of encoded windows, ready to be decoded any number of times."""

    def no_speech(self, best: Sequence[Hypothesis]) -> np.ndarray:
        """[windows], the probability that nothing is said, given each window's best text."""

    def languages(self, spans: Sequence[Span] | None = None) -> np.ndarray:
        """Probabilities of `Model.languages`: [windows, languages], or a row for each span."""

    def decoder(self, languages: Sequence[str | None], task: str) -> SpeechDecoder:
        """A fresh decoder with one row for each window."""


class Abilities(Protocol):
    """What can be asked of a model, or of a choice of models."""

    languages: tuple[str, ...]
    detects_language: bool
    tasks: tuple[str, ...]  # of transcribe and translate; the first is its default
    default_language: str | None  # that it writes unless it is told otherwise
    longest_window: float  # seconds


class Model(Abilities, Protocol):
    """Several threads call one model at once, so all state belongs to memories and decoders."""

    tokenizer: Tokenizer
    objective: Objective  # its start and end tokens, masks and length cap
    # The constant in the log-odds that a word is wrong. A family that is too sure has a higher one.
    error_bias: float

    def batch_limit(self, seconds: float) -> int:
        """How many windows of this length to decode together."""

    def encode(self, windows: Sequence[np.ndarray]) -> list[Encoding]:
        """Encode 16 kHz windows, each independently of the others."""

    def attend(self, encodings: Sequence[Encoding]) -> Memory: ...
