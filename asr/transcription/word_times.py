"""Words and their times in the recording, from a window's timed tokens."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from asr.audio.speech import FRAME_SECONDS
from asr.text.scripts import UNSPACED
from asr.transcription.windows import CLEAR, POSSIBLE, Window, runs
from asr.transcripts.transcript import Word

if TYPE_CHECKING:
    from asr.models.interface import TokenTimes

_PAUSE_FRAMES = 5  # of the speech detector; a shorter gap can be inside a word
_LONGEST_TOKEN = 1.5  # seconds that a word may reach beyond its tokens' peaks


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
    spans = []
    for group in groups:
        voiced = [token for token in group if re.search(r"\w", pieces[token])] or group
        first, last = times.peaks[voiced[0]], times.peaks[voiced[-1]]
        start = max(times.starts[group[0]], first - _LONGEST_TOKEN)
        end = min(times.ends[group[-1]], last + _LONGEST_TOKEN)
        spans.append(_in_recording(*_without_pauses(start, end, first, last, spoken), unbroken))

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
