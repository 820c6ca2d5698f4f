"""CTC as a step-by-step model: the probability of each next token, given the prefix.

These are the prefix probabilities of Graves (2012). Their recursions over time are linear, so each
is one running sum here, with no loop.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

from asr.models.rnn.network import Product

# Log-probabilities are finite, so that they can be subtracted from each other.
_UNLIKELY = -100.0  # the least for one token at one position
_IMPOSSIBLE = -1e6


class CtcPrefixes:
    """Follows a decoder's rows. The last token is the blank, and stands for the end as well."""

    def __init__(self, logits: Tensor, bias: Tensor) -> None:
        """`logits` [windows, positions, tokens]; `bias` [windows, positions] marks padding."""
        # Running sums reach thousands of nats, and their differences matter: hence float64, which
        # Apple's GPUs lack.
        self._device = torch.device("cpu") if logits.is_mps else logits.device
        logprobs = logits.log_softmax(2).clamp(min=_UNLIKELY).to(self._device).double()
        self._padding = bias.to(self._device).isinf()
        logprobs[self._padding] = 0  # any path crosses padding freely, but no token begins there
        self._logprobs = logprobs
        self._beginnings = logprobs.exp().masked_fill(self._padding[:, :, None], 0)
        self._lengths = (~self._padding).sum(1)
        # [rows, positions + 1]: the log-probability that the audio before a position spells the
        # prefix, and ends in a blank or in the prefix's last token.
        self._in_blank = F.pad(logprobs[:, :, -1].cumsum(1), (1, 0))
        self._in_token = torch.full_like(self._in_blank, _IMPOSSIBLE)
        self._last: Tensor | None = None

    def select(self, parents: Tensor) -> None:
        parents = parents.to(self._device)
        self._in_blank, self._in_token = self._in_blank[parents], self._in_token[parents]
        self._last = None if self._last is None else self._last[parents]

    def advance(self, tokens: Tensor, items: Tensor, product: Product) -> Tensor:
        """Append tokens, as `StepDecoder.advance` does: log P(next token) [rows, tokens]."""
        tokens, items = tokens.to(self._device), items.to(self._device)
        own = self._logprobs[items, :, tokens]
        spelled = torch.logaddexp(self._in_blank, self._in_token)
        if self._last is not None:
            # A token that repeats the last needs a blank between the two.
            ready = torch.where((tokens == self._last)[:, None], self._in_blank, spelled)
            self._in_token = _stay(ready, own)
            self._in_blank = _stay(self._in_token, self._logprobs[items, :, -1])
            spelled = torch.logaddexp(self._in_blank, self._in_token)
        self._last = tokens

        padding, rows = self._padding[items], torch.arange(len(items), device=self._device)
        ready = spelled[:, :-1].masked_fill(padding, -torch.inf)
        peak = ready.amax(1, keepdim=True)
        scores = product((ready - peak).exp(), self._beginnings).log() + peak
        repeated = (self._in_blank[:, :-1] + own).masked_fill(padding, -torch.inf)
        scores[rows, tokens] = repeated.logsumexp(1)
        scores[:, -1] = spelled[rows, self._lengths[items]]
        return scores.log_softmax(1).clamp(min=_UNLIKELY).float()


def _stay(ready: Tensor, logprobs: Tensor) -> Tensor:
    """Solves p[t + 1] = (p[t] + ready[t]) * probabilities[t], from p[0] = 0, in logarithms."""
    totals = F.pad(logprobs.cumsum(1), (1, 0))
    stayed = totals[:, 1:] + (ready - totals)[:, :-1].logcumsumexp(1)
    return F.pad(stayed, (1, 0), value=_IMPOSSIBLE)
