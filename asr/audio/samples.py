"""From a recording's own samples to finite mono float32 at 16 kHz."""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import av
import numpy as np

from asr.audio import SAMPLE_RATE

# Audio is handled in chunks that end at multiples of this time. What is decided for a chunk is
# then the same whether a range or the whole recording is read.
CHUNK_SECONDS = 10
# The resampler gets this many samples at a time. Its buffers take that size, and PyAV leaves them
# to the garbage collector.
_PIECE = 16_384
_LOUDEST = 16.0  # times full scale; a sample past this is damage
_LARGEST_SCALE = 2.0**32


class Chunk(NamedTuple):
    position: int  # samples at `rate`
    rate: int  # hertz
    samples: np.ndarray  # [channels, samples] of any type, or [samples] once mixed


class Block(NamedTuple):
    position: int  # samples at 16 kHz from the start of the whole recording
    samples: np.ndarray  # [samples], finite float32

    @property
    def stop(self) -> int:
        return self.position + len(self.samples)

    def between(self, first: float, stop: float) -> Block:
        """The samples from one position up to another; there may be none."""
        first = int(max(first, self.position))
        stop = int(max(first, min(stop, self.stop)))
        return Block(first, self.samples[first - self.position : stop - self.position])


def full_scale(chunks: Iterable[Chunk]) -> float:
    """What to divide floats by: 1, unless they are on a larger scale such as that of integers.

    It is judged by the median size of the samples in the third loudest tenth of a second, which
    neither stray samples nor a short burst can change.
    """
    loudest: list[float] = []
    for _, rate, samples in chunks:
        with np.errstate(invalid="ignore"):  # some NaNs signal when they are converted
            sizes = np.abs(samples[:, :: rate // 1000].astype(np.float64))  # about 100 in a tenth
        tenths = np.pad(sizes, ((0, 0), (0, -sizes.shape[1] % 100)), "reflect")
        tenths = tenths.reshape(len(sizes), -1, 100).max(0)
        plausible = tenths[tenths.max(1) <= _LARGEST_SCALE]
        loudest = sorted([*loudest, *np.sort(plausible)[:, 50].tolist()])[-3:]
    level = loudest[0] if loudest else 0.0
    return 1.0 if level <= 1 else 2.0 ** math.ceil(math.log2(8 * level))


def to_float(chunk: Chunk, scale: float | None) -> tuple[np.ndarray, np.ndarray]:
    """[channels, samples] of float32, and the indices of the invalid samples, which become 0.

    Without a `scale`, integers have that of their type.
    """
    samples, no_indices = chunk.samples, np.zeros(0, int)
    if samples.dtype.kind == "u":  # 8-bit WAV, in which 128 is silence
        return (samples.astype(np.float32) - 128) / 128, no_indices
    if samples.dtype.kind == "i" and scale is None:
        scale = -float(np.iinfo(samples.dtype).min)
        return np.multiply(samples, 1 / scale, dtype=np.float32), no_indices
    with np.errstate(over="ignore", invalid="ignore"):
        floats = samples.astype(np.float32, copy=False)
        if scale not in (None, 1):
            floats = floats / np.float32(scale)
        if floats.min() >= -_LOUDEST and floats.max() <= _LOUDEST:
            return floats, no_indices
        floats = floats / np.float32(full_scale([chunk._replace(samples=floats)]))
        is_valid = np.abs(floats) <= _LOUDEST
    return np.where(is_valid, floats, 0), np.flatnonzero(~is_valid.all(0))


def mix_down(channels: np.ndarray, evidence: np.ndarray | None = None) -> np.ndarray:
    """The mean of [channels, samples], once any channel in opposite phase is turned over.

    Where they are too short to show their phase, it is judged on the longer `evidence`.
    """
    if len(channels) == 1:
        return channels[0]
    # einsum stays on this thread, where a matrix product would wake all of BLAS's.
    channels = np.ascontiguousarray(channels)
    evidence = channels if evidence is None else evidence
    energies = np.einsum("cs,cs->c", evidence, evidence)
    loudest = energies.argmax()
    products = np.einsum("cs,s->c", evidence, evidence[loudest])
    signs = np.where(products < -0.5 * np.sqrt(energies * energies[loudest]), -1, 1)
    # The first channel keeps its sign, so that the result doesn't flip from chunk to chunk.
    return np.einsum("c,cs->s", (signs * signs[0] / len(channels)).astype(np.float32), channels)


def resample(chunks: Iterable[Chunk]) -> Iterator[Block]:
    """Mono chunks at any rates as blocks at 16 kHz, with the same gaps."""
    resampler = Resampler()
    for chunk in chunks:
        yield from resampler.add(chunk)
    yield from resampler.finish()


class Resampler:
    """`resample`, for chunks that are pushed."""

    def __init__(self) -> None:
        self._run: _Run | None = None

    def add(self, chunk: Chunk) -> Iterator[Block]:
        if self._run and (chunk.position, chunk.rate) != (self._run.stop, self._run.rate):
            yield from self.finish()
        if chunk.rate == SAMPLE_RATE:
            yield Block(chunk.position, chunk.samples)
        else:
            self._run = self._run or _Run(chunk.position, chunk.rate)
            yield from self._run.add(chunk.samples)

    def finish(self) -> Iterator[Block]:
        run, self._run = self._run, None
        if run is not None:
            yield from run.finish()


class _Run:
    """Resamples audio that has one rate and no gap."""

    def __init__(self, position: int, rate: int) -> None:
        self.stop, self.rate = position, rate
        self._resampler = av.AudioResampler("flt", "mono", SAMPLE_RATE)
        self._first = self._converted(position)
        # Zeros lead in from an instant that has a sample at both rates, so that the output falls
        # on the same instants wherever reading began.
        lead = position % (rate // math.gcd(rate, SAMPLE_RATE))
        self._lead = np.zeros(lead, np.float32)
        self._position = self._converted(position - lead)

    def add(self, samples: np.ndarray) -> Iterator[Block]:
        self.stop += len(samples)
        samples, self._lead = np.concatenate([self._lead, samples]), self._lead[:0]
        return self._push(samples)

    def finish(self) -> Iterator[Block]:
        return self._push(np.zeros(self.rate // 10, np.float32))  # longer than the filter

    def _converted(self, position: int) -> int:
        return round(position * SAMPLE_RATE / self.rate)

    def _push(self, samples: np.ndarray) -> Iterator[Block]:
        pieces = [samples[:0]]
        for first in range(0, len(samples), _PIECE):
            frame = av.AudioFrame.from_ndarray(samples[None, first : first + _PIECE], "flt", "mono")
            frame.sample_rate = self.rate
            pieces += (each.to_ndarray()[0].copy() for each in self._resampler.resample(frame))
        block = Block(self._position, np.concatenate(pieces))
        self._position = block.stop
        yield block.between(self._first, self._converted(self.stop))
