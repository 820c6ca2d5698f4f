"""Letting similar neighbouring frames share the work of a layer."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

_LONGEST_RUN = 4  # frames


@dataclass(frozen=True)
class Runs:
    """A division of rows into runs of neighbours."""

    sizes: Tensor  # [runs]

    @classmethod
    def of_similar(cls, windows: Sequence[Tensor], tolerance: float) -> Runs:
        """Two frames merge if their squared distance is under this share of its window's mean.

        So a pause merges almost whole, and quick speech hardly at all.
        """
        sizes = [size for each in windows for size in _cheapest_runs(_scatters(each), tolerance)]
        return cls(torch.tensor(sizes))

    @classmethod
    def of_closest_pairs(cls, states: Tensor, share: float) -> Runs:
        """An even number of frames, of which this share is merged into the frame before."""
        distances = (states[0::2] - states[1::2]).square().sum(1)
        closest = distances.topk(int(len(states) * share), largest=False).indices
        sizes = torch.ones(len(distances), 2, dtype=torch.long)
        sizes[closest] = torch.tensor([2, 0])
        return cls(sizes[sizes > 0])

    def padded(self, rows: int) -> Runs:
        """For this many rows in all, of which the further ones stay alone."""
        return Runs(F.pad(self.sizes, (0, rows - int(self.sizes.sum())), value=1))

    @cached_property
    def owners(self) -> Tensor:
        """[rows], the run of each."""
        return torch.repeat_interleave(self.sizes)

    def sums(self, states: Tensor, weights: Tensor) -> Tensor:
        """[runs, width], from states [rows, width] and their weights [rows]."""
        rows, firsts = torch.arange(len(states)), self.sizes.cumsum(0) - self.sizes
        return F.embedding_bag(
            rows, states, firsts, mode="sum", per_sample_weights=weights.to(states.dtype)
        )

    def apply(self, layer: Callable[[Tensor], Tensor], states: Tensor) -> Tensor:
        """Run a layer on the mean of each run, and give its result to all of the run's rows."""
        means = self.sums(states, 1 / self.sizes[self.owners])
        return layer(means).index_select(0, self.owners)


def _scatters(states: Tensor) -> np.ndarray:
    """[frames, sizes]: for the run that ends here, the squared distances from its mean.

    The unit is the window's variance. A run that would begin before the window gets infinity.
    """
    centred = (states - states.mean(0)).float()
    squares = torch.linalg.vector_norm(centred, dim=1).square().numpy()
    pair_sums = np.zeros((len(states), _LONGEST_RUN))  # of the squared distances within a run
    to_earlier = np.zeros(len(states))  # from a run's last frame to its others
    for lag in range(1, _LONGEST_RUN):
        products = torch.linalg.vecdot(centred[lag:], centred[:-lag]).numpy()
        to_earlier[lag:] += squares[lag:] + squares[:-lag] - 2 * products
        pair_sums[lag:, lag] = pair_sums[lag - 1 : -1, lag - 1] + to_earlier[lag:]
        pair_sums[:lag, lag] = np.inf
    return pair_sums / np.arange(1, _LONGEST_RUN + 1) / max(squares.mean(), 1e-12)


def _cheapest_runs(scatters: np.ndarray, price: float) -> list[int]:
    """The sizes of the runs that minimize their scatter plus a price for each run."""
    totals, last_sizes = [0.0], [0]  # for the frames before each one
    for row in scatters.tolist():
        best, chosen = totals[-1], 1
        for size in range(2, _LONGEST_RUN + 1):
            if row[size - 1] < size * price and totals[-size] + row[size - 1] < best:
                best, chosen = totals[-size] + row[size - 1], size
        totals.append(best + price)
        last_sizes.append(chosen)
    sizes, stop = [], len(scatters)
    while stop:
        sizes.append(last_sizes[stop])
        stop -= last_sizes[stop]
    return sizes[::-1]
