"""Batched beam search."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from operator import attrgetter

import numpy as np
import torch
from torch import Tensor

from asr.pausing import pause_point
from asr.search.interface import Hypothesis, StepDecoder
from asr.search.objective import Objective, Prefixes
from asr.search.pruning import Pruning

_GROUP = 128  # tokens whose maximum stands for them in the first round of choosing

# Parent rows, tokens, log-probabilities, and scores.
_Extensions = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]


@dataclass(frozen=True)
class Step:
    """One step of the search, as an observer sees it."""

    prefixes: Prefixes  # live before the step
    scores: Tensor  # [prefixes, vocabulary], what each next token adds to the sum
    candidates: Prefixes  # each item's best extensions, with and without bonuses, best first
    dropped: dict[str, np.ndarray]  # for each rule by name, [candidates] that it won't extend
    live: np.ndarray  # [candidates], neither finished nor dropped


class StepCounter:
    """An observer that measures a search's work, which unlike its time is the same on every run."""

    def __init__(self, items: int) -> None:
        self.prefixes = np.zeros(items, np.int64)  # [items], how many the decoder has extended

    def __call__(self, step: Step) -> None:
        self.prefixes += np.bincount(step.prefixes.items, minlength=len(self.prefixes))


@torch.inference_mode()
def beam_search(
    decoder: StepDecoder,
    objective: Objective,
    items: int = 1,
    *,
    width: int = 5,
    n_best: int = 1,
    pruning: Pruning | None = None,
    observer: Callable[[Step], None] | None = None,
    identity: Callable[[int, Hypothesis], Hashable] | None = None,
) -> list[list[Hypothesis]]:
    """For each item, its best finished hypotheses: at most `max(width, n_best)`, best first.

    Each step keeps the best `width` extensions and sets aside those that end. With a vocabulary,
    it also keeps the best `width` without bonuses that may yet be taken back. The search stops
    when no live prefix can enter the `n_best`. `pruning` adds shortcuts, which drop more. Of an
    item's hypotheses that have the same `identity`, such as their text, only the best is kept.
    """
    if width < 1 or n_best < 1:
        raise ValueError("the width and n_best are at least 1")
    finished: list[dict[Hashable, Hypothesis]] = [{} for _ in range(items)]
    to_beat = np.full(items, -np.inf)
    prefixes = Prefixes.empty(items)
    tokens = torch.full((items,), objective.start)
    while len(prefixes):
        pause_point()
        logprobs, scores = objective.next_scores(decoder, tokens, prefixes)
        candidates = objective.extend(
            prefixes, *_best_extensions(prefixes, logprobs, scores, width)
        )
        if objective.vocabulary is not None and width > 1:
            plain = _plain_extensions(prefixes, logprobs, scores, width)
            candidates = candidates.union(objective.extend(prefixes, *plain))
        ended = candidates.tokens[:, -1] == objective.end
        for row in np.flatnonzero(ended).tolist():
            item, new = candidates.items[row], objective.finish(candidates, row)
            key = identity(item, new) if identity else new.tokens
            finished[item][key] = max(finished[item].get(key, new), new, key=attrgetter("score"))
        for item in np.unique(candidates.items[ended]):
            ranked = sorted(finished[item].items(), key=lambda each: -each[1].score)
            finished[item] = dict(ranked[: max(width, n_best)])
            if len(ranked) >= n_best:
                to_beat[item] = ranked[n_best - 1][1].score
        rivals = to_beat[candidates.items]
        dropped = {"stop": objective.best_possible(candidates.totals) <= rivals}
        if pruning is not None:
            dropped |= pruning.drop(candidates, objective, rivals)
        live = ~np.any([ended, *dropped.values()], 0)
        if observer is not None:
            observer(Step(prefixes, scores, candidates, dropped, live))
        del logprobs, scores  # at a large width, these are most of the memory
        prefixes = candidates[live]
        if len(prefixes):
            decoder.select(torch.from_numpy(prefixes.rows[:, -1].astype(np.int64)))
            tokens = torch.from_numpy(prefixes.tokens[:, -1].astype(np.int64))
    return [list(each.values()) for each in finished]


def _plain_extensions(
    prefixes: Prefixes, logprobs: Tensor, scores: Tensor, width: int
) -> _Extensions:
    """Each item's best extensions without the bonuses that may yet be taken back.

    Otherwise the beginnings of terms that were never said can fill the whole beam.
    """
    secured = replace(prefixes, totals=prefixes.secured)
    parents, tokens, chosen, _ = _best_extensions(secured, logprobs, logprobs, width)
    gains = scores[torch.from_numpy(parents), torch.from_numpy(tokens)].cpu().numpy()
    allowed = gains > -np.inf
    return parents[allowed], tokens[allowed], chosen[allowed], gains[allowed]


def _best_extensions(
    prefixes: Prefixes, logprobs: Tensor, scores: Tensor, width: int
) -> _Extensions:
    """Each item's best extensions, best first.

    An item's best `width` extensions lie in its `width` groups with the highest maxima. Taking
    maxima is ten times cheaper than a top-k over the whole vocabulary.
    """
    device = scores.device
    rows, size = scores.shape
    if size % _GROUP:
        scores = torch.nn.functional.pad(scores, (0, -size % _GROUP), value=-torch.inf)
    groups = scores.reshape(rows, -1, _GROUP)

    # An item's rows are adjacent, best first. Lay them out as [items, most rows of one item].
    _, firsts, counts = np.unique(prefixes.items, return_index=True, return_counts=True)
    ranks = np.arange(counts.max())
    layout = np.minimum(firsts[:, None] + ranks, rows - 1)
    # Sums relative to the item's best stay precise in float32, however long the prefixes are.
    relative = prefixes.totals[layout] - prefixes.totals[firsts, None]
    behind = scores.new_tensor(np.where(ranks < counts[:, None], relative, -np.inf))
    item_rows = torch.from_numpy(layout).to(device)

    maxima = (groups.amax(2)[item_rows] + behind[:, :, None]).flatten(1)
    chosen = maxima.topk(min(width, maxima.shape[1])).indices  # [items, width]
    rank, group = chosen // groups.shape[1], chosen % groups.shape[1]
    group_rows = item_rows.gather(1, rank)
    sums = (groups[group_rows, group] + behind.gather(1, rank)[:, :, None]).flatten(1)
    best, index = sums.topk(min(width, sums.shape[1]))
    parents = group_rows.gather(1, index // _GROUP)
    tokens = (group.gather(1, index // _GROUP) * _GROUP + index % _GROUP).clamp(max=size - 1)

    # One transfer is the step's only wait for the device. float32 holds indices up to 2^24.
    columns = [best, parents, tokens, logprobs[parents, tokens], scores[parents, tokens]]
    table = torch.stack([column.float() for column in columns]).flatten(1).cpu().numpy()
    if np.isnan(table[0]).any():
        raise FloatingPointError("the model's scores are not numbers")
    table = table[:, table[0] > -np.inf]
    return table[1].astype(np.int64), table[2].astype(np.int64), table[3], table[4]
