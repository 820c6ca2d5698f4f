"""What a model family supplies. Nothing above this package knows one family from another."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from asr.models.tokenizer import Tokenizer
from asr.search import Objective, StepDecoder


@dataclass(frozen=True)
class Encoding:
    """The encoder's output for one window."""

    states: Tensor  # [positions, width]
    frames: int  # how many the audio itself has, without padding
    bias: Tensor  # [positions], added to the attention logits of each position
    places: Tensor | None = None  # [frames], each one's position, unless they are the first ones

    def to(self, device: torch.device | str) -> "Encoding":
        places = None if self.places is None else self.places.to(device)
        return Encoding(self.states.to(device), self.frames, self.bias.to(device), places)


class SpeechDecoder(StepDecoder, Protocol):
    def attention(self, item: int, rows: Sequence[int]) -> np.ndarray:
        """Where in the audio each token of a hypothesis lies: [tokens, frames], higher is likelier.

        `rows` is `Hypothesis.rows`: the row that predicted the token, at each step so far.
        """


class Memory(Protocol):
    """A batch of encoded windows, ready to be decoded any number of times."""

    def identify(self) -> tuple[np.ndarray, np.ndarray]:
        """Probabilities of `Model.languages` [windows, languages], and of no speech [windows]."""

    def decoder(self, languages: Sequence[str], task: str) -> SpeechDecoder:
        """A fresh decoder with one row for each window."""


class Model(Protocol):
    """Several threads call one model at once, so all state belongs to memories and decoders."""

    tokenizer: Tokenizer
    objective: Objective  # its start and end tokens, masks and length cap
    languages: tuple[str, ...]
    translates: bool
    frame_seconds: float  # the time between two encoder positions

    def batch_limit(self, seconds: float) -> int:
        """How many windows of this length to decode together."""

    def encode(self, windows: Sequence[np.ndarray]) -> list[Encoding]:
        """Encode 16 kHz windows of at most 30 s, each independently of the others."""

    def attend(self, encodings: Sequence[Encoding]) -> Memory: ...
