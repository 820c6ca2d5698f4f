"""Word times from a decoder's attention, and the speech that no word accounts for."""

import re
from collections.abc import Sequence

import numpy as np

from asr.audio.speech import FRAME_SECONDS
from asr.text.scripts import UNSPACED
from asr.transcription.windows import LIKELY, POSSIBLE, Window, runs
from asr.transcripts.transcript import Word

_PAUSE_FRAMES = 5  # of the speech detector; a shorter gap can be inside a word
_CLEAR = 0.8  # a probability of speech
_LONGEST_TOKEN = 1.5  # seconds that a word may reach beyond its tokens' peaks


def token_boundaries(attention: np.ndarray) -> np.ndarray:
    """[tokens + 1] frames that divide the audio among the tokens, in order.

    They maximize the attention [tokens, frames] that each token has within its own span.
    """
    sums = np.pad(attention.astype(np.float64).cumsum(1), ((0, 0), (1, 0)))
    # gains[token, frame]: the best total so far if the token starts at this frame, less its sum.
    gains = np.zeros_like(sums)
    best = sums[0]
    step = int(len(attention) < attention.shape[1])  # a frame for each token, if there are enough
    best[:step] = -np.inf
    for token in range(1, len(attention)):
        gains[token] = best - sums[token]
        best = np.roll(np.maximum.accumulate(gains[token]), step)
        best[:step] = -np.inf
        best = best + sums[token]
    boundaries = [attention.shape[1]]
    for token in range(len(attention) - 1, 0, -1):
        boundaries.append(int(gains[token, : boundaries[-1] + 1 - step].argmax()))
    return np.array([0, *reversed(boundaries)])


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
    window: Window,
    pieces: Sequence[str],
    logprobs: Sequence[float],
    attention: np.ndarray,
    frame_seconds: float,
) -> tuple[Word, ...]:
    """Timed words, given each token's text, log-probability and attention [tokens, frames]."""
    boundaries = token_boundaries(attention)
    peaks = [
        (first + (row[first:stop].argmax() if stop > first else 0) + 0.5) * frame_seconds
        for row, first, stop in zip(attention, boundaries, boundaries[1:], strict=False)
    ]
    # The breath before a sentence passes for possible speech, so clear speech is tried first.
    spoken = [
        np.array(runs(window.speech > threshold, _PAUSE_FRAMES)).reshape(-1, 2) * FRAME_SECONDS
        for threshold in (_CLEAR, POSSIBLE)
    ]
    groups = group_words(pieces)
    spans = []
    for group in groups:
        voiced = [token for token in group if re.search(r"\w", pieces[token])] or group
        first, last = peaks[voiced[0]], peaks[voiced[-1]]
        start = max(boundaries[group.start] * frame_seconds, first - _LONGEST_TOKEN)
        end = min(boundaries[group.stop] * frame_seconds, last + _LONGEST_TOKEN)
        spans.append(_without_pauses(start, end, first, last, spoken))

    # In whole milliseconds, each word lasts at least one, and stays inside the window.
    times = np.round((window.start + np.ravel(spans)) * 1000).astype(int)
    least = (np.arange(len(times)) + 1) // 2
    times = np.minimum(np.maximum.accumulate(times - least), int(window.end * 1000) - least[-1])
    times = (times + least).clip(0).reshape(-1, 2) / 1000
    probabilities = np.exp(logprobs)
    return tuple(
        Word(
            "".join(pieces[group.start : group.stop]),
            start,
            end,
            round(float(probabilities[group].mean()), 4),
        )
        for group, (start, end) in zip(groups, times.tolist(), strict=True)
    )


def _without_pauses(
    start: float, end: float, first_peak: float, last_peak: float, spoken: Sequence[np.ndarray]
) -> tuple[float, float]:
    """Attention gives a pause to one of the words beside it; the speech detector takes it back."""
    for stretches in spoken:
        inside = stretches.clip(start, end)
        if len(inside := inside[inside[:, 1] - inside[:, 0] > 1.5 * FRAME_SECONDS]):
            first, last = (
                inside[np.maximum(inside[:, 0] - peak, peak - inside[:, 1]).argmin()]
                for peak in (first_peak, last_peak)
            )
            return first[0], last[1]
    return start, end


def longest_gap(
    window: Window, attention: np.ndarray, frame_seconds: float
) -> tuple[float, float, float]:
    """The most speech that no token attends to: its seconds, and its start and end in the window.

    Peaks are used as they are. An alignment would stretch the words over a skipped sentence.
    """
    peaks = np.sort(attention.argmax(1)) * frame_seconds
    times = np.concatenate([[0], peaks, [window.seconds]])
    heard = np.concatenate([[0], np.cumsum(window.speech > LIKELY)]) * FRAME_SECONDS
    speech = np.diff(np.interp(times, np.arange(len(heard)) * FRAME_SECONDS, heard))
    gap = speech.argmax()
    return float(speech[gap]), float(times[gap]), float(times[gap + 1])
