"""From a stream of samples to windows: find the speech, shorten its pauses, and cut at them."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from asr.audio import SAMPLE_RATE
from asr.audio.reading import Block
from asr.audio.speech import FRAME, SpeechDetector
from asr.transcription.windows import LIKELY, POSSIBLE, Window, to_frames

# Frames that are possibly speech count if a few likely ones are among them, with no long pause.
_LIKELY_FRAMES = 3
# A longer pause is shortened to a margin on each side. A shorter one stays whole: it may hold
# soft speech that the detector missed, and models drop short replies where pauses are brief.
_LONG_PAUSE, _MARGIN = to_frames(2.0), to_frames(0.5)
# Shares of the longest window, between which longer speech is cut. In conversation, models leave
# out fewer words of a long window than of a short one.
_CUT_RANGE = (0.7, 0.98)
_SHORTEST_REST = to_frames(6.0)  # after a cut, so that the last words have some context


class Segmenter:
    """Follows one recording. Its windows are in order, and don't overlap.

    `longest` is a window's most seconds. `start` is the recording's time at the first sample.
    Without `only_speech`, the windows hold all of the audio.
    """

    def __init__(self, longest: float, start: float = 0.0, only_speech: bool = True) -> None:
        self._longest, self._only_speech = to_frames(longest), only_speech
        self._detector = SpeechDetector()
        self._position = round(start * SAMPLE_RATE)  # of the next sample
        self._unframed = np.zeros(0, np.float32)  # less than a frame
        self._next_frame = 0
        self._buffer = Window(self._unframed, self._unframed, np.zeros(0, np.int64), start)

    def push(self, samples: np.ndarray, position: int | None = None) -> list[Window]:
        """Take mono float32 samples at 16 kHz, and return the windows that they complete.

        `position` counts samples from the start of the recording. If it is later than expected,
        the gap is taken for silence, at no cost for its length.
        """
        if position is not None and position > self._position:
            skipped = max(0, (position - self._position) // FRAME - _LONG_PAUSE)
            silence = np.zeros(position - self._position - skipped * FRAME, np.float32)
            self._append(silence[: len(silence) // 2])
            self._next_frame += skipped
            self._position += skipped * FRAME
            self._append(silence[len(silence) // 2 :])
        self._append(samples)
        self._buffer, settled = self._with_short_pauses(ended=False)
        return self._cut(settled, self._longest + _SHORTEST_REST)

    def peek(self) -> Window:
        """The audio that is in no window yet, as if the recording ended here. It may be empty."""
        return replace(self._with_short_pauses(ended=True)[0], seam=None)

    def drop_before(self, frame: int) -> None:
        """Leave the audio before this frame of the recording out of all later windows."""
        frames = self._buffer.frames
        self._buffer = self._buffer.part(int(np.searchsorted(frames, frame)), len(frames))

    def flush(self) -> list[Window]:
        """The remaining windows, at the end of the recording."""
        self._append(self._unframed[:0], whole_frames=False)
        self._buffer, settled = self._with_short_pauses(ended=True)
        windows = self._cut(settled, self._longest)
        last, self._buffer = self._buffer, replace(self._buffer.part(0, 0), seam=None)
        return [*windows, last] if len(last.frames) else windows

    def _append(self, samples: np.ndarray, whole_frames: bool = True) -> None:
        self._position += len(samples)
        samples = np.concatenate([self._unframed, samples])
        used = len(samples) // FRAME * FRAME if whole_frames else len(samples)
        self._unframed = samples[used:]
        if used:
            speech, buffer = self._detector(samples[:used]), self._buffer
            self._buffer = replace(
                buffer,
                samples=np.concatenate([buffer.samples, samples[:used]]),
                speech=np.concatenate([buffer.speech, speech]),
                frames=np.concatenate([buffer.frames, self._next_frame + np.arange(len(speech))]),
            )
            self._next_frame += len(speech)

    def _with_short_pauses(self, ended: bool) -> tuple[Window, int]:
        """The buffer without the frames that are far from speech, and how many are sure to stay."""
        buffer = self._buffer
        if not self._only_speech or not len(buffer.frames):
            return buffer, len(buffer.frames)
        frames, spoken = buffer.frames, _spoken_frames(buffer)
        after = np.searchsorted(spoken, frames)
        earlier = np.append(-np.inf, spoken)[np.searchsorted(spoken, frames, "right")]
        later = np.append(spoken, np.inf)[after]
        kept = np.minimum(frames - earlier, later - frames) <= _MARGIN
        if len(spoken):
            # A short pause at either end stays too, so that a clip is heard as it was cut.
            kept |= np.minimum(later, self._next_frame) - np.maximum(earlier, 0) <= _LONG_PAUSE
        settled = int(kept.sum())
        if not ended:  # speech may yet begin among the latest frames
            recent = frames >= self._next_frame - 2 * _LONG_PAUSE
            kept, settled = kept | recent, int((kept & ~recent).sum())
        return buffer.only(kept), settled

    def _cut(self, settled: int, most_kept: int) -> list[Window]:
        """Cut windows off the buffer until at most `most_kept` of its settled frames are left."""
        windows = []
        first, stop = (int(share * self._longest) for share in _CUT_RANGE)
        while settled > most_kept:
            latest = max(first + 1, min(stop, settled - _SHORTEST_REST))
            earliest = latest - (stop - first)  # near the end too, there are pauses to choose from
            cut = self._buffer.part(0, self._longest).best_pause(earliest, latest)
            window, self._buffer = self._buffer.split(cut)
            windows.append(window)
            settled -= cut
        return windows


def find_windows(
    blocks: Iterable[Block], longest: float, start: float = 0.0, only_speech: bool = True
) -> Iterator[Window]:
    """The windows of a whole recording."""
    segmenter = Segmenter(longest, start, only_speech)
    for block in blocks:
        yield from segmenter.push(block.samples, block.position)
    yield from segmenter.flush()


def _spoken_frames(window: Window) -> np.ndarray:
    """The recording's numbers of the frames that are taken for speech."""
    possible = window.speech > POSSIBLE
    frames, likely = window.frames[possible], window.speech[possible] > LIKELY
    groups = np.cumsum(np.diff(frames, prepend=0) > _LONG_PAUSE)
    return frames[np.bincount(groups, likely)[groups] >= _LIKELY_FRAMES]
