"""Decoding any audio or video file to a stream of 16 kHz mono blocks."""

import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import av
import numpy as np

from asr.audio import SAMPLE_RATE, clock
from asr.errors import AudioError

BLOCK = 10 * SAMPLE_RATE  # samples
_SEEK_LEAD = 2.0  # seconds decoded before a wanted start, for the codec and resampler to settle
_GAP_RANGE = (0.1, 3600.0)  # seconds; a smaller jump in time is jitter, a larger one a new clock


@contextmanager
def _open(path: Path) -> Iterator[tuple[Any, Any]]:
    """The container and its main audio stream."""
    try:
        # FFmpeg gets an open file and no protocols: no name is taken for a URL, and a playlist
        # can't make it open anything else.
        with path.open("rb") as file:
            if not file.peek(1):
                raise AudioError("the file is empty")
            options = {"protocol_whitelist": "none"}
            with av.open(file, "r", options=options, metadata_errors="ignore") as container:
                stream = container.streams.best("audio")
                if stream is None:
                    raise AudioError("it has no audio track")
                if stream.codec_context is None:
                    raise AudioError("its audio is in a format that can't be decoded")
                yield container, stream
    except av.FFmpegError as error:
        raise AudioError(f"not a readable audio or video file ({error.strerror})") from error
    except OSError as error:
        raise AudioError(error.strerror or str(error)) from error


def probe(path: Path) -> tuple[float | None, int]:
    """The length in seconds that a file declares, if any, and its number of channels."""
    with _open(path) as (container, stream):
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


class AudioStream:
    """Iterates over mono blocks of a file, or of an array at 16 kHz, in flat memory.

    Afterwards `samples` says how many there were, and `warnings` what was damaged.
    """

    def __init__(
        self,
        audio: Path | np.ndarray,
        start: float = 0.0,
        end: float | None = None,
        channel: int | None = None,
    ) -> None:
        self._audio, self._start, self._end, self._channel = audio, start, end, channel
        self.samples = 0
        self.warnings: list[str] = []

    def __iter__(self) -> Iterator[np.ndarray]:
        first = round(self._start * SAMPLE_RATE)
        last = math.inf if self._end in (None, math.inf) else round(self._end * SAMPLE_RATE)
        audio = self._audio
        pieces = self._decode(audio) if isinstance(audio, Path) else _array_pieces(audio)
        reached = 0
        for position, channels in _joined(pieces):
            reached = position + channels.shape[1]
            channels = channels[:, max(0, first - position) : min(last, reached) - position]
            if not np.isfinite(channels).all():
                raise AudioError("it holds samples that are not numbers (NaN or infinity)")
            if self._channel is not None and self._channel >= len(channels):
                raise AudioError(f"it has no channel {self._channel + 1}, only {len(channels)}")
            if channels.size:
                self.samples += channels.shape[1]
                yield mix_down(channels) if self._channel is None else channels[self._channel]
            if reached >= last:
                break
        if not self.samples:
            raise AudioError(
                f"it ends before {clock(self._start)}" if first else "it holds no audio samples"
            )

    def _decode(self, path: Path) -> Iterator[tuple[int, np.ndarray]]:
        """(position in samples, [channels, samples]) pieces, with silence where audio is lost."""
        with _open(path) as (container, stream):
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
                for _ in range(lost):
                    yield position, np.zeros((frame.layout.nb_channels, 160), np.float32)
                    position += 160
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


def _array_pieces(samples: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    if samples.ndim not in (1, 2) or samples.dtype.kind not in "fi":
        raise AudioError("an array holds floats or signed integers, as [samples] or 2-D")
    channels = np.atleast_2d(samples)
    if len(channels) > channels.shape[1] > 0:
        channels = channels.T  # there are more samples than channels, whichever axis is first
    scale = np.float32(-np.iinfo(samples.dtype).min if samples.dtype.kind == "i" else 1)
    for position in range(0, channels.shape[1], BLOCK):
        yield position, channels[:, position : position + BLOCK].astype(np.float32) / scale


def _joined(pieces: Iterable[tuple[int, np.ndarray]]) -> Iterator[tuple[int, np.ndarray]]:
    """The same audio in pieces of about BLOCK samples."""
    held: list[np.ndarray] = []
    first = 0
    for position, channels in pieces:
        if held and (position - first >= BLOCK or len(channels) != len(held[0])):
            yield first, np.concatenate(held, 1)
            held = []
        first = first if held else position
        held.append(channels)
    if held:
        yield first, np.concatenate(held, 1)
