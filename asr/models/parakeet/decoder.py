"""A transducer as a token-by-token model, so that the one search and objective serve it.

Each row holds a distribution over frames: where the audio stands once its prefix is written.
Blanks move that mass forward. P(token | prefix) sums mass x P(token | frame) over the frames, and
P(end | prefix) is the mass that passes the last frame. A text's probability is thus the sum over
all of its alignments.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from asr.models.conformer import FRAME_SECONDS
from asr.models.interface import TokenTimes
from asr.models.parakeet.network import Joint, Predictor
from asr.search import Hypothesis

_TINY = float(np.finfo(np.float32).tiny)
_JOINT_ROWS = 384  # evaluated at once on a CPU, so that their logits stay in its cache
_EMISSION_DELAY = 0.03  # seconds from the start of a word's sound to the frame of its first token


@dataclass(frozen=True)
class Transducer:
    predictor: Predictor
    joint: Joint
    least_mass: float  # a frame with no more than this is not evaluated
    band: int  # frames that are evaluated together


class _Band(NamedTuple):
    """Adjacent frames on which the joint network was evaluated, for some of the rows."""

    rows: np.ndarray  # [bands]
    frames: np.ndarray  # [bands, band]
    log_scales: np.ndarray  # [bands, band]; with a token's logit, the log of its mass there
    durations: np.ndarray  # [bands, band, durations], probabilities


class TransducerDecoder:
    """The blank's place among the tokens serves as the start and the end token."""

    def __init__(self, transducer: Transducer, audio: Tensor, lengths: Sequence[int]) -> None:
        """`audio` [frames, width] holds windows of these lengths, one after another."""
        self._transducer, self._joint, self._audio = transducer, transducer.joint, audio
        self._lengths = np.array(lengths)
        self._firsts = self._lengths.cumsum() - self._lengths
        self._size = max(lengths) + transducer.band + max(self._joint.durations)
        self._items = np.arange(len(lengths))
        self._parents = np.arange(len(lengths))  # each row's place at the last step
        self._state = transducer.predictor.first_state(len(lengths))
        self._text: Tensor | None = None  # the predictor's output at the last step
        self._bands: list[_Band] = []  # of the last step
        # For each step, each row's last token's frame and the frame after it: [rows, 2].
        self._emissions: list[np.ndarray] = []

    def select(self, parents: Tensor) -> None:
        self._items, self._parents = self._items[parents.numpy()], self._parents[parents.numpy()]

    def advance(self, tokens: Tensor) -> Tensor:
        tokens, parents = tokens.to(self._audio.device), self._on_device(self._parents)
        mass = np.zeros((len(tokens), self._size))
        if self._text is None:
            mass[:, 0] = 1
        else:
            self._emit(tokens, self._text[parents], mass)
        self._text, self._state = self._transducer.predictor(tokens, self._state[parents])
        self._parents = np.arange(len(tokens))
        return self._next_probabilities(self._text, mass).clamp_(min=_TINY).log_()

    def token_times(self, item: int, hypothesis: Hypothesis) -> TokenTimes:
        rows = zip(self._emissions, hypothesis.rows[1:], strict=False)
        frames = np.array([emissions[row] for emissions, row in rows])
        emitted, following = np.maximum.accumulate(frames).T * FRAME_SECONDS
        edges = np.append(emitted - _EMISSION_DELAY, following[-1])
        edges = edges.clip(0, self._lengths[item] * FRAME_SECONDS)
        peaks = np.minimum(edges[:-1] + FRAME_SECONDS, edges[1:])
        return TokenTimes(edges[:-1], edges[1:], peaks, edges[:-1])

    def _emit(self, tokens: Tensor, text: Tensor, mass: np.ndarray) -> None:
        """Fill `mass` [rows, frames] with where each row stands once it has written its token."""
        emissions = np.tile(self._lengths[self._items, None], 2).astype(float)
        self._emissions.append(emissions)
        if not self._bands:
            mass[:, -1] = 1
            return
        bands = _Band(*map(np.concatenate, zip(*self._bands, strict=True)))
        rows, slots = np.nonzero(self._parents[:, None] == bands.rows)
        frames, durations, chosen = (
            bands.frames[slots],
            bands.durations[slots],
            self._on_device(rows),
        )
        audio = self._frames(rows, frames)
        logits = self._joint.token_logits(audio, text[chosen, None], tokens[chosen])
        weights = np.exp(bands.log_scales[slots] + logits.cpu().numpy())
        moves = rows[:, None, None], frames[:, :, None] + self._joint.durations
        np.add.at(mass, moves, weights[:, :, None] * durations)
        # A prefix that had passed the last frame stays there, whatever is forced on it.
        mass[mass.sum(1) == 0, -1] = 1
        mass /= mass.sum(1, keepdims=True)

        # The mean frame of the token, and of what follows it. A mean is finer than a frame.
        steps = durations @ np.maximum(self._joint.durations, 1)
        totals, firsts, lasts = (
            np.bincount(rows, (weights * each).sum(1), len(mass))
            for each in (1, frames, frames + steps)
        )
        means = np.column_stack([firsts, lasts])[totals > 0] / totals[totals > 0, None]
        emissions[totals > 0] = means

    def _next_probabilities(self, text: Tensor, mass: np.ndarray) -> Tensor:
        """[rows, vocabulary], moving `mass` forward through blanks until none is left."""
        band, least = self._transducer.band, self._transducer.least_mass
        inside = np.arange(self._size) < self._lengths[self._items, None]
        probabilities = torch.zeros(len(mass), self._joint.blank + 1, device=text.device)
        size = _JOINT_ROWS // band if text.is_cpu else len(mass)
        self._bands = []
        while (waiting := (mass > least) & inside).any():
            rows = np.flatnonzero(waiting.any(1))[:size]
            frames = waiting[rows].argmax(1)[:, None] + np.arange(band)
            chosen = self._on_device(rows)
            logits, duration_logits = self._joint(self._frames(rows, frames), text[chosen, None])
            tokens = logits.softmax(2)
            # One transfer for each band: its blank, its log-normalizer and its durations.
            normalizers = logits.amax(2) - tokens.amax(2).log()
            columns = tokens[..., -1:], normalizers[..., None], duration_logits.softmax(2)
            table = torch.cat(columns, 2).cpu().numpy()
            durations = table[..., 2:]
            arrived = self._pass_blanks(mass, rows, frames, table[..., :1] * durations)
            weights = probabilities.new_tensor(np.where(arrived > _TINY, arrived, 0))
            probabilities.index_add_(0, chosen, (weights[:, None] @ tokens)[:, 0])
            with np.errstate(divide="ignore"):
                self._bands.append(_Band(rows, frames, np.log(arrived) - table[..., 1], durations))
        probabilities[:, -1] = probabilities.new_tensor((mass * ~inside).sum(1))
        return probabilities

    def _pass_blanks(
        self, mass: np.ndarray, rows: np.ndarray, frames: np.ndarray, blanks: np.ndarray
    ) -> np.ndarray:
        """Take all mass off these frames, and return how much reached each: [bands, band].

        `blanks` [bands, band, durations] is the share that goes on, by each duration.
        """
        arrived = np.zeros(frames.shape)
        inside = frames < self._lengths[self._items[rows], None]
        # A blank always moves on: a duration of 0 counts as 1.
        steps = np.maximum(self._joint.durations, 1)
        blanks = blanks @ (steps[:, None] == np.arange(1, steps.max() + 1))
        onward = np.arange(1, steps.max() + 1)
        for column, frame in enumerate(frames.T):
            arrived[:, column] = here = mass[rows, frame] * inside[:, column]
            mass[rows, frame] -= here
            mass[rows[:, None], frame[:, None] + onward] += here[:, None] * blanks[:, column]
        return arrived

    def _frames(self, rows: np.ndarray, frames: np.ndarray) -> Tensor:
        """[rows, frames, width]. Frames past a window's end repeat its last, and get no mass."""
        items = self._items[rows, None]
        places = self._firsts[items] + np.minimum(frames, self._lengths[items] - 1)
        return torch.embedding(self._audio, self._on_device(places))

    def _on_device(self, indices: np.ndarray) -> Tensor:
        return torch.from_numpy(indices).to(self._audio.device)
