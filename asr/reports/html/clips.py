"""Passages' audio, compressed to go inside a page."""

import io
from collections.abc import Iterator, Sequence

import av
import numpy as np

from asr.audio import SAMPLE_RATE
from asr.audio.reading import AudioStream, without_gaps
from asr.audio.source import Source
from asr.reports.html.passages import Passage

_BIT_RATE = 16_000  # bits a second, at which Opus keeps all 8 kHz


def clips(source: Source, passages: Sequence[Passage]) -> Iterator[bytes]:
    """Ogg Opus for each of a recording's passages, which are in order of their starts.

    It is read once and from its start, as the recognizer read it, since not every format seeks
    to the right sample.
    """
    blocks = without_gaps(AudioStream(source), source.start)
    held = np.zeros(0, np.float32)
    position = round(source.start * SAMPLE_RATE)  # of `held` in the recording
    for passage in passages:
        first, last = round(passage.start * SAMPLE_RATE), round(passage.end * SAMPLE_RATE)
        while position + len(held) < last and (block := next(blocks, None)) is not None:
            passed = min(max(0, first - position), len(held))
            held, position = np.concatenate([held[passed:], block]), position + passed
        samples = held[max(0, first - position) : last - position]
        yield _opus(samples) if len(samples) else b""


def _opus(samples: np.ndarray) -> bytes:
    frame = av.AudioFrame.from_ndarray(np.clip(samples, -1, 1)[None], format="flt", layout="mono")
    frame.sample_rate = SAMPLE_RATE
    file = io.BytesIO()
    # Without bitexact, Ogg gets a random serial number. Level 0 is the fastest.
    with av.open(file, "w", "ogg", options={"fflags": "+bitexact"}) as container:
        options = {"compression_level": "0"}
        stream = container.add_stream("libopus", SAMPLE_RATE, options, layout="mono")
        stream.codec_context.bit_rate = _BIT_RATE
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return file.getvalue()
