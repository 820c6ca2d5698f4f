"""A language for each stretch of speech, from its own sound and from its neighbours'."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby, pairwise

import numpy as np

from asr.audio.speech import FRAME_SECONDS
from asr.transcription.results import Stretch
from asr.transcription.windows import LIKELY, Window, runs, to_frames

_LEAST_PROBABILITY = 1e-4  # detectors are never right to be surer than this
_FULL_WEIGHT_SECONDS = 3.0  # of speech
_LEAST_WEIGHT = 0.02
# Nats by which a stretch's own sound must outweigh many neighbours that all agree. Inside a window
# it takes fewer, since a needless cut costs little and the choice is made again afterwards.
CONTEXT_NATS, _WINDOW_CONTEXT_NATS = 6.0, 3.0
_CHANGE_PAUSE = to_frames(0.45)  # the language can change at a pause of this length
_SHORTEST_PHRASE = 0.9  # seconds of speech; a shorter phrase goes with the nearer neighbour
# A phrase disagrees if it gives its window's language less than this. Heard inside a window, even
# one in another language often gives it more than half.
_DISAGREEMENT = 0.8


def evidence_weight(speech_seconds: float) -> float:
    return min(1.0, speech_seconds / _FULL_WEIGHT_SECONDS)


def log_probabilities(probabilities: Mapping[str, float]) -> dict[str, float]:
    return {code: math.log(max(each, _LEAST_PROBABILITY)) for code, each in probabilities.items()}


def normalized(scores: Mapping[str, float]) -> dict[str, float]:
    """Log-probabilities that may be off by a constant, as probabilities."""
    best = max(scores.values())
    odds = {code: math.exp(score - best) for code, score in scores.items()}
    total = sum(odds.values())
    return {code: each / total for code, each in odds.items()}


def likeliest(scores: Mapping[str, float]) -> str:
    return max(scores, key=scores.__getitem__)


def in_context(
    stretch: Stretch, neighbours: Iterable[Stretch], nats: float = CONTEXT_NATS
) -> dict[str, float]:
    """A stretch's score for each language, in nats.

    Each language gets a bonus for its share of the neighbours' speech, which counts for more the
    less speech the stretch has itself. So a one-language recording stays in it, and one that
    moves between three languages favours those three.
    """
    shares: Counter[str] = Counter()
    total = 0.0
    for each in neighbours:
        total += each.weight
        shares.update({code: share * each.weight for code, share in each.languages.items()})
    bonus = nats / (total + 1) / max(stretch.weight, _LEAST_WEIGHT)
    own = log_probabilities(stretch.languages)
    return {code: score + bonus * shares[code] for code, score in own.items()}


def is_certain(stretch: Stretch) -> bool:
    """Whether no neighbours could give this stretch another language."""
    best, *others = sorted(log_probabilities(stretch.languages).values(), reverse=True) or [0]
    return not others or (best - others[0]) * max(stretch.weight, _LEAST_WEIGHT) >= CONTEXT_NATS


def phrases(window: Window) -> list[tuple[int, int]]:
    """The frames (first, stop) between which the language could change. They tile the window."""
    spans = runs(window.speech > LIKELY, _CHANGE_PAUSE)

    def seconds(span: tuple[int, int]) -> float:
        return float((window.speech[slice(*span)] > LIKELY).sum()) * FRAME_SECONDS

    while len(spans) > 1 and seconds(shortest := min(spans, key=seconds)) < _SHORTEST_PHRASE:
        index = spans.index(shortest)
        pauses = [window.frames[b[0]] - window.frames[a[1] - 1] for a, b in pairwise(spans)]
        index -= int(np.argmin([np.inf, *pauses, np.inf][index : index + 2]) == 0)
        spans[index : index + 2] = [(spans[index][0], spans[index + 1][1])]
    cuts = [(before[1] + after[0]) // 2 for before, after in pairwise(spans)]
    return list(pairwise([0, *cuts, len(window.frames)]))


def disagree(whole: Stretch, parts: Sequence[Stretch]) -> bool:
    """Whether a window's phrases are worth hearing one by one."""
    language = likeliest(whole.languages)
    # A short phrase has to disagree more.
    return any(part.languages[language] ** part.weight < _DISAGREEMENT for part in parts)


def group_by_language(parts: Sequence[Stretch]) -> list[Stretch]:
    """Join adjacent phrases that are in the same language, or all of them if none stands out.

    Where the language does change, neighbours say little about a doubtful phrase. It stays apart,
    so that the model that writes it can judge it alone.
    """

    def language(part: Stretch) -> str:
        others = [other for other in parts if other is not part]
        return likeliest(in_context(part, others, _WINDOW_CONTEXT_NATS))

    if len(set(map(language, parts))) == 1:
        return [_joined(parts)]
    groups = groupby(parts, lambda part: likeliest(part.languages))
    return [_joined(list(group)) for _, group in groups]


def _joined(parts: Sequence[Stretch]) -> Stretch:
    weight = sum(part.weight for part in parts)
    scores: Counter[str] = Counter()
    for part in parts:
        share = part.weight / min(1, max(weight, _LEAST_WEIGHT))
        scores.update({code: share * s for code, s in log_probabilities(part.languages).items()})
    return Stretch(parts[0].first, parts[-1].stop, normalized(scores), min(1.0, weight))
