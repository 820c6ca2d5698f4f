"""Forced scoring: of given sequences, or of the best paths through given alternatives."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch

from asr.search.interface import Hypothesis, StepDecoder
from asr.search.objective import Objective, Prefixes

Tokens = tuple[int, ...]

_SETTLED = 1  # slots without a choice, after which a limited search keeps only its best path


@dataclass(frozen=True)
class Lattice:
    """The sequences made of one alternative from each slot in turn, for one item of the batch.

    An alternative may be empty. The end token is added.
    """

    item: int
    slots: Sequence[Sequence[Tokens]]


class _Path(NamedTuple):
    lattice: int
    slot: int
    pending: Tokens  # what is left of the slot's alternative
    arrival: float  # the sum with which the path entered the slot
    row: int


def force(
    decoder: StepDecoder,
    objective: Objective,
    sequences: Sequence[tuple[int, Sequence[int]]],
    items: int = 1,
) -> list[Hypothesis | None]:
    """Score (item, tokens without the end token) pairs. None where the objective forbids one."""
    lattices = [Lattice(item, [[tuple(tokens)]]) for item, tokens in sequences]
    paths = best_paths(decoder, objective, lattices, items)
    return [found[0] if found else None for found in paths]


@torch.inference_mode()
def best_paths(
    decoder: StepDecoder,
    objective: Objective,
    lattices: Sequence[Lattice],
    items: int = 1,
    *,
    width: int | None = None,
    margin: float = math.inf,
) -> list[list[Hypothesis]]:
    """Each lattice's paths, best first. Paths that share a prefix share a decoder row.

    A path is dropped if it entered a slot more than `margin` nats behind another, or behind `width`
    others, or behind any once the choices are past. Paths are compared slot by slot, not step by
    step, so that one which is a comma behind isn't preferred for not having paid for the next word
    yet.
    """
    slots = [[*lattice.slots, [(objective.end,)]] for lattice in lattices]
    finished: list[dict[Tokens, Hypothesis]] = [{} for _ in lattices]
    arrivals: dict[tuple[int, int], list[float]] = defaultdict(list)

    def enter(lattice: int, slot: int, total: float, row: int) -> Iterator[_Path]:
        arrivals[lattice, slot].append(total)
        for alternative in slots[lattice][slot]:
            if alternative:
                yield _Path(lattice, slot, alternative, total, row)
            else:
                yield from enter(lattice, slot + 1, total, row)

    def floor(lattice: int, slot: int) -> float:
        sums = sorted(arrivals.get((lattice, slot), [-math.inf]), reverse=True)
        if width is None:
            return sums[0] - margin
        settled = all(len(each) == 1 for each in slots[lattice][max(0, slot - _SETTLED) : slot])
        kept = 1 if settled else width
        return max(sums[0] - margin, sums[kept - 1] if len(sums) >= kept else -math.inf)

    prefixes = Prefixes.empty(items)
    tokens = torch.full((items,), objective.start)
    paths = [path for index, each in enumerate(lattices) for path in enter(index, 0, 0, each.item)]
    while paths:
        logprobs, scores = objective.next_scores(decoder, tokens, prefixes)
        moves = sorted({(path.row, path.pending[0]) for path in paths})
        parents, next_tokens = np.array(moves).T
        values = torch.stack([logprobs[parents, next_tokens], scores[parents, next_tokens]])
        with np.errstate(invalid="ignore"):  # a forbidden token's bonus is undefined
            extended = objective.extend(prefixes, parents, next_tokens, *values.cpu().numpy())
        move_rows = {move: row for row, move in enumerate(moves)}
        totals = extended.totals.tolist()

        onward: list[_Path] = []
        entering = set()
        for path in paths:
            row = move_rows[path.row, path.pending[0]]
            if not totals[row] > -math.inf:
                continue
            if len(path.pending) > 1:
                onward.append(path._replace(pending=path.pending[1:], row=row))
            elif path.slot + 1 < len(slots[path.lattice]):
                entering.add((path.lattice, path.slot + 1, totals[row], row))
            else:
                hypothesis = objective.finish(extended, row)
                finished[path.lattice][hypothesis.tokens] = hypothesis
        onward += [path for arrival in sorted(entering) for path in enter(*arrival)]
        paths = [
            path
            for path in dict.fromkeys(onward)
            if path.arrival >= floor(path.lattice, path.slot)
            and totals[path.row] >= floor(path.lattice, path.slot + 1)
        ]
        if paths:
            kept = np.unique([path.row for path in paths])
            renumbered = {row: index for index, row in enumerate(kept.tolist())}
            paths = [path._replace(row=renumbered[path.row]) for path in paths]
            prefixes = extended[kept]
            decoder.select(torch.from_numpy(parents[kept]))
            tokens = torch.from_numpy(next_tokens[kept])
    return [sorted(found.values(), key=lambda path: -path.score) for found in finished]
