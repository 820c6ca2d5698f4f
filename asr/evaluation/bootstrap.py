"""How much a rate would vary over other test sets like this one (Bisani and Ney, 2004)."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

RESAMPLES = 2000


@dataclass(frozen=True)
class Bootstrap:
    unit: str  # what was resampled: speakers or utterances
    blocks: int  # how many of them there are
    interval: tuple[float, float] | None  # 95%; None with one block, or with no reference words
    p_value: float | None  # two-sided, for a true rate of zero: of use for differences


def resample(
    errors: Sequence[int], lengths: Sequence[int], speakers: Sequence[str | None]
) -> Bootstrap:
    """Resample sum(errors) / sum(lengths). A speaker's utterances err alike, so go together."""
    by_speaker = len(set(speakers) - {None}) > 1
    totals: dict[str | int, list[int]] = defaultdict(lambda: [0, 0])
    for index, (count, length, speaker) in enumerate(zip(errors, lengths, speakers, strict=True)):
        total = totals[speaker if by_speaker and speaker is not None else index]
        total[0] += count
        total[1] += length
    unit, blocks = "speakers" if by_speaker else "utterances", len(totals)
    if blocks < 2 or not any(lengths):
        return Bootstrap(unit, blocks, None, None)

    # Drawing how often each distinct (errors, length) occurs is the same as drawing blocks. It is
    # much faster on a large set, and doesn't depend on the order of the utterances.
    kinds, counts = np.unique(list(totals.values()), axis=0, return_counts=True)  # [kinds, 2]
    draws = np.random.default_rng(0).multinomial(blocks, counts / blocks, RESAMPLES)
    sums = draws @ kinds  # [resamples, 2]
    sums = sums[sums[:, 1] > 0]
    rates = sums[:, 0] / sums[:, 1]
    low, high = np.quantile(rates, [0.025, 0.975])
    tail = min(np.sum(rates <= 0), np.sum(rates >= 0))
    p_value = min(2 * (int(tail) + 1) / (len(rates) + 1), 1.0)
    return Bootstrap(unit, blocks, (float(low), float(high)), p_value)
