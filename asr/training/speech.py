"""The training speech: cut into clips that a model can take at once, and kept on disk."""

import json
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from asr.alignment.shares import decode_recording, window_audio
from asr.audio import SAMPLE_RATE, clock
from asr.audio.features import INT16_SCALE, to_int16
from asr.audio.reading import AudioStream
from asr.audio.source import Source
from asr.datasets.test_sets import Utterance
from asr.errors import AudioError
from asr.files import atomic_path, read_text, write_text
from asr.text.markup import plain_text
from asr.training.edges import Share, settle_edges
from asr.transcription.recognizer import Recognizer
from asr.transcription.segmenter import find_windows

LONGEST = 30 * SAMPLE_RATE  # samples
_NO_SAMPLES = np.zeros(0, np.float32)


class Clip(NamedTuple):
    """A short utterance, or one window of a long one."""

    name: str
    text: str = ""  # as a model writes it: each word after one space
    problem: str | None = None  # why it can't be trained on


def model_input(source: Source) -> np.ndarray | None:
    """The samples that transcription would give a model, or None if they don't fit in a window."""
    stream = AudioStream(source)
    windows: list[np.ndarray] = []
    for window in find_windows(stream, LONGEST / SAMPLE_RATE, source.start):
        windows.append(window.audible())
        if sum(map(len, windows)) > LONGEST:
            return None
    if stream.warnings:  # the reference would have words that the audio has lost
        raise AudioError(stream.warnings[0])
    if not windows:
        raise AudioError("no speech was found in it")
    return np.concatenate(windows)


def cut(
    utterance: Utterance, language: str, recognizer: Callable[[], Recognizer]
) -> Iterator[tuple[Clip, np.ndarray]]:
    """An utterance's clips with their samples. Only a long one needs the recognizer."""
    reference, source = plain_text(utterance.reference), utterance.source
    try:
        samples = model_input(source)
        if samples is not None or not reference.strip():
            yield _clip(utterance.id, reference), _NO_SAMPLES if samples is None else samples
            return
        yield from _cut_long(utterance, reference, recognizer(), language)
    except AudioError as error:
        yield Clip(utterance.id, problem=str(error)), _NO_SAMPLES


def _cut_long(
    utterance: Utterance, reference: str, recognizer: Recognizer, language: str
) -> Iterator[tuple[Clip, np.ndarray]]:
    options = recognizer.check(language=language, task="transcribe")
    decoded = decode_recording(recognizer, utterance.source, options)
    audio = window_audio(utterance.source, decoded.windows)
    shares = (
        Share(placed, window, placed.reference)
        for placed, window in zip(decoded.place(reference), audio, strict=True)
    )
    for share in settle_edges(shares, recognizer, options):
        if share.reference or share.placed.text:
            name = f"{utterance.id} from {clock(share.window.start)} to {clock(share.window.end)}"
            yield _clip(name, share.reference, share.placed.doubt), share.window.audible()


def _clip(name: str, reference: str, doubt: str | None = None) -> Clip:
    text = "".join(f" {word}" for word in reference.split())
    return Clip(name, text, doubt if text else "its reference is empty")


class Speech:
    """The clips' samples in one mapped file of 16-bit integers: 115 MB an hour."""

    def __init__(
        self,
        utterances: Sequence[Utterance],
        folder: Path,
        cut: Callable[[Utterance], Iterator[tuple[Clip, np.ndarray]]],
        progress: Callable[[int, int], None],
    ) -> None:
        audio, index = folder / "clips.pcm", folder / "clips.json"
        if not (index.exists() and audio.exists()):
            stored = []
            with atomic_path(audio) as scratch, scratch.open("wb") as file:
                for done, utterance in enumerate(utterances, 1):
                    for clip, samples in cut(utterance):
                        file.write(to_int16(samples).tobytes())
                        stored.append((clip, len(samples)))
                    progress(done, len(utterances))
            write_text(index, json.dumps(stored))
        entries = json.loads(read_text(index))
        self.clips = [Clip(*clip) for clip, _ in entries]
        self.lengths = np.array([length for _, length in entries], np.int64)
        self._stops = self.lengths.cumsum()
        self._samples = np.memmap(audio, np.int16, "r") if self.lengths.any() else np.zeros(0)

    def __getitem__(self, index: int) -> np.ndarray:
        stop = self._stops[index]
        return self._samples[stop - self.lengths[index] : stop].astype(np.float32) / INT16_SCALE
