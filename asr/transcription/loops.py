"""Keeping loops out of transcripts. Length normalization favours them, as repeats are cheap."""

import math
from collections import defaultdict
from collections.abc import Sequence

from asr.models.tokenizer import Tokenizer
from asr.search import Hypothesis
from asr.transcription.scripts import UNSPACED

_FASTEST_WORDS = 8  # a second; nobody speaks faster, so a longer text was made up
_FASTEST_REPEATED_WORDS = 4  # a second
_WORDS_A_CHARACTER = 0.6  # of Chinese or Japanese
_RUN = 4  # tokens
_REPEATED_RUNS = 10  # a word that is said five times has fewer


def sound_hypotheses(
    hypotheses: Sequence[Hypothesis], tokenizer: Tokenizer, seconds: float
) -> list[Hypothesis]:
    """Those that ended by themselves, and have no more words than the audio can hold.

    A repetitive one must also be likelier than all others before normalization, as repeats that
    were really spoken are.
    """
    repetitive = [_is_repetitive(each.tokens) for each in hypotheses]
    varied = [each for each, repeats in zip(hypotheses, repetitive, strict=True) if not repeats]
    likeliest = max((each.logprob for each in varied), default=-math.inf)
    sound = []
    for each, repeats in zip(hypotheses, repetitive, strict=True):
        text = tokenizer.decode(each.tokens[:-1])
        words = len(text.split()) + _WORDS_A_CHARACTER * len(UNSPACED.findall(text))
        fastest = _FASTEST_REPEATED_WORDS if repeats else _FASTEST_WORDS
        outdone = repeats and each.logprob < likeliest
        if not each.cut_short and not outdone and words <= fastest * (seconds + 0.5):
            sound.append(each)
    return sound


def without_loop(tokens: tuple[int, ...]) -> tuple[int, ...]:
    """The tokens up to the first repeat of a run that comes three times."""
    return tokens[: min((starts[1] for starts in _recurring(tokens)), default=len(tokens))]


def _is_repetitive(tokens: tuple[int, ...]) -> bool:
    return sum(len(starts) - 1 for starts in _recurring(tokens)) >= _REPEATED_RUNS


def _recurring(tokens: tuple[int, ...]) -> list[list[int]]:
    """Where each run of tokens starts that comes three times or more."""
    starts = defaultdict(list)
    for start in range(len(tokens) - _RUN + 1):
        starts[tokens[start : start + _RUN]].append(start)
    return [each for each in starts.values() if len(each) >= 3]
