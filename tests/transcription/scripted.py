"""Windows of known speech, and a model that follows a script. Neither needs torch."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from asr.audio.speech import FRAME, FRAME_SECONDS
from asr.transcription.repair import Attempt
from asr.transcription.results import DecodedWindow
from asr.transcription.windows import Window
from asr.transcripts.transcript import Alternative, Word

WORD_SECONDS = 0.32


class Spoken(NamedTuple):
    text: str
    start: float


def speak(text):
    """Words one after another, with a pause of one word for each `_`, and their window."""
    slots = text.split()
    speech = np.repeat([0.01 if slot == "_" else 0.99 for slot in slots], 10).astype(np.float32)
    window = Window(np.zeros(len(speech) * FRAME, np.float32), speech, np.arange(len(speech)))
    words = [Spoken(slot, n * 10 * FRAME_SECONDS) for n, slot in enumerate(slots) if slot != "_"]
    return words, window


def decoded(text, start=0.0, **fields):
    """A decoded window whose words follow each other without a pause."""
    words = tuple(
        Word(f" {word}", start + n * WORD_SECONDS, start + (n + 1) * WORD_SECONDS, 0.9)
        for n, word in enumerate(text.split())
    )
    window = DecodedWindow(start, words[-1].end, words[-1].end - start, words=words)
    return replace(window, alternatives=(Alternative(text, -1, -1),), **fields)


class ScriptedModel:
    """Hears the words whose middle is in a window, and writes what `script` makes of them."""

    def __init__(self, spoken, script=lambda window, words: words, no_speech=0.0):
        self.spoken, self.script, self.no_speech = spoken, script, no_speech
        self.seconds = 0.0  # of audio that it has decoded

    def __call__(self, windows):
        self.seconds += sum(window.seconds for window in windows)
        return list(map(self._attempt, windows))

    def _attempt(self, window):
        heard = [w for w in self.spoken if window.start <= w.start + WORD_SECONDS / 2 < window.end]
        written = self.script(window, heard)
        pieces = [f" {word.text}" for word in written]
        result = replace(
            DecodedWindow.blank(window),
            tokens=tuple(range(len(written))),
            words=tuple(Word(f" {w.text}", w.start, w.start + WORD_SECONDS, 0.9) for w in written),
            alternatives=(Alternative("".join(pieces).strip(), -0.1, -0.1),),
        )
        sources = np.array([word.start + WORD_SECONDS / 2 - window.start for word in written])
        return Attempt(window, result, pieces, sources, self.no_speech, cut_short=False)
