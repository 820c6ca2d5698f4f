"""Audio, compressed to go inside a page."""

import io
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import av
import numpy as np

from asr.audio import SAMPLE_RATE
from asr.audio.reading import AudioStream, without_gaps
from asr.audio.source import Source

# Bits a second. Opus keeps all 8 kHz at the first; the second is for listening at length.
_CLIP_RATE, _RECORDING_RATE = 16_000, 24_000


def clips(source: Source, ranges: Sequence[tuple[float, float]]) -> Iterator[bytes]:
    """Ogg Opus for each range of seconds in a recording. They are in order of their starts.

    It is read once and from its start, as the recognizer read it, since not every format seeks
    to the right sample.
    """
    blocks = without_gaps(AudioStream(source), source.start)
    held = np.zeros(0, np.float32)
    position = round(source.start * SAMPLE_RATE)  # of `held` in the recording
    for start, end in ranges:
        first, last = round(start * SAMPLE_RATE), round(end * SAMPLE_RATE)
        while position + len(held) < last and (block := next(blocks, None)) is not None:
            passed = min(max(0, first - position), len(held))
            held, position = np.concatenate([held[passed:], block]), position + passed
        samples = held[max(0, first - position) : last - position]
        yield _opus([samples], _CLIP_RATE) if len(samples) else b""


class WholeRecording(NamedTuple):
    opus: bytes  # in Ogg, without the recording's gaps
    # Where each stretch between gaps begins: (seconds into the recording, seconds into the Opus).
    beginnings: list[tuple[float, float]]
    end: float  # seconds into the recording


def whole_recording(source: Source) -> WholeRecording:
    beginnings: list[tuple[float, float]] = []
    reached = 0

    def samples() -> Iterator[np.ndarray]:
        nonlocal reached
        written = 0
        for block in AudioStream(source):
            if not beginnings or block.position != reached:
                beginnings.append((block.position / SAMPLE_RATE, written / SAMPLE_RATE))
            reached, written = block.stop, written + len(block.samples)
            yield block.samples

    opus = _opus(samples(), _RECORDING_RATE)
    return WholeRecording(opus, beginnings, reached / SAMPLE_RATE)


def _opus(blocks: Iterable[np.ndarray], bit_rate: int) -> bytes:
    file = io.BytesIO()
    # Without bitexact, Ogg gets a random serial number. Level 0 is the fastest.
    with av.open(file, "w", "ogg", options={"fflags": "+bitexact"}) as container:
        options = {"compression_level": "0"}
        stream = container.add_stream("libopus", SAMPLE_RATE, options, layout="mono")
        stream.codec_context.bit_rate = bit_rate
        position = 0
        for block in blocks:
            clipped = np.clip(block, -1, 1)[None]
            frame = av.AudioFrame.from_ndarray(clipped, format="flt", layout="mono")
            frame.sample_rate, frame.pts = SAMPLE_RATE, position
            container.mux(stream.encode(frame))
            position += len(block)
        container.mux(stream.encode(None))
    return file.getvalue()
