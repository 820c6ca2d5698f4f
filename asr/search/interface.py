"""What the search asks of a model, and what it gives back."""

from dataclasses import dataclass, field
from typing import Protocol

from torch import Tensor


class StepDecoder(Protocol):
    """A model that predicts one token at a time, for a batch of prefixes, one a row.

    It begins with one row for each item of the batch, and owns whatever cache it needs. If it
    has a true `returns_new_logits`, the search may overwrite what `advance` returns.
    """

    def advance(self, tokens: Tensor) -> Tensor:
        """Append `tokens` [rows] to the prefixes; return next-token logits [rows, vocabulary].

        The first call gets the objective's start token in every row.
        """

    def select(self, parents: Tensor) -> None:
        """Make row i a copy of row `parents[i]`. Rows may be repeated or left out."""


@dataclass(frozen=True)
class Hypothesis:
    """A finished sequence. Its per-token tuples end with the end token."""

    tokens: tuple[int, ...]
    logprobs: tuple[float, ...]  # the model's, after masking
    bonuses: tuple[float, ...]  # the vocabulary's; negative where a bonus is taken back
    score: float  # sum(logprobs + bonuses) / len(tokens) ** alpha
    cut_short: bool  # it had to end: it looped, or reached the length cap
    # The decoder row that predicted each token, to look up what a decoder recorded on the way.
    rows: tuple[int, ...] = field(compare=False, repr=False)

    @property
    def logprob(self) -> float:
        return sum(self.logprobs)
