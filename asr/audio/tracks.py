"""Which of a file's audio tracks to read, and mixing them into one.

Tracks may be one for each speaker, copies of each other, or alternatives such as a dub or a
commentary. The first two kinds are mixed. Of alternatives, only the default is read.
"""

import heapq
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np
from av.stream import Disposition

from asr.audio import SAMPLE_RATE
from asr.audio.containers import declared_seconds
from asr.audio.samples import CHUNK_SECONDS, Block
from asr.audio.speech import SpeechDetector, frame_levels

CHUNK = CHUNK_SECONDS * SAMPLE_RATE  # samples
_LONGEST_DELAY = SAMPLE_RATE  # samples between two copies of the same sound
_SAME_SOUND = 0.4  # correlation
_OWN_VOICE = 0.1  # of a track's loud speech; a softer voice is picked up from another speaker
_ALWAYS_TOGETHER = 0.5  # of the speech; people in a conversation overlap for far less
_ALTERNATIVE = (
    Disposition.dub
    | Disposition.comment
    | Disposition.karaoke
    | Disposition.hearing_impaired
    | Disposition.visual_impaired
    | Disposition.descriptions
)
_ALTERNATIVE_TITLE = re.compile(r"commentary|audio description|\bdub(bed)?\b", re.IGNORECASE)


@dataclass(frozen=True)
class Track:
    """What the header says of an audio track."""

    number: int  # from 1
    codec: str | None  # None if it can't be decoded
    channels: int
    seconds: float | None
    language: str
    title: str
    is_default: bool
    is_extra: bool  # marked as a dub, a commentary or the like

    def __str__(self) -> str:
        details = ", ".join(filter(None, [self.language, self.title[:60]]))
        return f"track {self.number}" + (f" ({details})" if details else "")


def list_tracks(container: Any) -> list[Track]:
    tracks = []
    for number, stream in enumerate(container.streams.audio, 1):
        tags = {name.lower(): value for name, value in stream.metadata.items()}
        language, title = tags.get("language", ""), tags.get("title") or tags.get("name", "")
        codec = stream.codec_context
        track = Track(
            number,
            codec=codec.name if codec else None,
            channels=codec.channels if codec else 0,
            seconds=declared_seconds(container, stream),
            language="" if language in ("und", "unk", "mul", "zxx") else language,
            title=title,
            is_default=bool(stream.disposition & Disposition.default),
            is_extra=bool(stream.disposition & _ALTERNATIVE or _ALTERNATIVE_TITLE.search(title)),
        )
        tracks.append(track)
    return tracks


def main_tracks(tracks: Sequence[Track]) -> list[Track]:
    """The default track, and then those that aren't tagged as alternatives to it."""
    main = min(tracks, key=lambda track: (not track.is_default, track.is_extra))
    return [main] + [
        track
        for track in tracks
        if track is not main
        and not (track.is_extra or main.is_extra)
        and len({track.language, main.language} - {""}) < 2
    ]


def _own_speech(samples: np.ndarray) -> np.ndarray:
    """[frames], whether someone speaks into this track's microphone."""
    is_speech = SpeechDetector()(samples) > 0.5
    if not is_speech.any():
        return is_speech
    levels = frame_levels(samples)
    return is_speech & (levels > _OWN_VOICE * np.percentile(levels[is_speech], 90))


def without_rivals(tracks: Sequence[Track], opening: Callable[[Track], np.ndarray]) -> list[Track]:
    """The first track, and the others unless they mostly speak at once with it and aren't copies.

    Those are alternatives without a tag. In a mix, neither could be understood. `opening` gives
    the samples on which a track is judged.
    """
    kept = [tracks[0]]
    if len(tracks) > 1:
        main = opening(tracks[0])
        main_speech = _own_speech(main)
        for track in tracks[1:]:
            samples = opening(track)
            if not _overlap(main_speech, _own_speech(samples)) or _are_copies(main, samples):
                kept.append(track)
    return kept


def _overlap(first: np.ndarray, second: np.ndarray) -> bool:
    together = (first[: len(second)] & second[: len(first)]).sum()
    return bool(together > _ALWAYS_TOGETHER * max(first.sum(), second.sum()))


def _are_copies(first: np.ndarray, second: np.ndarray) -> bool:
    length = min(len(first), len(second))
    chunks = (slice(at, min(at + CHUNK, length)) for at in range(0, length, CHUNK))
    return any(_find_copy(first[chunk], second[chunk]) for chunk in chunks)


def mix(tracks: Sequence[Iterable[Block]]) -> Iterator[Block]:
    """The mean of the tracks, with a gap wherever all of them have one for a whole chunk."""

    def pieces(track: int) -> Iterator[tuple[int, int, Block]]:
        for block in tracks[track]:
            for chunk in range(block.position // CHUNK, (block.stop - 1) // CHUNK + 1):
                yield chunk, track, block.between(chunk * CHUNK, (chunk + 1) * CHUNK)

    merged = heapq.merge(*map(pieces, range(len(tracks))), key=lambda piece: piece[0])
    for _, group in groupby(merged, key=lambda piece: piece[0]):
        blocks = [(track, block) for _, track, block in group]
        first = min(block.position for _, block in blocks)
        rows = np.zeros((len(tracks), max(block.stop for _, block in blocks) - first), np.float32)
        for track, block in blocks:
            rows[track, block.position - first : block.stop - first] = block.samples
        total = rows[0]
        for row in rows[1:]:
            total = total + _aligned(row, total)
        yield Block(first, total / len(tracks))


def _aligned(samples: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """A copy is moved into step, since it would otherwise add an echo or cancel the sound."""
    delay, sign = _find_copy(reference, samples) or (0, 1)
    padded = np.pad(samples, abs(delay))
    return sign * padded[abs(delay) + delay :][: len(samples)]


def _find_copy(first: np.ndarray, second: np.ndarray) -> tuple[int, int] | None:
    """If both hold the same sound, the second's delay in samples and its sign."""
    # Differences between samples take out hum and rumble, which would match at any delay.
    first, second = np.diff(first), np.diff(second)
    energy = float(np.square(first).sum()) * float(np.square(second).sum())
    if energy < 1e-20:
        return None
    size = -(-(len(first) + _LONGEST_DELAY) // 16_384) * 16_384  # a size that the FFT is quick at
    products = np.fft.irfft(np.fft.rfft(first, size).conj() * np.fft.rfft(second, size), size)
    delays = np.arange(-_LONGEST_DELAY, _LONGEST_DELAY + 1)
    delay = int(delays[np.abs(products[delays]).argmax()])
    if abs(products[delay]) < _SAME_SOUND * energy**0.5:
        return None
    return delay, int(np.sign(products[delay]))
