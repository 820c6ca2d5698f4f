"""Shortcuts that drop prefixes which are very unlikely to win. Each has a name."""

import math
from dataclasses import dataclass

import numpy as np

from asr.search.objective import Objective, Prefixes

_SHARED_TOKENS = 2  # prefixes that end in as many equal tokens have met again
_LAGS = (0, 1, 2)  # tokens by which one of them may be ahead, having left out a comma, say
# The share of the margin for a prefix that relies on a bonus which it may lose. A vocabulary lifts
# hundreds of first tokens close to the best, and following them all would be slow.
_BONUS_MARGIN = 0.65


@dataclass(frozen=True)
class Pruning:
    margin: float = math.inf  # nats behind the step's best
    merge: float = math.inf  # nats behind a prefix that has reached the same last tokens
    horizon: float = math.inf  # further tokens, at no cost, in which to overtake a finished one
    rank: int = 1  # the margin counts from the candidate at this place, so that as many go on

    @classmethod
    def for_width(cls, width: int) -> Pruning:
        """Limits that loosen as the beam widens, so that a wider beam does search further."""
        depth = math.log(width)
        return cls(margin=1.3 + depth, merge=0.2 * depth, horizon=3 * depth)

    def drop(
        self, candidates: Prefixes, objective: Objective, rivals: np.ndarray
    ) -> dict[str, np.ndarray]:
        """Which candidates each rule drops. `rivals` has the finished score that each must beat."""
        firsts = np.searchsorted(candidates.items, candidates.items)
        # A leader may owe its place to a bonus that it will lose, so a prefix must be behind
        # both with such bonuses and without them.
        secured, stops = (
            candidates.secured,
            np.searchsorted(candidates.items, candidates.items, "right"),
        )
        leaders = np.minimum(firsts + self.rank, stops) - 1
        surest = secured[np.lexsort((-secured, candidates.items))][leaders]
        behind = candidates.totals < candidates.totals[leaders] - _BONUS_MARGIN * self.margin
        reach = (candidates.length + 1 + self.horizon) ** objective.alpha
        return {
            "margin": behind & (secured < surest - self.margin),
            "merge": self._outdone(candidates, firsts),
            "horizon": candidates.totals / reach <= rivals,
        }

    def _outdone(self, candidates: Prefixes, firsts: np.ndarray) -> np.ndarray:
        """Prefixes that differ only further back mostly go on alike, so the worse stays worse."""
        outdone = np.zeros(len(candidates), bool)
        if candidates.length <= _SHARED_TOKENS + _LAGS[-1]:
            return outdone
        gains = candidates.logprobs + candidates.bonuses
        meetings: dict[tuple[int, ...], list[tuple[float, int, int]]] = {}
        for lag in _LAGS:
            stop = candidates.length - lag
            keys = np.column_stack(
                [candidates.items, candidates.tokens[:, :stop][:, -_SHARED_TOKENS:]]
            )
            totals = candidates.totals - gains[:, stop:].sum(1)
            for row, (key, total) in enumerate(zip(keys.tolist(), totals.tolist(), strict=True)):
                meetings.setdefault(tuple(key), []).append((total, row, lag))
        for met in meetings.values():
            rows = [row for _, row, _ in met]
            # A row that meets itself is repeating a word, and its count matters.
            if len(set(rows)) == len(rows) > 1:
                best = max(met)[0]
                outdone[[row for total, row, _ in met if total < best - self.merge - 1e-4]] = True
        # Two rows can outdo each other at different points; the leader always goes on.
        outdone[firsts] = False
        return outdone
