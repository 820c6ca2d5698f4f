"""Dividing windows into batches that fit in memory and keep every worker busy."""

import math
from collections.abc import Sequence

from asr.models.interface import Model

_MOST_BEAMS = 1536  # in one batch, unless a single window has more
_FIXED_SECONDS = 2.0  # a window costs as much as this much more audio


def plan_batches(
    model: Model, lengths: Sequence[Sequence[float]], width: int, workers: int
) -> list[list[int]]:
    """Indices into `lengths`, which has the seconds of the windows that must stay together.

    A batch holds windows of like length. Batches are equal in work, and a multiple of the workers
    in number, so that the workers finish together.
    """
    order = sorted(range(len(lengths)), key=lambda index: -max(lengths[index]))
    limits = [min(model.batch_limit(max(each)), max(1, _MOST_BEAMS // width)) for each in lengths]
    costs = [sum(each) + _FIXED_SECONDS * len(each) for each in lengths]
    count = workers * math.ceil(
        sum(len(each) / limit for each, limit in zip(lengths, limits, strict=True)) / workers
    )
    batches: list[list[int]] = []
    share, done, room = sum(costs) / max(1, count), 0.0, 0
    for index in order:
        if room < len(lengths[index]) or done + costs[index] / 2 > share * len(batches):
            batches.append([])
            room = limits[index] * 5 // 4  # equal work matters more than the exact limit
        batches[-1].append(index)
        done, room = done + costs[index], room - len(lengths[index])
    return batches
