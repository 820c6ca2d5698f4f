"""Dividing a recording's words into segments: sentences, or turns where those don't end."""

from dataclasses import replace
from statistics import fmean

from asr.text.scripts import separator
from asr.transcription.results import DecodedWindow
from asr.transcripts.subtitles import ends_sentence
from asr.transcripts.transcript import Segment, Word

_TURN_PAUSE = 1.5  # seconds, which end a segment whatever its punctuation
# Text without punctuation is broken at a shorter pause once it is long, and at last anywhere.
_LONG_SECONDS, _BREATH_SECONDS, _LONGEST_SECONDS = 15.0, 0.3, 30.0


class Sentences:
    """Takes windows in order. A sentence may go on from one to the next."""

    def __init__(self) -> None:
        self.segments: list[Segment] = []
        self._words: list[Word] = []
        self._logprobs: list[float] = []  # of each word's window
        self._language: str | None = None

    def add(self, window: DecodedWindow) -> list[Segment]:
        """The segments that this window's words complete."""
        done = self.flush() if window.language != self._language else []
        self._language = window.language
        for index, word in enumerate(window.words):
            if self._words and self._ends_before(word):
                done += self.flush()
            if self._words and not index:  # a window's text begins with a space in any script
                text = word.word.lstrip()
                word = replace(word, word=separator(self._words[-1].word, text) + text)
            self._words.append(word)
            self._logprobs.append(window.avg_logprob)
        return done

    def rewrite_last(self, text: str) -> None:
        """Change the latest word's text. Its segment is open until another word comes."""
        last = self._words[-1]
        space = last.word.removesuffix(last.word.lstrip())
        self._words[-1] = replace(last, word=space + text.lstrip())

    def flush(self) -> list[Segment]:
        words, logprobs = tuple(self._words), self._logprobs
        self._words, self._logprobs = [], []
        if not words:
            return []
        text = "".join(word.word for word in words).strip()
        times = words[0].start, words[-1].end
        self.segments.append(
            Segment(
                len(self.segments), *times, text, fmean(logprobs), words, language=self._language
            )
        )
        return self.segments[-1:]

    def _ends_before(self, word: Word) -> bool:
        last = self._words[-1]
        pause, seconds = word.start - last.end, word.end - self._words[0].start
        if ends_sentence(last.word) and not word.word.strip()[:1].islower():
            return True
        longest_pause = _BREATH_SECONDS if seconds > _LONG_SECONDS else _TURN_PAUSE
        return pause >= longest_pause or seconds > _LONGEST_SECONDS
