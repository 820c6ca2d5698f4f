"""What to transcribe, and how. Light to import: the command line reads its defaults here."""

from __future__ import annotations

import unicodedata
from collections.abc import Callable
from dataclasses import dataclass

from asr.errors import UsageError

MAX_BEAM_SIZE = 3000

Progress = Callable[[float, float], None]  # (done, total)


@dataclass(frozen=True)
class Options:
    """Settings of one run. Every API call that decodes takes these as keyword arguments."""

    language: str | None = None  # None detects it for each recording
    task: str = "transcribe"
    beam_size: int = 5
    alpha: float = 0.7
    vocabulary: tuple[str, ...] = ()
    n_best: int = 1
    speech_detection: bool = True

    def __post_init__(self) -> None:
        if isinstance(self.vocabulary, str):
            raise UsageError("the vocabulary is a list of terms, not one string")
        terms = (" ".join(unicodedata.normalize("NFC", term).split()) for term in self.vocabulary)
        object.__setattr__(self, "vocabulary", tuple(dict.fromkeys(filter(None, terms))))
        if self.language in ("", "auto"):
            object.__setattr__(self, "language", None)
        if self.task not in ("transcribe", "translate"):
            raise UsageError(f"the task is transcribe or translate, not {self.task!r}")
        if not 1 <= self.beam_size <= MAX_BEAM_SIZE:
            raise UsageError(f"the beam size is from 1 to {MAX_BEAM_SIZE}, not {self.beam_size}")
        if not 1 <= self.n_best <= MAX_BEAM_SIZE:
            raise UsageError(f"n-best is from 1 to {MAX_BEAM_SIZE}, not {self.n_best}")
        if not 0 <= self.alpha <= 2:
            raise UsageError(f"alpha is from 0 to 2, not {self.alpha}")

    @property
    def width(self) -> int:
        """Of the beam that is searched: an N-best list needs at least N."""
        return max(self.beam_size, self.n_best)
