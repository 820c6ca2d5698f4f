"""The smallest Whisper, run beside a FastConformer model to say when its words were said.

Canary's encoder moves speech about in time, so its attention is a poor clock. Parakeet's frames
are right to about 0.1 s. Whisper's attention over their text is finer than both.
"""

import threading
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np

from asr.models.checkpoints import find_checkpoint
from asr.models.interface import Encoding, Span, TokenTimes
from asr.models.precision import Precision
from asr.models.whisper.model import Whisper, WhisperMemory

ALIGNER = "tiny"
_DELAY = 0.06  # seconds from the start of a word to where this model's attention to it begins


class Aligner:
    """It is downloaded at once, and loaded when it is first needed."""

    def __init__(self, precision: Precision, exact: bool) -> None:
        self._checkpoint, self.precision, self._exact = find_checkpoint(ALIGNER), precision, exact
        self._whisper: Whisper | None = None
        self._loading = threading.Lock()

    @property
    def whisper(self) -> Whisper:
        with self._loading:
            if self._whisper is None:
                self._whisper = Whisper(self._checkpoint, self.precision, self._exact)
            return self._whisper


def with_samples(encodings: Sequence[Encoding], windows: Sequence[np.ndarray]) -> list[Encoding]:
    """Another model's encodings of these windows, ready for an `AlignerMemory`."""
    return [replace(each, samples=window) for each, window in zip(encodings, windows, strict=True)]


class AlignerMemory:
    """For a batch of such encodings. It holds the keys of one window at a time, to save memory."""

    def __init__(self, aligner: Aligner, encodings: Sequence[Encoding]) -> None:
        self._aligner, self._samples = aligner, [each.samples for each in encodings]
        self._encodings = [each.for_aligner for each in encodings]
        self._held: dict[int, WhisperMemory] = {}

    def languages(self, among: Sequence[str], spans: Sequence[Span]) -> np.ndarray:
        """Probabilities of these languages: [spans, languages]."""
        columns = [self._aligner.whisper.languages.index(language) for language in among]
        rows = [
            self._memory(item).languages([span._replace(item=0) for span in own])[:, columns]
            for item, own in groupby(spans, lambda span: span.item)
        ]
        probabilities = np.concatenate(rows)
        return probabilities / probabilities.sum(1, keepdims=True)

    def token_times(
        self, item: int, pieces: Sequence[str], among: Sequence[str], task: str
    ) -> TokenTimes:
        """Times for the other model's tokens, given their text, in one of the languages `among`."""
        memory = self._memory(item)
        heard = dict(zip(self._aligner.whisper.languages, memory.languages()[0], strict=True))
        times = memory.align(0, pieces, max(among, key=heard.__getitem__), task)
        return TokenTimes(*(np.maximum(each - _DELAY, 0) for each in times))

    def _memory(self, item: int) -> WhisperMemory:
        if item not in self._held:
            whisper, encoding = self._aligner.whisper, self._encodings[item]
            if encoding is None:
                samples = self._samples[item]
                assert samples is not None, "an encoding that was stored can't be timed"
                encoding = self._encodings[item] = whisper.encode([samples])[0]
            self._held = {item: whisper.attend([encoding.to(self._aligner.precision.device)])}
        return self._held[item]
