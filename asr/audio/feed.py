"""Live audio that waits to be transcribed. One thread adds to it, and another takes from it."""

import math
import threading
import time
from typing import Any, NamedTuple

import numpy as np

from asr.audio import SAMPLE_RATE
from asr.audio.samples import CHUNK_SECONDS, Block, Chunk, Resampler, mix_down, to_float
from asr.errors import AudioError, UsageError

# A source that can wait does so once this much is waiting. It fills the batches of a fast source.
MOST_WAITING_SECONDS = 600
_LEAST_TAKEN = SAMPLE_RATE // 10  # samples; waking for fewer would cost more than it gains
# A stream that sends several seconds at once is not late until those would have been played.
_LONGEST_BURST, _STALL_SECONDS = 10.0, 2.0
_EVIDENCE = 2000  # samples that show the channels' phase, of which there are 1,000 a second
MOST_CHANNELS = 64


class Taken(NamedTuple):
    blocks: list[Block]
    warnings: list[str]
    stalled: bool  # no audio has come for a while
    ended: bool  # no more will come


class Feed:
    """Keeps all that it is given, as mono at 16 kHz, until it is taken."""

    def __init__(self) -> None:
        self.error: BaseException | None = None  # that ended it
        self._changed = threading.Condition()
        self._resampler = Resampler()
        self._evidence = np.zeros((0, 0), np.float32)  # [channels, samples]
        self._blocks: list[Block] = []
        self._warnings: list[str] = []
        self._waiting = 0  # samples in the blocks
        self._reached = 0  # the position after the last sample
        self._ended = False
        # By the monotonic clock: when the oldest block came, and when more audio is due.
        self._oldest = 0.0
        self._due: float | None = None

    @property
    def seconds(self) -> float:
        """Of all the audio so far."""
        return self._reached / SAMPLE_RATE

    @property
    def lag(self) -> float:
        """The seconds for which the oldest audio has been waiting."""
        return time.monotonic() - self._oldest if self._blocks else 0.0

    @property
    def ended(self) -> bool:
        return self._ended

    def add(self, chunk: Chunk, wait: bool = False) -> None:
        """Take [channels, samples], unless it has ended. With `wait`, block while it is full."""
        size = CHUNK_SECONDS * chunk.rate
        for first in range(0, chunk.samples.shape[1], size):
            piece = Chunk(
                chunk.position + first, chunk.rate, chunk.samples[:, first : first + size]
            )
            piece = piece._replace(samples=self._mono(piece))
            with self._changed:
                self._changed.wait_for(lambda: not wait or self._ended or not self._is_full())
                if not self._ended:
                    self._keep(list(self._resampler.add(piece)))

    def warn(self, warning: str) -> None:
        with self._changed:
            self._warnings.append(warning)

    def end(self, error: BaseException | None = None) -> None:
        """Take no more audio. What is waiting is still transcribed."""
        with self._changed:
            if not self._ended:
                self._ended, self.error = True, error
                self._keep(list(self._resampler.finish()))
                self._changed.notify_all()

    def close(self) -> None:
        """End it, and let go of any device."""
        self.end()

    def take(self) -> Taken:
        """Wait for audio, a stall or the end. Each stall is reported once."""
        with self._changed:
            stalled = False
            while not (stalled or self._ended or self._waiting >= _LEAST_TAKEN):
                patience = None
                if self._due is not None:
                    patience = self._due + _STALL_SECONDS - time.monotonic()
                if stalled := patience is not None and patience <= 0:
                    self._due = None
                else:
                    self._changed.wait(patience)
            blocks, warnings, ended = self._blocks, self._warnings, self._ended
            self._blocks, self._warnings, self._waiting = [], [], 0
            self._changed.notify_all()
        return Taken(_joined(blocks), warnings, stalled, ended)

    def _is_full(self) -> bool:
        return self._waiting >= MOST_WAITING_SECONDS * SAMPLE_RATE

    def _mono(self, chunk: Chunk) -> np.ndarray:
        samples = chunk.samples
        if samples.dtype.kind == "f" and np.mean(np.abs(samples) > 16) > 0.5 < samples.size / 100:
            raise AudioError("float samples are from -1 to 1, and these are far larger")
        floats, _ = to_float(chunk, None)
        if len(floats) == 1:
            return floats[0].copy()  # audio libraries fill the same buffer again
        earlier = self._evidence if len(self._evidence) == len(floats) else floats[:, :0]
        evidence = np.hstack([earlier, floats[:, :: chunk.rate // 1000]])
        self._evidence = evidence[:, -_EVIDENCE:]
        return mix_down(floats, evidence)

    def _keep(self, blocks: list[Block]) -> None:
        now = time.monotonic()
        for block in blocks:
            block = block.between(self._reached, math.inf)  # a change of rate rounds the position
            if count := len(block.samples):
                was_idle = self._due is None
                self._oldest = self._oldest if self._blocks else now
                self._due = max(self._due or now, now) + count / SAMPLE_RATE
                self._due = min(self._due, now + _LONGEST_BURST)
                self._blocks.append(block)
                self._waiting, self._reached = self._waiting + count, block.stop
                if was_idle or self._waiting >= _LEAST_TAKEN:
                    self._changed.notify_all()


def as_channels(samples: Any) -> np.ndarray:
    """[channels, samples], from [samples] or from [samples, channels] as audio libraries have."""
    array = np.asarray(samples)
    # Not 8 bits: NumPy takes a buffer of raw PCM for those, and it would be read as noise.
    is_usable = array.dtype.kind == "f" or array.dtype in (np.int16, np.int32)
    if not is_usable or array.ndim not in (1, 2):
        raise UsageError(
            "push takes an array of floats, int16 or int32, as [samples] or [samples, channels], "
            f"not {type(samples).__name__} with {array.dtype} {array.shape}"
        )
    if array.ndim == 1:
        return array[None]
    return array if array.shape[1] > MOST_CHANNELS else array.T


def _joined(blocks: list[Block]) -> list[Block]:
    """Fewer and longer blocks, for the speech detector works best and fastest on those."""
    groups: list[list[Block]] = []
    for block in blocks:
        follows = groups and groups[-1][-1].stop == block.position
        if follows and block.stop - groups[-1][0].position <= CHUNK_SECONDS * SAMPLE_RATE:
            groups[-1].append(block)
        else:
            groups.append([block])
    return [Block(g[0].position, np.concatenate([each.samples for each in g])) for g in groups]
