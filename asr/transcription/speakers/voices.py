"""Finding the voices among a recording's embeddings, by agglomerative clustering.

An embedding of a short phrase is mostly noise, so its cosine with any other is low. Cosines are
divided by what the phrases' lengths lead one to expect. The similarity of two clusters is then
about 1 for one voice, however long their phrases are.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

_SHORTEST = 0.6  # seconds; shorter phrases cluster by their words as much as by their voice
# Two clusters are different voices if their similarity is below the first figure by more than its
# uncertainty, which is the second figure over the root of the smaller cluster's weight.
_SAME_VOICE, _UNCERTAINTY = 0.75, 0.25
# A voice needs this many seconds, or this share of the speech. Less may be laughter or overlap.
_LEAST_SECONDS, _LEAST_SHARE = 5.0, 0.05
_BLOCK = 500  # phrases that are added at a time, and clusters that are kept between blocks


def reliability(seconds: np.ndarray) -> np.ndarray:
    """The usual cosine of two phrases of this length in one voice, as measured for CAM++."""
    seconds = np.maximum(seconds, 0.1)
    return 0.8 * seconds / (seconds + 0.7)


def unit_length(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-9)


@dataclass(frozen=True)
class _Cluster:
    total: np.ndarray  # the sum of its embeddings, each times the root of its reliability
    weight: float  # the sum of their reliabilities
    seconds: float

    def __add__(self, other: _Cluster) -> _Cluster:
        return _Cluster(
            self.total + other.total, self.weight + other.weight, self.seconds + other.seconds
        )


def find_voices(embeddings: np.ndarray, seconds: np.ndarray, count: int | None) -> np.ndarray:
    """[voices, dimensions], from [phrases, dimensions]. All rows have unit length.

    `count` is the number of voices, if it is known. There are never more voices than phrases.
    """
    usable = np.flatnonzero(seconds >= _SHORTEST)
    if len(usable) < (count or 1):
        usable = np.sort(np.argsort(-seconds)[: count or 1])
    weights = reliability(seconds)
    clusters: list[_Cluster] = []
    for first in range(0, len(usable), _BLOCK):
        # Only the largest clusters go on to the next block, so that time grows with the length.
        if len(clusters) > _BLOCK:
            *_, merged = _stages(clusters, down_to=_SAME_VOICE)
            clusters = _largest(merged, _BLOCK)
        clusters += [
            _Cluster(embeddings[n] * np.sqrt(weights[n]), weights[n], seconds[n])
            for n in usable[first : first + _BLOCK]
        ]
    least = min(_LEAST_SECONDS, _LEAST_SHARE * seconds[usable].sum())
    voices = _counted(clusters, count, least) if count else _distinct(clusters, least)
    return unit_length(np.array([voice.total for voice in voices]))


def _largest(clusters: list[_Cluster], count: int) -> list[_Cluster]:
    return sorted(clusters, key=lambda cluster: -cluster.seconds)[:count]


def _distinct(clusters: list[_Cluster], least: float) -> list[_Cluster]:
    *_, merged = _stages(clusters, _SAME_VOICE, _UNCERTAINTY)
    return [each for each in merged if each.seconds >= least] or _largest(merged, 1)


def _counted(clusters: list[_Cluster], count: int, least: float) -> list[_Cluster]:
    """The last stage with `count` clusters of the least size, or else the one that is closest."""
    best, reached = clusters, 0.0
    for stage in _stages(clusters):
        largest = _largest(stage, count)
        if len(largest) == count and (size := min(largest[-1].seconds, least)) >= reached:
            best, reached = largest, size
    return best


def _stages(
    clusters: list[_Cluster], down_to: float = -np.inf, uncertainty: float = 0.0
) -> Iterator[list[_Cluster]]:
    """The clusters before and after each merge of the most similar pair that may be one voice."""
    alive = dict(enumerate(clusters))
    means = np.array([each.total / each.weight for each in clusters])
    floors = np.array([down_to - uncertainty / np.sqrt(each.weight) for each in clusters])
    similarity = means @ means.T
    np.fill_diagonal(similarity, -np.inf)
    allowed = np.where(similarity > np.minimum.outer(floors, floors), similarity, -np.inf)
    while True:
        yield list(alive.values())
        kept, gone = divmod(int(allowed.argmax()), len(clusters))
        if allowed[kept, gone] == -np.inf:
            return
        share = alive[kept].weight / (alive[kept].weight + alive[gone].weight)
        row = share * similarity[kept] + (1 - share) * similarity[gone]
        alive[kept] += alive.pop(gone)
        floors[kept] = down_to - uncertainty / np.sqrt(alive[kept].weight)
        for matrix, values in (
            (similarity, row),
            (allowed, np.where(row > np.minimum(floors, floors[kept]), row, -np.inf)),
        ):
            matrix[kept] = matrix[:, kept] = values
            matrix[gone] = matrix[:, gone] = -np.inf
