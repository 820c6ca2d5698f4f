"""The smallest Whisper, run beside a FastConformer model to say when its words were said.

Canary's encoder moves speech about in time, so its attention is a poor clock. Parakeet's frames
are right to about 0.1 s. Whisper's attention over their text is finer than both.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from asr.models.checkpoints import find_checkpoint
from asr.models.interface import Encoding, Span, TokenTimes
from asr.models.precision import Precision
from asr.models.whisper.model import Whisper, WhisperMemory

ALIGNER = "tiny"
_DELAY = 0.06  # seconds from the start of a word to where this model's attention to it begins


class Aligner:
    def __init__(self, precision: Precision, exact: bool) -> None:
        self.whisper = Whisper(find_checkpoint(ALIGNER), precision, exact)

    def add_to(
        self, encodings: Sequence[Encoding], windows: Sequence[np.ndarray]
    ) -> list[Encoding]:
        """Another model's encodings of these windows, with this one's as their `auxiliary`."""
        pairs = zip(encodings, self.whisper.encode(windows), strict=True)
        return [replace(other, auxiliary=own) for other, own in pairs]


class AlignerMemory:
    """For a batch of such encodings. Nothing is computed until it is asked."""

    def __init__(self, aligner: Aligner, encodings: Sequence[Encoding]) -> None:
        self._whisper, self._encodings = aligner.whisper, encodings

    def languages(self, among: Sequence[str], spans: Sequence[Span] | None = None) -> np.ndarray:
        """Probabilities of these languages, for each window or span."""
        columns = [self._whisper.languages.index(language) for language in among]
        probabilities = self._memory.languages(spans)[:, columns]
        return probabilities / probabilities.sum(1, keepdims=True)

    def token_times(self, item: int, pieces: Sequence[str], language: str, task: str) -> TokenTimes:
        """Times for the other model's tokens, given the text of each."""
        times = self._memory.align(item, pieces, language, task)
        return TokenTimes(*(np.maximum(each - _DELAY, 0) for each in times))

    @cached_property
    def _memory(self) -> WhisperMemory:
        return self._whisper.attend([each.auxiliary for each in self._encodings if each.auxiliary])
