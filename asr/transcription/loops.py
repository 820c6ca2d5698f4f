"""Keeping loops out of transcripts. Length normalization favours them, as repeats are cheap."""

from collections import defaultdict
from collections.abc import Sequence

from asr.models.tokenizer import Tokenizer
from asr.search import Hypothesis

_FASTEST_WORDS = 8  # a second; nobody speaks faster, so a longer text was made up
_RUN = 4  # tokens


def sound_hypotheses(
    hypotheses: Sequence[Hypothesis], tokenizer: Tokenizer, seconds: float
) -> list[Hypothesis]:
    """Those that ended by themselves, with no more words than the audio can hold."""
    return [
        each
        for each in hypotheses
        if not each.cut_short
        and len(tokenizer.decode(each.tokens[:-1]).split()) <= _FASTEST_WORDS * (seconds + 0.5)
    ]


def without_loop(tokens: tuple[int, ...]) -> tuple[int, ...]:
    """The tokens up to the first repeat of a run that comes three times."""
    starts = defaultdict(list)
    for start in range(len(tokens) - _RUN + 1):
        starts[tokens[start : start + _RUN]].append(start)
    repeats = (each[1] for each in starts.values() if len(each) >= 3)
    return tokens[: min(repeats, default=len(tokens))]
