"""Words and their times in the recording, from a window's timed tokens."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from asr.audio import SAMPLE_RATE
from asr.audio.speech import FRAME_SECONDS
from asr.text.scripts import UNSPACED
from asr.transcription.windows import CLEAR, POSSIBLE, Window, runs
from asr.transcripts.transcript import Word

if TYPE_CHECKING:
    from asr.models.interface import TokenTimes

_PAUSE_FRAMES = 5  # of the speech detector; a shorter gap can be inside a word
_LONGEST_TOKEN = 1.5  # seconds that a word may reach beyond its tokens' peaks
_MODEL_ERROR = 0.07  # seconds; about the standard deviation of a model's times
_LEVEL_STEP = 160  # samples
_LEVEL_SECONDS = _LEVEL_STEP / SAMPLE_RATE


def group_words(pieces: Sequence[str]) -> list[range]:
    """Which tokens make each word. Punctuation joins a neighbour."""
    starts, word = [0], ""
    pending = 0  # the first token of the character that is being put together
    for index, piece in enumerate(pieces):
        begins = piece[:1].isspace() or UNSPACED.match(piece)
        if begins and re.search(r"\w", word) and not re.fullmatch(r"\s*[?!;:».]+", piece):
            starts.append(pending)
            word = ""
        word += piece
        pending = index + 1 if piece else pending
    return [range(*span) for span in zip(starts, [*starts[1:], len(pieces)], strict=True)]


def time_words(
    window: Window, pieces: Sequence[str], logprobs: Sequence[float], times: TokenTimes
) -> tuple[Word, ...]:
    """Timed words, given each token's text, log-probability and times in the window."""
    # The breath before a sentence passes for possible speech, so clear speech is tried first.
    spoken = [
        np.array(runs(window.speech > threshold, _PAUSE_FRAMES)).reshape(-1, 2) * FRAME_SECONDS
        for threshold in (CLEAR, POSSIBLE)
    ]
    groups, unbroken = group_words(pieces), window.pieces()
    padded = np.pad(window.samples, (_LEVEL_STEP, 2 * _LEVEL_STEP))
    levels = sliding_window_view(padded, 2 * _LEVEL_STEP)[::_LEVEL_STEP].std(1) + 1e-4
    starts, ends = _toward_quiet(np.stack([times.starts, times.ends]), levels)
    spans = []
    for group in groups:
        voiced = [token for token in group if re.search(r"\w", pieces[token])] or group
        first, last = times.peaks[voiced[0]], times.peaks[voiced[-1]]
        start = max(starts[group[0]], first - _LONGEST_TOKEN)
        end = min(ends[group[-1]], last + _LONGEST_TOKEN)
        start, end = _without_pauses(start, end, first, last, spoken)
        spans.append(_in_recording(start, end, unbroken))

    # In whole milliseconds, each word lasts at least one, and stays inside the window.
    edges = np.round(np.ravel(spans) * 1000).astype(int)
    least = (np.arange(len(edges)) + 1) // 2
    edges = np.minimum(np.maximum.accumulate(edges - least), int(window.end * 1000) - least[-1])
    edges = (edges + least).clip(0).reshape(-1, 2) / 1000
    probabilities = np.exp(logprobs)
    return tuple(
        Word(
            "".join(pieces[group.start : group.stop]),
            start,
            end,
            round(float(probabilities[group].mean()), 4),
        )
        for group, (start, end) in zip(groups, edges.tolist(), strict=True)
    )


def _toward_quiet(times: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """Words mostly meet where the sound dips, so each time is drawn to quiet near it."""
    offsets = np.arange(-20, 21) * _LEVEL_SECONDS
    nearby = np.round((times[..., None] + offsets) / _LEVEL_SECONDS).astype(int)
    weights = np.exp(-0.5 * (offsets / _MODEL_ERROR) ** 2) / np.sqrt(
        levels.take(nearby, mode="clip")
    )
    return times + (weights * offsets).sum(-1) / weights.sum(-1)


def _without_pauses(
    start: float, end: float, first_peak: float, last_peak: float, spoken: Sequence[np.ndarray]
) -> tuple[float, float]:
    """A model gives a pause to one of the words beside it; the speech detector takes it back."""
    for stretches in spoken:
        inside = stretches.clip(start, end)
        if len(inside := inside[inside[:, 1] - inside[:, 0] > 1.5 * FRAME_SECONDS]):
            first, last = (
                inside[np.maximum(inside[:, 0] - peak, peak - inside[:, 1]).argmin()]
                for peak in (first_peak, last_peak)
            )
            return first[0], last[1]
    return start, end


def _in_recording(start: float, end: float, pieces: np.ndarray) -> tuple[float, float]:
    """No word spans a pause that was shortened: it keeps to the piece that has most of it."""
    overlaps = np.minimum(end, pieces[:, 1]) - np.maximum(start, pieces[:, 0])
    first, last, shift = pieces[overlaps.argmax()]
    return min(max(start, first), last) + shift, min(max(end, first), last) + shift
