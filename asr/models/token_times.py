"""When each token was said, from a decoder's attention to the audio."""

from collections.abc import Sequence

import numpy as np

from asr.models.interface import TokenTimes


def times_from_attention(attention: np.ndarray, frame_seconds: float) -> TokenTimes:
    """`attention` is [tokens, frames], higher where a token is likelier to lie."""
    boundaries = token_boundaries(attention)
    peaks = [
        first + (row[first:stop].argmax() if stop > first else 0) + 0.5
        for row, first, stop in zip(attention, boundaries, boundaries[1:], strict=False)
    ]
    frames = boundaries[:-1], boundaries[1:], np.array(peaks), attention.argmax(1)
    return TokenTimes(*(each * frame_seconds for each in frames))


def retokenized(times: TokenTimes, pieces: Sequence[str], wanted: Sequence[str]) -> TokenTimes:
    """The times of one text's tokens `pieces`, for the same text divided into `wanted`."""
    old, new = (np.cumsum([0, *map(len, each)]) for each in (pieces, wanted))
    # A character that is split over tokens begins with the first of them.
    characters, firsts = np.unique(old, return_index=True)
    edges = np.interp(new, characters, np.append(times.starts, times.ends[-1])[firsts])
    owners = np.searchsorted(old[1:-1], (new[:-1] + new[1:]) / 2)
    peaks = times.peaks[owners].clip(edges[:-1], edges[1:])
    return TokenTimes(edges[:-1], edges[1:], peaks, times.sources[owners])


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
