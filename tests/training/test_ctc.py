import itertools
from collections import defaultdict

import pytest
import torch

from asr.models.rnn.ctc import CtcPrefixes
from asr.models.rnn.network import padding_bias

BLANK = 2


def text_probabilities(logits):
    """By summing over every alignment."""
    probabilities, totals = logits.double().softmax(1), defaultdict(float)
    for path in itertools.product(range(3), repeat=len(logits)):
        text = tuple(token for token, _ in itertools.groupby(path) if token != BLANK)
        totals[text] += probabilities[range(len(path)), path].prod().item()
    return totals


@pytest.mark.parametrize("length", [1, 4, 6])
def test_steps_multiply_to_the_probability_of_each_text(length):
    logits = 3 * torch.randn(1, 6, 3, generator=torch.Generator().manual_seed(length))
    for text, expected in text_probabilities(logits[0, :length]).items():
        prefixes = CtcPrefixes(logits, padding_bias(torch.tensor([length]), 6))
        total = 0.0
        for token, following in itertools.pairwise([BLANK, *text, BLANK]):
            logprobs = prefixes.advance(
                torch.tensor([token]), torch.tensor([0]), lambda rows, matrices: rows @ matrices[0]
            )
            total += logprobs[0, following]
        assert total.exp().item() == pytest.approx(expected, rel=1e-4)
