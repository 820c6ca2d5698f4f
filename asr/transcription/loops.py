"""Keeping loops out of transcripts. Length normalization favours them, as repeats are cheap.

A loop can't be told from real repetition by its text. So a repetitive window is cut and decoded
again: what was really said many times is then found in its parts.
"""

from collections import Counter
from collections.abc import Sequence
from itertools import groupby

from asr.models.tokenizer import Tokenizer
from asr.search import Hypothesis
from asr.text.scripts import UNSPACED

_FASTEST_WORDS = 8  # a second; nobody speaks faster, so a longer text was made up
_WORDS_A_CHARACTER = 0.6  # of Chinese or Japanese
_RUN = 4  # tokens
_REPEATED_RUNS = 10  # in a row, to be repetitive; a word that is said five times has fewer


def sound_hypotheses(
    hypotheses: Sequence[Hypothesis], tokenizer: Tokenizer, seconds: float
) -> list[Hypothesis]:
    """The hypotheses that can be printed, in order. If none can, the window is to be redone."""

    def is_sound(hypothesis: Hypothesis) -> bool:
        tokens = hypothesis.tokens[:-1]
        text = tokenizer.decode(tokens)
        words = len(text.split()) + _WORDS_A_CHARACTER * len(UNSPACED.findall(text))
        too_many = words > _FASTEST_WORDS * (seconds + 0.5)
        return not (hypothesis.cut_short or too_many or without_loop(tokens) != tokens)

    sound = list(filter(is_sound, hypotheses))
    if sound and sound[0] is not hypotheses[0]:
        # A runner-up will do if it lost only through normalization. If not, it may lack words.
        return [each for each in sound if each.logprob > hypotheses[0].logprob]
    return sound


def without_loop(tokens: tuple[int, ...]) -> tuple[int, ...]:
    """The tokens before the first long stretch that only repeats what comes three times."""
    runs = [tokens[start : start + _RUN] for start in range(len(tokens) - _RUN + 1)]
    counts = Counter(runs)
    firsts = {run: start for start, run in reversed(list(enumerate(runs)))}
    repeated = [counts[run] >= 3 and firsts[run] < start for start, run in enumerate(runs)]
    for repeats, group in groupby(range(len(runs)), repeated.__getitem__):
        if repeats and len(stretch := list(group)) >= _REPEATED_RUNS:
            return tokens[: stretch[0]]
    return tokens
