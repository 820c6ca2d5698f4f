from itertools import product

import pytest
import torch

from asr.models.frame_merging import Runs


def cost(states, sizes, tolerance):
    scatter = sum((run - run.mean(0)).square().sum() for run in states.split(list(sizes)))
    return float(scatter / states.var(0, correction=0).sum()) + tolerance * len(sizes)


@pytest.mark.parametrize("seed", range(20))
def test_the_runs_are_the_cheapest_of_all_divisions(seed):
    torch.manual_seed(seed)
    count, tolerance = 2 + seed % 6, 0.1 + seed / 20
    states = (torch.randn(count, 8) * torch.rand(count, 1) ** 2).cumsum(0)
    divisions = [
        sizes
        for runs in range(1, count + 1)
        for sizes in product(range(1, 5), repeat=runs)
        if sum(sizes) == count
    ]
    found = Runs.of_similar([states], tolerance).sizes.tolist()
    least = min(cost(states, sizes, tolerance) for sizes in divisions)
    assert cost(states, found, tolerance) == pytest.approx(least, abs=1e-4)


def test_repeated_frames_share_a_layer_at_no_loss_but_never_across_windows():
    torch.manual_seed(0)
    a, b, c = torch.randn(3, 16)
    windows = [torch.stack([a, a, a, b, c, c]), torch.stack([c, c, a]), c[None]]
    runs, seen = Runs.of_similar(windows, 0.25), []
    found = runs.apply(lambda rows: seen.append(len(rows)) or rows.tanh(), torch.cat(windows))
    assert runs.sizes.tolist() == [3, 1, 2, 2, 1, 1] and seen == [6]
    assert torch.allclose(found, torch.cat(windows).tanh(), atol=1e-6)


def test_only_the_closest_pairs_merge():
    states = torch.tensor([0, 5, 1, 1.1, 7, 9, 3, 3.2])[:, None]
    assert Runs.of_closest_pairs(states, 0.25).padded(9).sizes.tolist() == [1, 1, 2, 1, 1, 2, 1]
