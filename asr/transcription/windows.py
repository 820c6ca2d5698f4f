"""Finding the speech in a stream of audio, and cutting it at pauses into windows."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from asr.audio import SAMPLE_RATE
from asr.audio.speech import FRAME, FRAME_SECONDS, SpeechDetector, frame_levels


def _frames(seconds: float) -> int:
    return int(seconds / FRAME_SECONDS)


# A stretch is speech if a few frames are likely to be; it then takes in all that might be.
LIKELY, POSSIBLE = 0.5, 0.25
_LIKELY_FRAMES = 3
_LONG_PAUSE = _frames(2.0)  # no window spans one: models tend to stop there
_MARGIN = _frames(0.5)  # kept on each side of the speech
_LONGEST = _frames(30.0)
_CUT_RANGE = (_frames(10.0), _frames(26.0))  # where longer speech is cut, at its best pause
_QUIET_PEAK = 0.1  # a quieter window is raised to this


@dataclass(frozen=True, eq=False)
class Window:
    start: float  # seconds into the recording
    samples: np.ndarray
    speech: np.ndarray  # [frames], the probability of speech

    @property
    def seconds(self) -> float:
        return len(self.samples) / SAMPLE_RATE

    @property
    def end(self) -> float:
        return self.start + self.seconds

    def audible(self) -> np.ndarray:
        """The samples as a model should hear them."""
        peak = float(np.abs(self.samples).max())
        return self.samples * (_QUIET_PEAK / peak) if 0 < peak < _QUIET_PEAK else self.samples

    def part(self, first: int, stop: int) -> Window:
        """The frames from `first` up to `stop`."""
        first = max(0, first)
        samples = self.samples[first * FRAME : stop * FRAME].copy()
        return Window(self.start + first * FRAME_SECONDS, samples, self.speech[first:stop])

    def best_pause(self, first: int, stop: int) -> int:
        """The frame in this range that is deepest inside a pause, or failing that, quietest."""

        def mean(values: np.ndarray, frames: int) -> np.ndarray:
            padded = np.pad(values, frames // 2, constant_values=values.max())
            return np.convolve(padded, np.full(frames, 1 / frames), "valid")

        levels = frame_levels(self.samples)[: len(self.speech)]
        cost = mean(self.speech, 5) + mean(self.speech, 15) + mean(self.speech, 41)
        cost += 0.3 * mean(levels, 3) / (np.percentile(levels, 90) + 1e-9)
        return first + int(cost[first:stop].argmin())

    def halves(self, earliest: float, latest: float) -> list[Window]:
        """The parts with speech, after a cut at the best pause between two times in the window."""
        first = int(np.clip(_frames(earliest), 1, len(self.speech) - 2))
        cut = self.best_pause(first, int(np.clip(_frames(latest), first + 1, len(self.speech) - 1)))
        halves = self.part(0, cut), self.part(cut, len(self.speech))
        return [half for half in halves if _stretches(half.speech)]


def runs(flags: np.ndarray, shortest_gap: int) -> list[tuple[int, int]]:
    """(first, stop) of each run of true values, bridging gaps shorter than `shortest_gap`."""
    true = np.flatnonzero(flags)
    groups = np.split(true, np.flatnonzero(np.diff(true) > shortest_gap) + 1)
    return [(int(group[0]), int(group[-1]) + 1) for group in groups if len(group)]


def _stretches(speech: np.ndarray) -> list[tuple[int, int]]:
    return [
        (first, stop)
        for first, stop in runs(speech > POSSIBLE, _LONG_PAUSE)
        if (speech[first:stop] > LIKELY).sum() >= _LIKELY_FRAMES
    ]


def find_windows(
    blocks: Iterable[np.ndarray], start: float = 0.0, only_speech: bool = True
) -> Iterator[Window]:
    """Windows of at most 30 s that don't overlap, from audio that begins `start` seconds in."""
    detector = SpeechDetector()
    samples, speech = np.zeros(0, np.float32), np.zeros(0, np.float32)
    passed = 0  # frames that have left the buffer
    stream = iter(blocks)
    ended = False
    while len(samples) or not ended:
        # Enough is buffered to see a longest window and the pause after it.
        while not ended and len(speech) < _LONGEST + 2 * _LONG_PAUSE:
            block = next(stream, None)
            ended = block is None
            samples = samples if block is None else np.concatenate([samples, block])
            whole = len(samples) if ended else len(samples) // FRAME * FRAME
            if whole > len(speech) * FRAME:
                speech = np.concatenate([speech, detector(samples[len(speech) * FRAME : whole])])
        buffer = Window(start + passed * FRAME_SECONDS, samples, speech)

        stretches = _stretches(speech) if only_speech else [(0, len(speech))]
        # A short pause at either end of a recording stays, so that a clip is heard as it was cut.
        lead = _MARGIN if passed else _LONG_PAUSE
        if not stretches:
            used = len(speech) if ended else len(speech) - _LONG_PAUSE
        elif stretches[0][0] > lead:
            used = stretches[0][0] - _MARGIN
        else:
            used = min(stretches[0][1] + _MARGIN, len(speech))
            if ended and len(speech) <= min(stretches[0][1] + _LONG_PAUSE, _LONGEST):
                used = len(speech)
            if used > _LONGEST:
                used = buffer.best_pause(*_CUT_RANGE)
            if used:
                yield buffer.part(0, used)
        samples, speech, passed = samples[used * FRAME :], speech[used:], passed + used
