"""Tracking a search, to see where it loses a text and what it keeps instead."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from asr.diagnosis.results import BeamDrawing, BeamNode, Pruned
from asr.search import Step
from asr.search.forcing import Tokens

_DRAWN_BEFORE, _DRAWN_AFTER = 2, 4  # steps around the one where the texts part
_DRAWN_NODES = 6  # of each step, besides those of the two texts


def shared_length(first: Tokens, second: Tokens) -> int:
    """How many tokens two texts begin with in common."""
    pairs = enumerate(zip(first, second, strict=False))
    return next(
        (step for step, (one, other) in pairs if one != other), min(len(first), len(second))
    )


@dataclass
class TrackedText:
    """A text to follow through one item's search. Both texts include the end token."""

    item: int
    reference: Tokens
    hypothesis: Tokens
    labels: Sequence[str]  # the text of each of the reference's tokens
    pruned: Pruned | None = None
    steps: list[dict[Tokens, BeamNode]] = field(default_factory=list)  # by each node's prefix

    @property
    def parting(self) -> int:
        return shared_length(self.reference, self.hypothesis)

    @property
    def first_drawn(self) -> int:
        return max(0, self.parting - _DRAWN_BEFORE)

    def drawing(self) -> BeamDrawing:
        steps = tuple(tuple(nodes.values()) for nodes in self.steps)
        return BeamDrawing(self.first_drawn, "".join(self.labels[: self.first_drawn]), steps)


class BeamTracker:
    """An observer for `beam_search`. `label` gives the text of a prefix's last token."""

    def __init__(
        self, tracked: Sequence[TrackedText], end: int, label: Callable[[Tokens], str]
    ) -> None:
        self._end, self._label = end, label
        self._texts = defaultdict(list)
        for text in tracked:
            self._texts[text.item].append(text)

    def __call__(self, step: Step) -> None:
        for item in np.unique(step.prefixes.items).tolist():
            for text in self._texts[item]:
                lost = None if text.pruned else self._follow(text, step)
                if text.first_drawn <= step.prefixes.length <= text.parting + _DRAWN_AFTER:
                    self._draw(text, step, lost)

    def _follow(self, text: TrackedText, step: Step) -> float | None:
        """Note if the text is dropped at this step. Returns its sum if the beam had no room."""
        index = step.prefixes.length
        rows = np.flatnonzero(step.prefixes.items == text.item)
        [row] = rows[(step.prefixes.tokens[rows] == text.reference[:index]).all(1)]
        token = text.reference[index]
        chosen = (step.candidates.rows[:, -1] == row) & (step.candidates.tokens[:, -1] == token)
        if step.live[chosen].any():
            return None
        sums = step.scores[rows.tolist()].cpu().numpy() + step.prefixes.totals[rows, None]
        total = float(sums[row - rows[0], token])
        rule = "width"
        if chosen.any():
            rules = [name for name, dropped in step.dropped.items() if dropped[chosen].any()]
            rule = "finished" if token == self._end else rules[0]
        rank = 1 + int((sums > total).sum())
        text.pruned = Pruned(index, text.labels[index], rank, float(sums.max()) - total, rule)
        return total if rule == "width" else None

    def _draw(self, text: TrackedText, step: Step, lost: float | None) -> None:
        length = step.candidates.length
        parents = list(text.steps[-1]) if text.steps else []
        texts = text.reference[:length], text.hypothesis[:length]

        def node(prefix: Tokens, total: float, rank: int, kept: bool) -> BeamNode:
            parent = parents.index(prefix[:-1]) if prefix[:-1] in parents else None
            on_texts = prefix == texts[0], prefix == texts[1]
            return BeamNode(self._label(prefix), total, rank, parent, kept, *on_texts)

        nodes = {}
        for rank, row in enumerate(np.flatnonzero(step.candidates.items == text.item), 1):
            prefix = tuple(step.candidates.tokens[row].tolist())
            if rank <= _DRAWN_NODES or prefix in texts:
                kept = bool(step.live[row]) or prefix[-1] == self._end
                nodes[prefix] = node(prefix, float(step.candidates.totals[row]), rank, kept)
        if lost is not None and text.pruned is not None:
            nodes[texts[0]] = node(texts[0], lost, text.pruned.rank, kept=False)
        text.steps.append(nodes)
