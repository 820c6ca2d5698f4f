"""The one definition of a sequence's score. Beam search and forced scoring both step through it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from asr.search.interface import Hypothesis, StepDecoder
from asr.search.vocabulary import Vocabulary

LOOP_TOKENS = 40
LOOP_REPEATS = 4  # a loop is at least this many copies of one run of tokens
LOOP_VARIETY = 0.4  # or a tail in which at most this share of the token triples are distinct


@dataclass(frozen=True)
class Prefixes:
    """Sequences of equal length, one a decoder row."""

    items: np.ndarray  # [rows], the input that each row belongs to
    totals: np.ndarray  # [rows], float64 sums of log-probabilities and bonuses
    tokens: np.ndarray  # [rows, length]
    logprobs: np.ndarray  # [rows, length]
    bonuses: np.ndarray  # [rows, length]
    rows: np.ndarray  # [rows, length], the decoder row that predicted each token
    phrases: np.ndarray  # [rows], the node of the vocabulary's prefix tree
    held: np.ndarray  # [rows], the bonus given for a phrase that isn't complete yet

    @classmethod
    def empty(cls, count: int) -> Prefixes:
        reals, integers = np.zeros((count, 0), np.float32), np.zeros((count, 0), np.int32)
        zeros, roots = np.zeros(count), np.zeros(count, np.int64)
        return cls(np.arange(count), zeros, integers, reals, reals, integers, roots, zeros)

    def __getitem__(self, chosen: np.ndarray | slice) -> Prefixes:
        return Prefixes(**{name: values[chosen] for name, values in vars(self).items()})

    def union(self, others: Prefixes) -> Prefixes:
        """The distinct extensions that one step made, by item and best first."""
        both = Prefixes(
            **{name: np.concatenate([own, vars(others)[name]]) for name, own in vars(self).items()}
        )
        moves = np.column_stack([both.rows[:, -1], both.tokens[:, -1]])
        distinct = np.sort(np.unique(moves, axis=0, return_index=True)[1])
        return both[distinct[np.lexsort((-both.totals[distinct], both.items[distinct]))]]

    def __len__(self) -> int:
        return len(self.items)

    @property
    def length(self) -> int:
        return self.tokens.shape[1]

    @property
    def secured(self) -> np.ndarray:
        """[rows], the sums without the bonuses that may yet be taken back."""
        return self.totals - self.held


@dataclass(frozen=True)
class Objective:
    """score(y) = (sum of log P and bonuses over y's tokens) / T^alpha.

    T counts the generated tokens and the end token. No token adds more than 0 to the sum.
    """

    start: int  # fed to the decoder first, and not scored
    end: int
    alpha: float = 0.7
    max_tokens: int = 224  # the cap on T
    masked: tuple[int, ...] = ()
    masked_first: tuple[int, ...] = ()  # masked at the first step as well
    loop_tokens: int | None = None  # a prefix must end once this many of its last tokens loop
    vocabulary: Vocabulary | None = None

    def __post_init__(self) -> None:
        if self.alpha < 0 or self.max_tokens < 1:
            raise ValueError("alpha can't be negative, and max_tokens is at least 1")

    def normalize(self, total: float, length: int) -> float:
        return total / length**self.alpha

    def best_possible(self, totals: np.ndarray) -> np.ndarray:
        """No continuation can beat this score: sums only fall, and T is capped."""
        return totals / self.max_tokens**self.alpha

    def next_scores(
        self, decoder: StepDecoder, tokens: Tensor, prefixes: Prefixes
    ) -> tuple[Tensor, Tensor]:
        """Advance the decoder by the prefixes' last tokens. Returns each next token's
        log-probability, and what it adds to the sum: [rows, vocabulary]."""
        # A wide beam's logits are most of the memory, so they aren't copied without need.
        is_shared = not getattr(decoder, "returns_new_logits", False)
        logits = decoder.advance(tokens).to(torch.float32, copy=is_shared)
        masked = self._masks[prefixes.length == 0].to(logits.device)
        if self._masked_in_phrases and self.vocabulary is not None:
            # A masked symbol can be written as part of a listed phrase, such as AC/DC.
            offered = self.vocabulary.offers(prefixes.phrases, self._masked_in_phrases)
            places = tuple(torch.from_numpy(offered).to(logits.device))
            kept = logits[places]
            logits.index_fill_(1, masked, -torch.inf).index_put_(places, kept)
        else:
            logits.index_fill_(1, masked, -torch.inf)
        scores = logprobs = torch.log_softmax(logits, 1, out=logits)
        if self.vocabulary is not None:
            scores = self.vocabulary.add_bonus(logprobs, prefixes.phrases, prefixes.held)
        # The end token keeps its true probability where it is the only one allowed.
        if (ending := np.flatnonzero(self.must_end(prefixes.tokens))).size:
            rows = torch.from_numpy(ending).to(logits.device)
            scores[rows, : self.end] = -torch.inf
            scores[rows, self.end + 1 :] = -torch.inf
        return logprobs, scores

    def must_end(self, tokens: np.ndarray) -> np.ndarray:
        """Which prefixes [rows, length] have reached the cap or are looping."""
        length = tokens.shape[1]
        ending = np.full(len(tokens), length + 1 >= self.max_tokens)
        if self.loop_tokens is not None and length >= self.loop_tokens:
            # A search finds any way around an exact rule, such as a loop with a full stop here
            # and there. So few distinct triples in the tail count as a loop, too.
            tail = tokens[:, -self.loop_tokens :].astype(np.int64)
            triples = np.sort((tail[:, :-2] << 42) + (tail[:, 1:-1] << 21) + tail[:, 2:])
            ending |= (np.diff(triples) != 0).sum(1) + 1 <= LOOP_VARIETY * triples.shape[1]
            # A long loop's period is a distance at which the last two tokens came before.
            before = tokens[:, -2 : -3 - length // LOOP_REPEATS : -1]
            recur = (before[:, :-1] == tokens[:, -1:]) & (before[:, 1:] == tokens[:, -2:-1])
            for period in (np.flatnonzero(recur.any(0)) + 1).tolist():
                tail = tokens[:, -max(self.loop_tokens, LOOP_REPEATS * period) :]
                ending |= (tail[:, period:] == tail[:, :-period]).all(1)
        return ending

    def extend(
        self,
        prefixes: Prefixes,
        parents: np.ndarray,
        tokens: np.ndarray,
        logprobs: np.ndarray,
        scores: np.ndarray,
    ) -> Prefixes:
        """Append tokens to the rows `parents`, with the values that `next_scores` gave them."""
        old = prefixes[parents]
        bonuses = scores - logprobs
        phrases, held = old.phrases, old.held
        if self.vocabulary is not None:
            phrases, held = self.vocabulary.follow(phrases, held, tokens, bonuses)
        return Prefixes(
            old.items,
            old.totals + scores,
            np.column_stack([old.tokens, tokens.astype(np.int32)]),
            np.column_stack([old.logprobs, logprobs]),
            np.column_stack([old.bonuses, bonuses]),
            np.column_stack([old.rows, parents.astype(np.int32)]),
            phrases,
            held,
        )

    def finish(self, prefixes: Prefixes, row: int) -> Hypothesis:
        """The hypothesis in a row whose last token is the end token."""
        return Hypothesis(
            tuple(prefixes.tokens[row].tolist()),
            tuple(prefixes.logprobs[row].tolist()),
            tuple(prefixes.bonuses[row].tolist()),
            self.normalize(float(prefixes.totals[row]), prefixes.length),
            bool(self.must_end(prefixes.tokens[row : row + 1, :-1])[0]),
            tuple(prefixes.rows[row].tolist()),
        )

    @cached_property
    def _masked_in_phrases(self) -> frozenset[int]:
        return self.vocabulary.tokens.intersection(self.masked) if self.vocabulary else frozenset()

    @cached_property
    def _masks(self) -> tuple[Tensor, Tensor]:
        later, first = self.masked, self.masked + self.masked_first
        return torch.tensor(later, dtype=torch.long), torch.tensor(first, dtype=torch.long)
