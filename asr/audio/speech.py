"""The probability of speech in each 32 ms frame, from Silero's detector."""

from functools import cache
from importlib.metadata import distribution
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from asr.audio import SAMPLE_RATE
from asr.audio.onnx import open_session

FRAME = 512  # samples
FRAME_SECONDS = FRAME / SAMPLE_RATE
_CONTEXT = 64  # samples before each frame that the detector also reads

# The detector misses soft speech, so each frame is raised as if the loudest frame near it had
# this RMS level.
_LEVEL = 0.1
_MAX_GAIN = 300.0
_NEAR = 24  # frames on each side


@cache
def _session() -> Any:
    # The package's own import would load torch and set its thread count; only its model is used.
    path = distribution("silero-vad").locate_file("silero_vad/data/silero_vad_16k_sequence.onnx")
    return open_session(str(path))


def frame_levels(samples: np.ndarray) -> np.ndarray:
    """The RMS level of each frame, the last one padded with zeros."""
    return np.pad(samples, (0, -len(samples) % FRAME)).reshape(-1, FRAME).std(1)


class SpeechDetector:
    """Follows one recording. Every call but the last takes a whole number of frames."""

    def __init__(self) -> None:
        self._state = [np.zeros((1, 1, 128), np.float32)] * 2
        self._context = np.zeros(_CONTEXT, np.float32)
        self._earlier_levels = np.zeros(_NEAR, np.float32)

    def __call__(self, samples: np.ndarray) -> np.ndarray:
        levels = np.concatenate([self._earlier_levels, frame_levels(samples)])
        self._earlier_levels = levels[-_NEAR:]
        loudest = sliding_window_view(np.pad(levels, (0, _NEAR)), 2 * _NEAR + 1).max(1)
        gains = _LEVEL / np.maximum(loudest, _LEVEL / _MAX_GAIN)

        padded = np.concatenate([self._context, np.pad(samples, (0, -len(samples) % FRAME))])
        self._context = padded[-_CONTEXT:]
        frames = sliding_window_view(padded, _CONTEXT + FRAME)[::FRAME] * gains[:, None]
        inputs = {"input": frames, "h": self._state[0], "c": self._state[1]}
        probabilities, *self._state = _session().run(None, inputs)
        return probabilities.reshape(-1)
