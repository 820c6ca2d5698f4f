"""How much a rate, or a difference between two, would vary over other test sets like this one.

A speaker's utterances err alike, and so do the words of a recording, so the test set is as large
as its number of speakers, or else of recordings. The variance comes from leaving out each in turn
(the jackknife), and the interval from Student's t, which stays honest with very few of them.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy.special import stdtr, stdtrit

LEVEL = 0.05
# Five coin tosses all land alike one time in 16, so five changes can never be significant.
FEWEST_CHANGES = 6
# A set that happens to lack the hardest speakers has both a low rate and a small spread. So t alone
# holds the true rate only about 93 times in 100, and a rate's interval is made this much wider.
_SKEW = 1.1

Interval = tuple[float, float]
Unit = Literal["speakers", "recordings", "utterances", "blocks"]
Statistic = Callable[[np.ndarray], np.ndarray]  # sums of counts [n, k] -> their scores [n]

_POPULATIONS = {
    "speakers": "other speakers like these",
    "recordings": "other recordings like these",
    "utterances": "more speech from the same speakers",
    "blocks": "more of the same recording",
}


@dataclass(frozen=True)
class Grouping:
    """Which rows of counts go together. A row is an utterance, or a block of a long one."""

    unit: Unit
    groups: np.ndarray  # [rows], numbered from 0

    @property
    def count(self) -> int:
        return int(self.groups.max()) + 1


@dataclass(frozen=True)
class Uncertainty:
    unit: Unit  # what the set is taken to be a sample of
    count: int  # how many of them it has
    interval: Interval | None = None  # 95%; None where there is too little data for one
    p_value: float | None = None  # of a difference: two-sided, for a true difference of zero
    within: Interval | None = None  # for more speech from the very same speakers or recordings

    @property
    def generalizes_to(self) -> str:
        return _POPULATIONS[self.unit]


def group_rows(speakers: Sequence[str | None], rows: Sequence[int]) -> Grouping:
    """Given each utterance's speaker, and its number of rows."""
    if len(set(speakers) - {None}) > 1:
        numbers: dict[str | int, int] = {}
        keys = (index if name is None else name for index, name in enumerate(speakers))
        groups = [numbers.setdefault(key, len(numbers)) for key in keys]
        return Grouping("speakers", np.repeat(groups, rows))
    if len(rows) == 1 and rows[0] > 1:
        return Grouping("blocks", np.arange(rows[0]))
    unit: Unit = "recordings" if sum(rows) >= 2 * len(rows) else "utterances"
    return Grouping(unit, np.repeat(np.arange(len(rows)), rows))


def error_rate(sums: np.ndarray) -> np.ndarray:
    """The statistic of rows that are (errors, length)."""
    return sums[:, 0] / np.maximum(sums[:, 1], 1)


def rate_uncertainty(counts: np.ndarray, grouping: Grouping) -> Uncertainty:
    """`counts` is [rows, 2]: errors and reference length."""
    result = Uncertainty(grouping.unit, grouping.count)
    errors, length = counts.sum(0)
    if not _has_two_groups(counts[:, 1], grouping):
        return result
    if not errors:  # the largest share of wrong rows that could well have shown none
        return replace(result, interval=(0.0, 1 - (LEVEL / 2) ** (1 / len(counts))))
    rate = errors / length
    ceiling = max(1.0, 2 * rate)  # insertions can take a rate past 100%

    def interval(spread: _Spread | None) -> Interval | None:
        if spread is None:
            return None
        # Rates are skewed, since a few speakers are much harder than the rest, so the interval is
        # symmetric in their logarithm. One error more or less is always within it.
        ratio = np.exp(min(max(_SKEW * spread.margin, 1 / length) / rate, 50))
        return float(rate / ratio), float(min(rate * ratio, ceiling))

    widest, within = _spreads(counts, counts[:, 1], grouping, error_rate, 0.0)
    return replace(result, interval=interval(widest), within=interval(within))


def difference_uncertainty(
    first: np.ndarray,
    second: np.ndarray,
    lengths: np.ndarray,
    grouping: Grouping,
    statistic: Statistic = error_rate,
) -> Uncertainty:
    """Of the second system's score less the first's. Each has [rows, k] counts."""
    result = Uncertainty(grouping.unit, grouping.count)
    if not _has_two_groups(lengths, grouping):
        return result
    width = first.shape[1]

    def gap(sums: np.ndarray) -> np.ndarray:
        return statistic(sums[:, width:]) - statistic(sums[:, :width])

    counts = np.hstack([first, second])
    difference = float(gap(counts.sum(0, keepdims=True))[0])
    # A handful of changes says little about their spread. So the variance is that of a set with
    # two more changes of the usual size, one in each direction (after Agresti and Min, 2005).
    total = second.sum(0, keepdims=True)
    changed = (first != second).any(1)
    effects = statistic(total) - statistic(total + (first - second)[changed])
    effects = effects[effects != 0]
    usual = np.mean(effects**2) if len(effects) else 1 / lengths.sum() ** 2
    widest, within = _spreads(counts, lengths, grouping, gap, 2 * usual)

    def interval(spread: _Spread | None) -> Interval | None:
        if spread is None:
            return None
        margin = spread.margin
        if len(effects) < FEWEST_CHANGES:
            margin = max(margin, abs(difference))
        return difference - margin, difference + margin

    p_value = max(each.p_value(difference) for each in (widest, within or widest))
    p_value = min(max(p_value, 2 * 0.5 ** len(effects)), 1.0)
    return replace(result, interval=interval(widest), p_value=p_value, within=interval(within))


@dataclass(frozen=True)
class _Spread:
    standard_error: float
    degrees: float  # of freedom

    @property
    def margin(self) -> float:
        return float(stdtrit(self.degrees, 1 - LEVEL / 2)) * self.standard_error

    def p_value(self, estimate: float) -> float:
        return 2 * float(stdtr(self.degrees, -abs(estimate) / self.standard_error))


def _has_two_groups(lengths: np.ndarray, grouping: Grouping) -> bool:
    return bool(np.count_nonzero(np.bincount(grouping.groups, lengths)) > 1)


def _spreads(
    counts: np.ndarray, lengths: np.ndarray, grouping: Grouping, statistic: Statistic, extra: float
) -> tuple[_Spread, _Spread | None]:
    """Over the groups; and over the rows, where those differ. `extra` is added to the variance.

    Two speakers can agree by chance, so the first is never narrower than the second.
    """
    over_rows = _jackknife(counts, lengths, statistic, extra)
    if grouping.count == len(counts):
        return over_rows, None
    sums = np.zeros((grouping.count, counts.shape[1]))
    np.add.at(sums, grouping.groups, counts)
    over_groups = _jackknife(sums, np.bincount(grouping.groups, lengths), statistic, extra)
    return max(over_groups, over_rows, key=lambda spread: spread.margin), over_rows


def _jackknife(
    counts: np.ndarray, lengths: np.ndarray, statistic: Statistic, extra: float
) -> _Spread:
    total = counts.sum(0, keepdims=True)
    deviations = statistic(total - counts) - statistic(total)
    variance = (1 - 1 / len(counts)) * np.sum(deviations**2) + extra
    # Groups of unequal size are worth fewer equal ones (Kish's effective sample size).
    effective = lengths.sum() ** 2 / np.sum(lengths**2.0)
    return _Spread(float(np.sqrt(variance)), max(float(effective) - 1, 1.0))
