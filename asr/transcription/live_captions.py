"""From audio that is still arriving to partial and final captions. It has no threads and no clock.

About once a second the open audio is decoded, with some seconds before it whose text is final:
models make more mistakes without that context. Audio that arrives faster than this fills whole
windows, which are decoded once, as those of a file are.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from asr.audio import SAMPLE_RATE
from asr.audio.samples import Block
from asr.audio.speech import FRAME_SECONDS
from asr.text.scripts import join_texts
from asr.transcription.assembly import TranscriptBuilder
from asr.transcription.languages import evidence_weight
from asr.transcription.live_words import count_known, count_settled, not_before, split, words_of
from asr.transcription.results import DecodedWindow, Problem, Stretch
from asr.transcription.segmenter import Segmenter
from asr.transcription.symbols import SymbolWriter
from asr.transcription.windows import POSSIBLE, Window, to_frames
from asr.transcripts.subtitles import ends_sentence
from asr.transcripts.transcript import Segment, Word

STEP_SECONDS = 1.0  # of new audio from one decoding to the next
# Seconds of quiet that make the open words final, if they end a sentence and if they don't.
_SHORT_PAUSE, _LONG_PAUSE = 0.7, 1.4
_CONTEXT = (4.0, 5.5)  # seconds before the open audio; a window begins at the best pause in there
_LONGEST_WORDLESS = 12.0  # seconds of sound without words that stay open
_LONGEST_TRANSLATED = 12.0  # seconds that are translated at once, where there is no pause
# Where the language chooses the model, the first decoding waits for this much speech, or quiet.
_FIRST_SPEECH_SECONDS = 2.0
_EARLIER = 8  # finals that have a say in the language


@dataclass(frozen=True)
class Caption:
    """A final is never taken back. A partial has the words since the last final, and the next
    caption of either type replaces it."""

    type: Literal["partial", "final"]
    text: str
    start: float  # seconds from the start of the audio
    end: float
    language: str | None = None
    words: tuple[Word, ...] = ()


# From windows, and the speech before them, to their text.
Decode = Callable[[Sequence[Window], Sequence[Stretch]], Iterable[DecodedWindow]]


class Captioner:
    """Follows one recording. Each final is a segment of the transcript in `builder`.

    `chooses_model` says that a mistake about the language would load another model.
    """

    def __init__(
        self,
        decode: Decode,
        longest: float,
        settings: dict[str, Any],
        warn: Callable[[str], None],
        chooses_model: bool = False,
    ) -> None:
        self.builder = TranscriptBuilder(settings)
        self._decode, self._warn, self._chooses_model = decode, warn, chooses_model
        self._only_speech = settings["speech_detection"]
        # Two translations can't be joined: their words change order, and have no sure times. So
        # they are cut only at pauses, and have no context.
        self._translating = settings["task"] == "translate"
        self._longest = min(longest, _LONGEST_TRANSLATED) if self._translating else longest
        self._segmenter = Segmenter(longest, only_speech=self._only_speech)
        self._write_symbols = SymbolWriter(settings["vocabulary"])
        self._earlier: deque[Stretch] = deque(maxlen=_EARLIER)
        self._final_words: list[Word] = []  # those that a later window may hold again
        self._open: list[DecodedWindow] = []  # the latest decoding, less its final words
        self._shows_partial = False
        # Times in the recording.
        self.seconds = 0.0  # the end of the audio
        self.decoded_until = 0.0
        self._final_until = 0.0  # no new word can come before this
        self._closed_until = 0.0  # the end of the speech when all words were last made final
        self._reported_until = 0.0  # later decodings would find the same problems again
        self._next_step = STEP_SECONDS

    def add(self, blocks: Iterable[Block], last: bool = False) -> Iterator[Caption]:
        """Take more audio. Yields the finals of any whole windows, or if it is the `last`, all."""
        windows = []
        for block in blocks:
            windows += self._segmenter.push(block.samples, block.position)
            self.seconds = block.stop / SAMPLE_RATE
        if last:
            windows += self._segmenter.flush()
        yield from self._finish_windows(windows)
        if last:
            yield from self._partial()

    def step(self, stalled: bool = False) -> Iterator[Caption]:
        """Decode the open audio if that is due. When it has `stalled`, all words become final."""
        most = to_frames(self._longest)
        while len((window := self._segmenter.peek()).frames) > most:
            cut = window.best_pause(most // 2, most * 9 // 10)
            self._segmenter.drop_before(int(window.frames[cut]))
            yield from self._finish_windows([window.part(0, cut)])

        speech_end = self._speech_end(window)
        quiet = self.seconds - speech_end
        if speech_end <= self._closed_until:
            self._next_step = self.seconds + STEP_SECONDS / 2
            return
        is_unsure = self._chooses_model and not self._earlier and not stalled
        if is_unsure and max(window.speech_seconds, quiet) < _FIRST_SPEECH_SECONDS:
            return
        is_decoded = self.decoded_until - speech_end >= _SHORT_PAUSE
        is_due = stalled or quiet >= _SHORT_PAUSE or self.seconds >= self._next_step
        must_close = stalled or quiet >= _LONG_PAUSE
        if is_due and not is_decoded:
            self._open = self._new(list(self._decode([window], tuple(self._earlier))))
            self.decoded_until, self._next_step = self.seconds, self.seconds + STEP_SECONDS
        elif not must_close:
            return

        words = words_of(self._open)
        if must_close or (quiet >= _SHORT_PAUSE and words and ends_sentence(words[-1].word)):
            self._closed_until, count = speech_end, len(words)
            until = window.end if self._translating else 0.0
        else:
            count, until = 0 if self._translating else count_settled(self._open, window.end), 0.0
        if not count and not self._translating:
            until = self._wordless_until(window, words)
        settled, self._open = split(self._open, count)
        yield from self._make_final(settled, until)
        yield from self._finals(self.builder.flush())
        self._drop_old_audio(window)
        yield from self._partial()

    def give_up(self) -> list[Caption]:
        """Make the words of the last partial final as they are."""
        windows, self._open = self._open, []
        return [*self._make_final(windows, 0.0), *self._finals(self.builder.flush())]

    def _finish_windows(self, windows: Sequence[Window]) -> Iterator[Caption]:
        """Make all words final in windows whose audio has left the segmenter."""
        windows = [each for each in windows if self._speech_end(each) > self._closed_until]
        for decoded in self._decode(windows, tuple(self._earlier)) if windows else ():
            self._open, self.decoded_until = [], decoded.end
            yield from self._make_final(self._new([decoded]), decoded.end)
        yield from self._finals(self.builder.flush())

    def _wordless_until(self, window: Window, words: Sequence[Word]) -> float:
        """Sound without words, such as music, must leave the open audio too in the end."""
        stop = _frame_at(window, words[0].start if words else window.end)
        if stop - _frame_at(window, self._final_until) < to_frames(_LONGEST_WORDLESS):
            return 0.0
        return window.recording_time(stop * FRAME_SECONDS - _CONTEXT[0])

    def _new(self, windows: Sequence[DecodedWindow]) -> list[DecodedWindow]:
        """The windows without the words that are final already."""
        windows = list(map(self._write_symbols, windows))
        if not windows or windows[0].start >= self._final_until - FRAME_SECONDS:
            return windows
        known = count_known(self._final_words, self._final_until, words_of(windows))
        return split(windows, known)[1]

    def _make_final(self, windows: Sequence[DecodedWindow], until: float) -> Iterator[Caption]:
        """Add these words to the transcript. No others can follow before the time `until`."""
        for window in windows:
            window = not_before(window, self._final_until)
            last_end = window.words[-1].end if window.words else 0.0
            reached = max(self._final_until, last_end, min(until, window.end))
            reported = max(reached, min(self._closed_until, window.end), self._reported_until)
            problems = _clipped(window.problems, self._reported_until, reported)
            self._final_until, self._reported_until = reached, reported
            self._final_words += window.words
            for problem in problems:
                self._warn(str(problem))
            yield from self._finals(self.builder.add(replace(window, problems=problems)))
        oldest = self._final_until - self._longest
        self._final_words = [word for word in self._final_words if word.end > oldest]

    def _finals(self, segments: Iterable[Segment]) -> Iterator[Caption]:
        for each in segments:
            weight = evidence_weight(sum(word.end - word.start for word in each.words))
            self._earlier.append(Stretch(0, 0, {each.language or "": 1.0}, weight))
            self._shows_partial = False
            yield Caption("final", each.text, each.start, each.end, each.language, each.words)

    def _partial(self) -> Iterator[Caption]:
        """The open words. If they have vanished, an empty partial takes back the one before."""
        windows = [not_before(each, self._final_until) for each in self._open]
        if words := words_of(windows):
            text = join_texts([each.text for each in windows])
            language = next(each.language for each in windows if each.words)
            yield Caption("partial", text, words[0].start, words[-1].end, language, tuple(words))
        elif self._shows_partial:
            yield Caption("partial", "", self._final_until, self._final_until)
        self._shows_partial = bool(words)

    def _drop_old_audio(self, window: Window) -> None:
        first_open = _frame_at(window, self._final_until)
        latest, earliest = (first_open - to_frames(seconds) for seconds in _CONTEXT)
        if self._translating:
            self._segmenter.drop_before(round(self._final_until / FRAME_SECONDS))
        elif earliest > 0:
            self._segmenter.drop_before(int(window.frames[window.best_pause(earliest, latest)]))

    def _speech_end(self, window: Window) -> float:
        """The time at which the window's last speech ends, or 0."""
        spoken = window.frames[window.speech > POSSIBLE] if self._only_speech else window.frames
        return (int(spoken[-1]) + 1) * FRAME_SECONDS if len(spoken) else 0.0


def _frame_at(window: Window, time: float) -> int:
    """The window's first frame at or after a time in the recording."""
    return int(np.searchsorted(window.frames, to_frames(time)))


def _clipped(problems: Iterable[Problem], start: float, end: float) -> tuple[Problem, ...]:
    """The parts of these problems that lie between two times."""
    parts = (replace(p, start=max(p.start, start), end=min(p.end, end)) for p in problems)
    return tuple(part for part in parts if part.start < part.end)
