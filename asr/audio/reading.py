"""Decoding any audio or video file to a stream of 16 kHz mono blocks."""

import io
import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import av
import numpy as np
import soxr

from asr.audio import SAMPLE_RATE, clock
from asr.audio.shared_file import SharedFile
from asr.audio.source import Source
from asr.errors import AudioError

BLOCK = 10 * SAMPLE_RATE  # samples
_SEEK_LEAD = 2.0  # seconds decoded before a wanted start, for the codec and resampler to settle
_GAP_RANGE = (0.1, 3600.0)  # seconds; a smaller jump in time is jitter, a larger one a new clock


@contextmanager
def _open(source: Source) -> Iterator[tuple[Any, Any]]:
    """The container and its main audio stream."""
    try:
        # FFmpeg gets an open file and no protocols: no name is taken for a URL, and a playlist
        # can't make it open anything else.
        with _open_bytes(source) as file:
            if not file.peek(1):
                raise AudioError("the file is empty")
            options = {"protocol_whitelist": "none"}
            with av.open(file, "r", options=options, metadata_errors="ignore") as container:
                stream = container.streams.best("audio")
                if source.track is not None:
                    if source.track > len(container.streams.audio):
                        raise AudioError(f"it has no audio track {source.track}")
                    stream = container.streams.audio[source.track - 1]
                if stream is None:
                    raise AudioError("it has no audio track")
                if stream.codec_context is None:
                    raise AudioError("its audio is in a format that can't be decoded")
                yield container, stream
    except av.FFmpegError as error:
        raise AudioError(f"not a readable audio or video file ({error.strerror})") from error
    except OSError as error:
        raise AudioError(error.strerror or str(error)) from error


def _open_bytes(source: Source) -> io.BufferedReader:
    if source.path is not None:
        return source.path.open("rb")
    audio = source.audio
    return (audio if isinstance(audio, SharedFile) else SharedFile(io.BytesIO(audio))).open()  # type: ignore[arg-type]


def read_samples(source: Source) -> np.ndarray:
    """All of a source as one array that begins at its start, with zeros in the gaps."""
    stream = AudioStream(source)
    blocks = list(stream)
    samples = np.zeros(round(stream.duration * SAMPLE_RATE), np.float32)
    for block in blocks:
        offset = block.position - round(source.start * SAMPLE_RATE)
        samples[offset : offset + len(block.samples)] = block.samples
    return samples


def probe(source: Source) -> tuple[float | None, int]:
    """The seconds that the whole recording declares, if any, and its number of channels."""
    if isinstance(source.audio, np.ndarray):
        channels = _channels_first(source.audio)
        return channels.shape[1] / source.sample_rate, len(channels)
    with _open(source) as (container, stream):
        return _declared_seconds(container, stream), stream.codec_context.channels


def _declared_seconds(container: Any, stream: Any) -> float | None:
    if stream.duration is not None:
        return float(stream.duration * stream.time_base)
    return container.duration / av.time_base if container.duration else None


def mix_down(channels: np.ndarray) -> np.ndarray:
    """The mean of [channels, samples], once any channel in opposite phase is turned over."""
    if len(channels) == 1:
        return channels[0]
    products = channels @ channels.T
    energies = products.diagonal()
    loudest = energies.argmax()
    opposed = products[loudest] < -0.5 * np.sqrt(energies * energies[loudest])
    return np.where(opposed, -1, 1).astype(np.float32) @ channels / len(channels)


class Block(NamedTuple):
    position: int  # samples from the start of the whole recording
    samples: np.ndarray  # [samples], finite float32


class AudioStream:
    """Iterates over a source's mono blocks at 16 kHz, in order and in flat memory.

    A gap in the recording is a jump in position. Afterwards, `duration` is the seconds from the
    source's start to the end of what was read, and `warnings` says what was damaged.
    """

    def __init__(self, source: Source) -> None:
        self._source, self._start = source, source.start
        self.duration = 0.0
        self.warnings: list[str] = []

    def __iter__(self) -> Iterator[Block]:
        source = self._source
        self.duration, self.warnings = 0.0, []
        first = round(source.start * SAMPLE_RATE)
        last = math.inf if source.end in (None, math.inf) else round(source.end * SAMPLE_RATE)
        audio, channel = source.audio, source.channel
        is_array = isinstance(audio, np.ndarray)
        pieces = _array_pieces(source) if is_array else self._decode(source)
        for position, channels in _joined(pieces):
            reached = position + channels.shape[1]
            channels = channels[:, max(0, first - position) : max(0, min(last, reached) - position)]
            if not np.isfinite(channels).all():
                raise AudioError("it holds samples that are not numbers (NaN or infinity)")
            if channel is not None and channel >= len(channels):
                raise AudioError(f"it has no channel {channel + 1}, only {len(channels)}")
            self.duration = max(0, min(last, reached) - first) / SAMPLE_RATE
            if channels.size:
                mono = mix_down(channels) if channel is None else channels[channel]
                yield Block(max(first, position), mono)
            if reached >= last:
                break
        if not self.duration:
            raise AudioError(
                f"it ends before {clock(self._start)}" if first else "it holds no audio samples"
            )

    def _decode(self, source: Source) -> Iterator[tuple[int, np.ndarray]]:
        """(position in samples, [channels, samples]) pieces, with silence where audio is lost."""
        with _open(source) as (container, stream):
            origin = (container.start_time or 0) / av.time_base
            sought = self._start > _SEEK_LEAD and _seek(container, stream, origin + self._start)
            resampler, form = av.AudioResampler(), None
            first_rate = stream.codec_context.sample_rate
            timed = True  # the frames' times can be believed
            position = 0  # samples given out
            expected = 0.0  # seconds decoded, which is ahead by what the resampler holds

            def give(frame: av.AudioFrame | None) -> Iterator[tuple[int, np.ndarray]]:
                nonlocal position
                for resampled in resampler.resample(frame):
                    channels = resampled.to_ndarray().reshape(resampled.samples, -1).T
                    yield position, channels
                    position += resampled.samples

            for frame in self._frames(container, stream, origin):
                time = frame.time - origin if timed and frame.time is not None else expected
                if sought:
                    position, expected, sought = round(time * SAMPLE_RATE), time, False
                gap = time - expected
                lost = round(gap * 100) if _GAP_RANGE[0] < gap < _GAP_RANGE[1] else 0  # x 10 ms
                origin += gap if abs(gap) > _GAP_RANGE[0] and not lost else 0
                expected += lost / 100 + frame.samples / frame.sample_rate
                # Joined files and broadcasts change rate or channels midway.
                before, form = form, (frame.format.name, frame.layout.name, frame.sample_rate)
                if lost or form != before:
                    timed = timed and frame.sample_rate == first_rate
                    yield from give(None)
                    resampler = av.AudioResampler("flt", rate=SAMPLE_RATE, frame_size=SAMPLE_RATE)
                position += lost * 160
                frame.pts = None
                yield from give(frame)
            yield from give(None)

            declared = _declared_seconds(container, stream) or 0
            if timed and 0 < expected < declared - 0.5:
                self.warnings.append(
                    f"the audio stops at {clock(expected)}, but its header says {clock(declared)}"
                )

    def _frames(self, container: Any, stream: Any, origin: float) -> Iterator[av.AudioFrame]:
        """Whatever decodes, with one warning for each stretch that doesn't."""
        time, warned = 0.0, -math.inf
        packets = container.demux(stream)
        while True:
            try:
                if (packet := next(packets, None)) is None:
                    return
                frames = packet.decode()
                damaged = packet.is_corrupt
            except av.FFmpegError:
                frames, damaged = [], True
            if damaged:
                if time > warned + 1:
                    self.warnings.append(f"damaged audio at {clock(time)} was skipped")
                warned = time
            for frame in frames:
                time = max(0, (frame.time or 0) - origin)
                yield frame


def _seek(container: Any, stream: Any, seconds: float) -> bool:
    """Move to a little before a time. Where the format can't, it is decoded from its start."""
    try:
        container.seek(int((seconds - _SEEK_LEAD) / stream.time_base), stream=stream)
    except av.FFmpegError:
        return False
    return True


def _channels_first(samples: np.ndarray) -> np.ndarray:
    channels = np.atleast_2d(samples)
    # There are more samples than channels, whichever axis is first.
    return channels.T if len(channels) > channels.shape[1] > 0 else channels


def _array_pieces(source: Source) -> Iterator[tuple[int, np.ndarray]]:
    samples = np.asarray(source.audio)
    scale = np.float32(-np.iinfo(samples.dtype).min if samples.dtype.kind == "i" else 1)
    channels = _channels_first(samples).astype(np.float32) / scale
    if source.sample_rate != SAMPLE_RATE:
        channels = soxr.resample(channels.T, source.sample_rate, SAMPLE_RATE).T
    for position in range(0, channels.shape[1], BLOCK):
        yield position, channels[:, position : position + BLOCK]


def _joined(pieces: Iterable[tuple[int, np.ndarray]]) -> Iterator[tuple[int, np.ndarray]]:
    """The same audio in pieces of about BLOCK samples."""
    held: list[np.ndarray] = []
    first = reached = 0
    for position, channels in pieces:
        if held and (
            position != reached or position - first >= BLOCK or len(channels) != len(held[0])
        ):
            yield first, np.concatenate(held, 1)
            held = []
        first = first if held else position
        held.append(channels)
        reached = position + channels.shape[1]
    if held:
        yield first, np.concatenate(held, 1)


def without_gaps(stream: AudioStream, start: float) -> Iterator[np.ndarray]:
    """A stream's samples from `start` seconds on, with zeros in the gaps."""
    reached = round(start * SAMPLE_RATE)
    for position, samples in stream:
        for first in range(reached, position, BLOCK):
            yield np.zeros(min(BLOCK, position - first), np.float32)
        yield samples
        reached = position + len(samples)
