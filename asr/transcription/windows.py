"""A window: the audio that a model decodes at once, and its map back to the recording."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from asr.audio import SAMPLE_RATE
from asr.audio.speech import FRAME, FRAME_SECONDS, frame_levels

if TYPE_CHECKING:
    from asr.models.interface import Encoding

# Probabilities of speech, from the detector.
POSSIBLE, LIKELY, CLEAR = 0.25, 0.5, 0.8
_QUIET_PEAK = 0.1  # a quieter window is raised to this
# A cut in a shorter pause than this may be inside a sentence, so the audio around it is kept.
_SENTENCE_PAUSE = 0.45  # seconds
_SEAM_SECONDS = 2.5  # on each side of such a cut


def to_frames(seconds: float) -> int:
    return int(seconds / FRAME_SECONDS)


def runs(flags: np.ndarray, shortest_gap: int) -> list[tuple[int, int]]:
    """(first, stop) of each run of true values, bridging gaps shorter than `shortest_gap`."""
    true = np.flatnonzero(flags)
    groups = np.split(true, np.flatnonzero(np.diff(true) > shortest_gap) + 1)
    return [(int(group[0]), int(group[-1]) + 1) for group in groups if len(group)]


@dataclass(frozen=True, eq=False)
class Window:
    """Frames of a recording, in order. Where a pause was shortened, some are left out."""

    samples: np.ndarray
    speech: np.ndarray  # [frames], the probability of speech
    frames: np.ndarray  # [frames], the number of each in the recording
    origin: float = 0.0  # the time of the recording's frame 0, in seconds
    # The audio on both sides of its start, if that may be inside a sentence.
    seam: Window | None = None
    # Log-probabilities of the languages that it may be in. None leaves that to the model.
    languages: Mapping[str, float] | None = None
    # The model that detected those also times words, and needn't encode the window again.
    detector_encoding: Encoding | None = None

    @property
    def seconds(self) -> float:
        """Of the audio that it holds."""
        return len(self.samples) / SAMPLE_RATE

    @property
    def speech_seconds(self) -> float:
        return float((self.speech > LIKELY).sum()) * FRAME_SECONDS

    @property
    def start(self) -> float:
        """Seconds into the recording."""
        return self.origin + int(self.frames[0]) * FRAME_SECONDS

    @property
    def end(self) -> float:
        return self.start + self.seconds + int(self._skipped()[-1]) * FRAME_SECONDS

    def pieces(self) -> np.ndarray:
        """[pieces, 3]: each unbroken piece's start and end in the window, and what to add to
        them for the recording's time. All are seconds."""
        skipped, firsts = np.unique(self._skipped(), return_index=True)
        edges = np.append(firsts * FRAME_SECONDS, self.seconds)
        return np.column_stack([edges[:-1], edges[1:], self.start + skipped * FRAME_SECONDS])

    def recording_time(self, seconds: float) -> float:
        """From a time in the window."""
        frame = min(to_frames(seconds), len(self.frames) - 1)
        return self.start + seconds + int(self._skipped()[frame]) * FRAME_SECONDS

    def audible(self) -> np.ndarray:
        """The samples as a model should hear them."""
        peak = float(np.abs(self.samples).max())
        return self.samples * (_QUIET_PEAK / peak) if 0 < peak < _QUIET_PEAK else self.samples

    def part(self, first: int, stop: int) -> Window:
        """The frames from `first` up to `stop`."""
        first = max(0, first)
        if first == 0 and stop >= len(self.frames):
            return self
        return replace(
            self,
            samples=self.samples[first * FRAME : stop * FRAME].copy(),
            speech=self.speech[first:stop],
            frames=self.frames[first:stop],
            seam=None if first else self.seam,
            detector_encoding=None,
        )

    def only(self, kept: np.ndarray) -> Window:
        """The frames that `kept` [frames] is true for."""
        return replace(
            self,
            samples=self.samples[kept.repeat(FRAME)[: len(self.samples)]],
            speech=self.speech[kept],
            frames=self.frames[kept],
            detector_encoding=None,
        )

    def split(self, cut: int) -> tuple[Window, Window]:
        """The parts before and from this frame."""
        spoken = np.flatnonzero(self.speech > LIKELY)
        before, after = spoken[spoken < cut], spoken[spoken >= cut]
        second = self.part(cut, len(self.frames))
        if len(before) and len(after) and after[0] - before[-1] < to_frames(_SENTENCE_PAUSE):
            reach = to_frames(_SEAM_SECONDS)
            second = replace(second, seam=replace(self.part(cut - reach, cut + reach), seam=None))
        return self.part(0, cut), second

    def best_pause(self, first: int, stop: int) -> int:
        """The frame in this range that is deepest inside a pause, or failing that, quietest."""

        def mean(values: np.ndarray, frames: int) -> np.ndarray:
            padded = np.pad(values, frames // 2, constant_values=values.max())
            return np.convolve(padded, np.full(frames, 1 / frames), "valid")

        levels = frame_levels(self.samples)[: len(self.speech)]
        cost = mean(self.speech, 5) + mean(self.speech, 15) + mean(self.speech, 41)
        cost += 0.3 * mean(levels, 3) / (np.percentile(levels, 90) + 1e-9)
        return first + int(cost[first:stop].argmin())

    def _skipped(self) -> np.ndarray:
        """[frames], how many of the recording's frames have been left out before each."""
        return self.frames - self.frames[0] - np.arange(len(self.frames))
