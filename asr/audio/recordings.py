"""A recording as the reader sees it: parts that follow each other, each with its tracks."""

import io
import os
from collections.abc import Hashable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

import numpy as np

from asr.audio import SAMPLE_RATE
from asr.audio.containers import open_container
from asr.audio.damage import INVALID, Damage, add_damage
from asr.audio.decoding import TrackDecoder, TrackIndex
from asr.audio.parts import Part, find_parts
from asr.audio.samples import CHUNK_SECONDS, Block, Chunk, full_scale, mix_down, resample, to_float
from asr.audio.shared_file import SharedFile
from asr.audio.source import Source
from asr.audio.tracks import Track, list_tracks
from asr.errors import AudioError

_SMALL_FILE = 100_000  # bytes; there is little to save by remembering one
_FILTER_SECONDS = 0.05  # more than the resampler reads on each side of a sample


class TrackReader:
    """Iterates once over the blocks of one track. Times are from the start of its part."""

    def __init__(
        self, decoder: TrackDecoder | ArrayDecoder, scale: float | None, channel: int | None
    ) -> None:
        self.decoder, self._scale, self._channel = decoder, scale, channel
        self.channels = 0  # the most that any chunk had
        self.has_valid_samples = False
        self.invalid: list[Damage] = []

    def blocks(self, first: int) -> Iterator[Block]:
        """All blocks from the position `first` on. A little more may lead."""
        chunks = self.decoder.chunks(max(0, first / SAMPLE_RATE - _FILTER_SECONDS))
        return (block for block in resample(self._mono(chunks)) if len(block.samples))

    def _mono(self, chunks: Iterable[Chunk]) -> Iterator[Chunk]:
        for chunk in chunks:
            self.channels = max(self.channels, len(chunk.samples))
            if self._channel is not None:
                if self._channel >= len(chunk.samples):
                    continue  # a broadcast may be mono for a while
                chunk = chunk._replace(samples=chunk.samples[self._channel, None])
            samples, invalid = to_float(chunk, self._scale)
            self.has_valid_samples |= not len(invalid) or bool(samples.any())
            times = (chunk.position + invalid) / chunk.rate
            for run in np.split(times, np.flatnonzero(np.diff(times) > 0.5) + 1):
                if len(run):
                    add_damage(self.invalid, Damage(INVALID, float(run[0]), float(run[-1])))
            yield chunk._replace(samples=mix_down(samples))


@dataclass
class PartIndex:
    """What earlier reads learned of a part, so that many ranges of a file cost one pass."""

    part: Part
    tracks: list[Track] | None = None
    chosen: list[Track] | None = None  # the tracks that are mixed by default
    indices: dict[int, TrackIndex] = field(default_factory=dict)  # by track number


class FilePart:
    def __init__(self, file: SharedFile, index: PartIndex) -> None:
        self._file, self.index = file, index

    def tracks(self) -> list[Track]:
        if self.index.tracks is None:
            with open_container(self._file, self.index.part) as container:
                self.index.tracks = list_tracks(container)
        return self.index.tracks

    def reader(self, track: Track, channel: int | None = None) -> TrackReader:
        index = self.index.indices.setdefault(track.number, TrackIndex())

        def decoder() -> TrackDecoder:
            return TrackDecoder(self._file, self.index.part, track.number, index)

        if index.scale is None and (track.codec or "").startswith("pcm_f"):
            index.scale = full_scale(decoder().chunks(0))
        return TrackReader(decoder(), index.scale, channel)


class ArrayDecoder:
    def __init__(self, samples: np.ndarray, rate: int) -> None:
        self._samples, self._rate = samples, rate
        self.seconds = samples.shape[1] / rate
        self.damage: list[Damage] = []

    def chunks(self, start: float) -> Iterator[Chunk]:
        size = CHUNK_SECONDS * self._rate
        for position in range(int(start // CHUNK_SECONDS) * size, self._samples.shape[1], size):
            yield Chunk(position, self._rate, self._samples[:, position : position + size])


class ArrayPart:
    def __init__(self, samples: np.ndarray, rate: int) -> None:
        channels = np.atleast_2d(samples)
        if not channels.size:
            raise AudioError("it holds no audio samples")
        # There are more samples than channels, whichever axis is first.
        self._samples = channels.T if len(channels) > channels.shape[1] else channels
        self._decoder = ArrayDecoder(self._samples, rate)
        self.index = PartIndex(Part(0, 0))

    def tracks(self) -> list[Track]:
        return [Track(1, "pcm", len(self._samples), self._decoder.seconds, "", "", True, False)]

    def reader(self, track: Track, channel: int | None = None) -> TrackReader:
        kind, scale = self._samples.dtype, None
        # Wide integers often hold 16-bit samples, as in an array made from a list.
        if kind.kind == "f" or kind.itemsize > 2:
            scale = max(full_scale(self._decoder.chunks(0)), 2.0**15 if kind.kind == "i" else 1)
        return TrackReader(self._decoder, scale, channel)


@contextmanager
def open_parts(source: Source) -> Iterator[list[FilePart] | list[ArrayPart]]:
    audio = source.audio
    if isinstance(audio, np.ndarray):
        yield [ArrayPart(audio, source.sample_rate)]
    elif isinstance(audio, Path):
        try:
            opened = audio.open("rb")
        except (OSError, ValueError) as error:  # ValueError: a null character in the name
            raise AudioError(getattr(error, "strerror", None) or str(error)) from error
        with opened:
            status = os.fstat(opened.fileno())
            identity = audio, status.st_ino, status.st_mtime_ns, status.st_ctime_ns
            yield _file_parts(SharedFile(opened), identity)
    elif isinstance(audio, SharedFile):
        yield _file_parts(audio, audio.identity)
    else:
        assert isinstance(audio, bytes)
        yield _file_parts(SharedFile(io.BytesIO(audio)), hash(audio))


def _file_parts(file: SharedFile, identity: Hashable) -> list[FilePart]:
    if not file.size:
        raise AudioError("the file is empty")
    indices = _remembered(identity, file.size) if file.size > _SMALL_FILE else []
    if not indices:
        indices[:] = [PartIndex(part) for part in find_parts(file)]
    return [FilePart(file, index) for index in indices]


@lru_cache(maxsize=256)
def _remembered(identity: Hashable, size: int) -> list[PartIndex]:
    """The same list for the same file, which the first read fills."""
    return []
