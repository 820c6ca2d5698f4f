"""The probability that a word is right, and what else it may be.

A token's own probability is a poor guide. It is low wherever a comma or a capital could have come
instead, and it knows nothing of the words after it. So a logistic regression weighs it with the
search's rivals and with the words around it. recipes/benchmark/confidence.py fits the weights.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from asr.text.characters import bare
from asr.transcription.rivals import Rival
from asr.transcription.word_times import group_words
from asr.transcripts.transcript import DOUBTFUL, Word


class Weights(NamedTuple):
    """Of the log-odds that a word is wrong. Each multiplies a logarithm."""

    rivals: float  # the odds of the hypotheses that have another word there
    own: float  # the surprisal of its tokens, without punctuation
    neighbours: float  # the mean surprisal of the words near it


WEIGHTS = Weights(rivals=0.49, own=0.62, neighbours=0.51)
_FLOOR = 0.01  # added before each logarithm; smaller odds and surprisals tell nothing more
_NEAR = 3  # words on each side
_MOST_ALTERNATIVES = 3


def with_confidence(
    words: Sequence[Word],
    pieces: Sequence[str],
    logprobs: Sequence[float],
    rivals: Sequence[Rival],
    error_bias: float,
) -> tuple[Word, ...]:
    """A hypothesis's words, given each token's text and log-probability, and the model's bias."""
    texts = [word.word for word in words]
    differing = [each for each in rivals if each.words and not _is_same(each, texts)]
    chances = probabilities(evidence(pieces, logprobs, differing), error_bias)
    return tuple(
        replace(
            word,
            probability=chance,
            alternatives=_alternatives(index, differing) if chance < DOUBTFUL else (),
        )
        for index, (word, chance) in enumerate(zip(words, chances.round(4).tolist(), strict=True))
    )


def evidence(
    pieces: Sequence[str], logprobs: Sequence[float], rivals: Sequence[Rival]
) -> np.ndarray:
    """[words, weights]"""
    groups, surprisals = group_words(pieces), -np.minimum(logprobs, 0)
    odds = np.zeros(len(groups))
    for rival in rivals:  # one that is ahead there has lost by its later words
        odds[rival.words.start : rival.words.stop] += np.exp(min(rival.log_odds, 0))
    spoken = surprisals[: len(pieces)] * [bool(re.search(r"\w", each or "_")) for each in pieces]
    firsts = [group.start for group in groups]
    own, whole = (np.add.reduceat(each, firsts) for each in (spoken, surprisals[: len(pieces)]))
    beside = np.arange(-_NEAR, _NEAR + 1) != 0
    neighbours = np.convolve(np.pad(whole, _NEAR), beside / beside.sum(), "valid")
    return np.log(np.column_stack([odds, own, neighbours]) + _FLOOR)


def probabilities(evidence: np.ndarray, error_bias: float) -> np.ndarray:
    return 1 / (1 + np.exp(error_bias + evidence @ WEIGHTS))


def _is_same(rival: Rival, texts: Sequence[str]) -> bool:
    """As "anti-acids" is for "anti acids"."""
    own = "".join(texts[rival.words.start : rival.words.stop])
    return rival.text is not None and bare(rival.text) == bare(own)


def _alternatives(index: int, rivals: Sequence[Rival]) -> tuple[str, ...]:
    """Only those that can take this one word's place, and leave the others as they are."""
    texts: dict[str, str] = {}
    for rival in sorted(rivals, key=lambda rival: -rival.log_odds):
        if rival.text and bare(rival.text) and rival.words == range(index, index + 1):
            texts.setdefault(bare(rival.text), rival.text)
    return tuple(texts.values())[:_MOST_ALTERNATIVES]
