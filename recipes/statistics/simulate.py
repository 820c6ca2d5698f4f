"""Measure how often the intervals and the test are wrong, on simulated test sets.

Speakers differ in their error rates, and in which of two systems suits them. Utterances differ too,
and errors come in runs. Over all speakers, the two systems are equally good.
"""

import argparse
from dataclasses import dataclass

import numpy as np

from asr.evaluation.metrics import BLOCK, MOST_BLOCKS
from asr.evaluation.uncertainty import LEVEL, difference_uncertainty, group_rows, rate_uncertainty

SPEAKERS = (1, 2, 3, 5, 10, 40)
RATE = 0.1
# Standard deviations of the logarithm: of a speaker's rate, of a system's rate for one speaker,
# of an utterance's rate, and of the number of utterances that a speaker has.
SPEAKER, SUITS, UTTERANCE, SIZE = 0.5, 0.2, 0.5, 1.0


@dataclass(frozen=True)
class Figures:
    significant: float  # the share of sets in which a difference was found
    coverage: float  # the share whose interval held the true rate


def factors(rng: np.random.Generator, spread: float, size: int) -> np.ndarray:
    """Random factors whose mean is 1."""
    return rng.lognormal(-(spread**2) / 2, spread, size)


def count_errors(rng: np.random.Generator, rates: np.ndarray, words: np.ndarray) -> np.ndarray:
    """[rows, 2]: errors and words. A run of errors is 1.5 words long on average."""
    runs = rng.poisson(rates * words / 1.5)
    return np.stack([runs + rng.poisson(runs / 2), words], 1)


def speaker_sets(speakers: int, unequal: bool, trials: int, gain: float = 1.0) -> Figures:
    """The second system has `gain` times the errors of the first."""
    rng = np.random.default_rng([speakers, unequal])
    found = covered = 0
    for _ in range(trials):
        sizes = np.ceil(20 * factors(rng, SIZE * unequal, speakers)).astype(int) + 1
        owners = np.repeat(np.arange(speakers), sizes)
        words = rng.integers(3, 30, len(owners))
        own = RATE * factors(rng, SPEAKER, speakers)
        shared = own[owners] * factors(rng, UTTERANCE, len(owners))
        # With one speaker the claim is about that speaker, so the systems are equal for them.
        suits = [factors(rng, SUITS * (speakers > 1), speakers)[owners] for _ in range(2)]
        first = count_errors(rng, shared * suits[0], words)
        second = count_errors(rng, shared * suits[1] * gain, words)
        grouping = group_rows(list(map(str, owners)), [1] * len(owners))
        low, high = rate_uncertainty(first, grouping).interval
        covered += low <= (RATE if speakers > 1 else own[0]) <= high
        found += difference_uncertainty(first, second, words, grouping).p_value < LEVEL
    return Figures(found / trials, covered / trials)


def long_texts(rates: tuple[float, float], trials: int, length: int = 4000) -> Figures:
    """One text, whose difficulty drifts: stretches of 100 words correlate by 0.3 with the next."""
    rng = np.random.default_rng(length)
    stretches = length // BLOCK
    words, blocks = np.full(stretches, BLOCK), min(stretches, MOST_BLOCKS)
    starts = np.arange(blocks) * stretches // blocks
    grouping = group_rows([None], [blocks])
    found = covered = 0
    for _ in range(trials):
        drift = rng.normal(size=stretches)
        for index in range(1, stretches):
            drift[index] = 0.3 * drift[index - 1] + np.sqrt(1 - 0.3**2) * drift[index]
        hard = np.exp(UTTERANCE * drift - UTTERANCE**2 / 2)
        first, second = (
            np.add.reduceat(count_errors(rng, rate * hard, words), starts) for rate in rates
        )
        low, high = rate_uncertainty(first, grouping).interval
        covered += low <= rates[0] <= high
        found += difference_uncertainty(first, second, first[:, 1], grouping).p_value < LEVEL
    return Figures(found / trials, covered / trials)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=4000)
    trials = parser.parse_args().trials
    print("| Speakers | Sizes | False significance | Coverage | 10% against 7% is found |")
    print("|---|---|---|---|---|")
    for speakers in SPEAKERS:
        for unequal in (False, True):
            equal = speaker_sets(speakers, unequal, trials)
            power = speaker_sets(speakers, unequal, trials // 4, gain=0.7).significant
            cells = f"{equal.significant:.1%} | {equal.coverage:.1%} | {power:.0%}"
            print(f"| {speakers} | {'unequal' if unequal else 'equal'} | {cells} |")
    equal, apart = (long_texts(rates, trials) for rates in ((0.08, 0.08), (0.04, 0.12)))
    print(
        f"One text of 4,000 words: false significance {equal.significant:.1%}, coverage "
        f"{equal.coverage:.1%}; 4% against 12% is found in {apart.significant:.1%}"
    )


if __name__ == "__main__":
    main()
