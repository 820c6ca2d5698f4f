"""A recording's windows with their shares of a reference, and with their audio."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from asr.alignment.placement import Placed, place, written_text
from asr.audio.reading import AudioStream
from asr.audio.source import Source
from asr.audio.speech import FRAME, FRAME_SECONDS
from asr.errors import AudioError
from asr.text.normalizers import get_normalizer
from asr.text.words import Normalizer
from asr.transcription.assembly import assemble
from asr.transcription.options import Options, Progress
from asr.transcription.recognizer import Recognizer
from asr.transcription.results import DecodedWindow
from asr.transcription.segmenter import find_windows
from asr.transcription.windows import Window
from asr.transcripts.transcript import Failure, Transcript

_READ_SECONDS = 30.0  # of audio that is held while looking for a window's frames


@dataclass(frozen=True)
class DecodedRecording:
    transcript: Transcript
    windows: list[DecodedWindow]  # all of them, with or without words

    @property
    def normalizer(self) -> Normalizer:
        return get_normalizer("default", self.transcript.language)

    def place(self, reference: str) -> list[Placed]:
        texts, start = list(map(written_text, self.windows)), self.transcript.start
        extent = start, start + self.transcript.duration
        return place(reference, self.windows, texts, self.normalizer, extent)


def decode_recording(
    recognizer: Recognizer, source: Source, options: Options, progress: Progress | None = None
) -> DecodedRecording:
    """Transcribe a recording, and keep its windows. Raises AudioError if that fails."""
    events = list(recognizer.decode([source], options, progress=progress))
    [result] = assemble(events, lambda: recognizer.describe(options))
    if isinstance(result, Failure):
        raise AudioError(f"{result.name}: {result.cause}")
    return DecodedRecording(result, [each for _, each in events if isinstance(each, DecodedWindow)])


def window_audio(source: Source, windows: Iterable[DecodedWindow]) -> Iterator[Window]:
    """The audio of any of a recording's decoded windows, which are given in order.

    The recording is read again, so that memory doesn't grow with its length.
    """
    pieces = find_windows(AudioStream(source), _READ_SECONDS, source.start, only_speech=False)
    piece = None
    for window in windows:
        seconds = np.array([window.start, *np.ravel(window.pauses), window.end]) - source.start
        # The recording's last frame may be a short one. The margin is less than a sample.
        edges = np.ceil(seconds / FRAME_SECONDS - 0.5 / FRAME)
        parts = []
        while piece := piece or next(pieces, None):
            kept = np.searchsorted(edges, piece.frames, "right") % 2 == 1
            samples = piece.samples[kept.repeat(FRAME)[: len(piece.samples)]]
            parts += [(samples, piece.speech[kept], piece.frames[kept])] if kept.any() else []
            if piece.frames[-1] + 1 >= edges[-1]:
                break
            piece = None
        if not parts:
            raise AudioError(f"{source.name}: it changed while it was being read")
        samples, speech, frames = map(np.concatenate, zip(*parts, strict=True))
        yield Window(samples, speech, frames, source.start)
