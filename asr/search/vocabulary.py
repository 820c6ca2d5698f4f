"""A prefix tree of phrases to favour, and the bonus that it adds to the objective."""

from collections.abc import Iterable, Sequence

import numpy as np
import torch
from torch import Tensor

ROOT = 0


class Vocabulary:
    """Forgives a phrase the fraction `share` of each token's cost, up to `budget` nats in all.

    A bonus is thus never larger than the cost that it forgives. Sums still only fall, so the
    stopping rule stays exact, and repeating a phrase earns nothing. The bonus is taken back when
    the phrase is left unfinished, or runs on into a longer word with one of the tokens `joining`.
    """

    def __init__(
        self,
        phrases: Iterable[Sequence[int]],
        joining: Iterable[int] = (),
        share: float = 0.75,
        budget: float = 10.0,
    ) -> None:
        if not 0 <= share <= 1 or budget < 0:
            raise ValueError("the share is from 0 to 1, and the budget can't be negative")
        self.share, self.budget = share, budget
        self._children: list[dict[int, int]] = [{}]
        self._complete = [False]
        for phrase in phrases:
            node = ROOT
            for token in phrase:
                if token not in self._children[node]:
                    self._children[node][token] = len(self._children)
                    self._children.append({})
                    self._complete.append(False)
                node = self._children[node][token]
            self._complete[node] = node != ROOT
        self.tokens = frozenset(token for children in self._children for token in children)
        self._joining = frozenset(joining)
        self._joining_tokens = torch.tensor(sorted(self._joining), dtype=torch.long)
        self._first_tokens = torch.tensor(list(self._children[ROOT]), dtype=torch.long)

    def offers(self, nodes: np.ndarray, tokens: frozenset[int]) -> np.ndarray:
        """[2, offers]: the rows, and which of these tokens begin or continue a phrase there."""
        first = tokens.intersection(self._children[ROOT])
        pairs = [
            (row, token)
            for row, node in enumerate(nodes.tolist())
            for token in first.union(tokens.intersection(self._children[node]) if node else ())
        ]
        return np.array(pairs, np.int64).reshape(-1, 2).T

    def add_bonus(self, logprobs: Tensor, nodes: np.ndarray, held: np.ndarray) -> Tensor:
        """`logprobs` [rows, vocabulary] plus each token's bonus, less what it takes back."""
        device = logprobs.device
        complete = np.array([self._complete[node] for node in nodes])
        scores = logprobs - logprobs.new_tensor(held * ~complete)[:, None]
        for row in np.flatnonzero(complete):
            scores[row, self._joining_tokens.to(device)] -= held[row]
        first = self._first_tokens.to(device)
        scores[:, first] += self._forgiven(logprobs[:, first], 0.0)

        onward = [
            (row, token, held[row] * (not self._keeps(nodes[row], token)))
            for row in np.flatnonzero(nodes)
            for token in self._children[nodes[row]]
        ]
        if onward:
            row_list, token_list, spent = zip(*onward, strict=True)
            rows, tokens = torch.tensor([row_list, token_list], device=device)
            costs = logprobs[rows, tokens]
            scores[rows, tokens] = costs + self._forgiven(costs, logprobs.new_tensor(spent))
        return scores

    def follow(
        self, nodes: np.ndarray, held: np.ndarray, tokens: np.ndarray, bonuses: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each row's node, and the bonus that it may yet lose, after one more token."""
        moves = list(zip(nodes.tolist(), tokens.tolist(), strict=True))
        after = np.array(
            [
                self._children[node].get(token) or self._children[ROOT].get(token, ROOT)
                for node, token in moves
            ],
            np.int64,
        )
        kept = np.array([self._keeps(node, token) for node, token in moves], bool)
        # A bonus that was taken back is part of `bonuses`, and cancels what was held.
        return after, (held * ~kept + bonuses) * (after != ROOT)

    def _keeps(self, node: int, token: int) -> bool:
        return self._complete[node] and token not in self._joining

    def _forgiven(self, logprobs: Tensor, spent: Tensor | float) -> Tensor:
        wanted = -self.share * logprobs.clamp(min=torch.finfo(logprobs.dtype).min)
        return wanted.clamp(max=self.budget - spent)
