"""Decoding one batch of windows, and redoing those that looped or skipped speech."""

import re
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from asr.audio import clock
from asr.audio.speech import FRAME_SECONDS
from asr.models.interface import Encoding
from asr.search import Hypothesis
from asr.transcription.allocator import return_free_memory
from asr.transcription.loops import sound_hypotheses, without_loop
from asr.transcription.options import Options
from asr.transcription.searching import Engine
from asr.transcription.windows import LIKELY, Window
from asr.transcription.word_times import longest_gap, time_words
from asr.transcripts.transcript import Alternative, Word

_UNCOVERED_SECONDS = 1.4  # of speech between two tokens: about four words
_DOUBTFUL_SECONDS = 1.1  # either five quick words or one slow one
_SHORTEST_REDONE = 2.0  # seconds
_GUESSING = 1.5  # nats a token; a part this much less likely than the whole has found nothing
_MOST_CUTS = 5  # times that one window's parts are cut again
_CERTAIN = 0.95  # a probability that the speech detector reaches on even one short word
_BRIEF_SECONDS = 0.6


@dataclass(frozen=True)
class Passage:
    """Windows of one recording, which share a language. None has it detected on them."""

    windows: Sequence[Window]
    language: str | None


@dataclass(frozen=True)
class DecodedWindow:
    start: float
    end: float
    language: str
    language_probability: float | None
    avg_logprob: float
    tokens: tuple[int, ...] = ()  # of `text`, without the end token; none where it is not speech
    words: tuple[Word, ...] = ()
    alternatives: tuple[Alternative, ...] = (Alternative("", 0, 0),)  # distinct texts, best first
    warning: str | None = None
    search_seconds: float = field(default=0.0, compare=False)  # its share of its batch's
    encoding: Encoding | None = field(default=None, compare=False, repr=False)

    @property
    def text(self) -> str:
        return self.alternatives[0].text


def decode_passages(
    engine: Engine, passages: Sequence[Passage], options: Options, keep_encodings: bool
) -> list[list[DecodedWindow]]:
    """Each passage's windows as they were finally cut, with their text."""
    return _Batch(engine, options, keep_encodings).decode(passages, _MOST_CUTS)


@dataclass(frozen=True)
class _Attempt:
    result: DecodedWindow
    parts: Sequence[Window] = ()  # to decode instead, if something looks wrong
    broken: bool = False  # the parts are better whatever they say
    fewest_found: int = 2  # more words that the parts must otherwise have


@dataclass(frozen=True)
class _Batch:
    engine: Engine
    options: Options
    keep_encodings: bool

    def decode(self, passages: Sequence[Passage], cuts: int) -> list[list[DecodedWindow]]:
        attempts = self._attempt(passages)
        again = [attempt for attempt in attempts if attempt.parts and cuts]
        parts = [Passage(attempt.parts, attempt.result.language) for attempt in again]
        redone = iter(self.decode(parts, cuts - 1) if parts else ())
        results = iter(
            _better(attempt, next(redone)) if attempt.parts and cuts else [attempt.result]
            for attempt in attempts
        )
        return [[part for _ in passage.windows for part in next(results)] for passage in passages]

    def _attempt(self, passages: Sequence[Passage]) -> list[_Attempt]:
        model = self.engine.model
        windows = [window for passage in passages for window in passage.windows]
        encodings = model.encode([window.audible() for window in windows])
        if len(windows) > 1:  # the encoder leaves holes as large as all that the search needs
            return_free_memory()
        memory = model.attend(encodings)
        probabilities, no_speech = memory.identify()

        languages: list[tuple[str, float | None]] = []
        for passage in passages:
            rows = probabilities[len(languages) : len(languages) + len(passage.windows)]
            languages += [self._language(passage, rows)] * len(passage.windows)
        decoder = memory.decoder([language for language, _ in languages], self.options.task)
        started = time.perf_counter()
        found = self.engine.search(decoder, len(windows), self.options)
        seconds = (time.perf_counter() - started) / len(windows)
        attempts = []
        for item, (window, hypotheses) in enumerate(zip(windows, found, strict=True)):
            sound = sound_hypotheses(hypotheses, model.tokenizer, window.seconds)
            best = (sound or hypotheses)[0]
            blank = DecodedWindow(
                window.start,
                window.end,
                *languages[item],
                avg_logprob=best.logprob / len(best.tokens),
                search_seconds=seconds,
                encoding=encodings[item].to("cpu") if self.keep_encodings else None,
            )
            if self._is_speech(window, best, no_speech[item]):
                attention = decoder.attention(item, best.rows)[:-1]
                attempts.append(self._check(window, blank, sound or [best], attention, not sound))
            else:
                attempts.append(self._check_blank(window, blank))
        return attempts

    def _language(self, passage: Passage, probabilities: np.ndarray) -> tuple[str, float | None]:
        if passage.language is not None:
            return passage.language, None
        weights = [window.speech.sum() + 1e-6 for window in passage.windows]
        pooled = np.average(probabilities, 0, weights)
        return self.engine.model.languages[pooled.argmax()], round(float(pooled.max()), 4)

    def _is_speech(self, window: Window, best: Hypothesis, no_speech: float) -> bool:
        if not re.search(r"\w", self.engine.model.tokenizer.decode(best.tokens[:-1])):
            return False
        if not self.options.speech_detection or window.speech.max() >= _CERTAIN:
            return True
        # The detector is never sure of a cough or a bark, so here the model gets a say. A brief
        # sound needs it to be sure of speech; a longer one is dropped only if it is sure of none.
        unlikely = best.cut_short or best.logprob / len(best.tokens) < -1
        if _speech_seconds(window) < _BRIEF_SECONDS:
            return no_speech < 0.35 and not unlikely
        return no_speech < 0.6 or not unlikely

    def _check_blank(self, window: Window, blank: DecodedWindow) -> _Attempt:
        if _speech_seconds(window) < _UNCOVERED_SECONDS:
            return _Attempt(blank)
        warning = f"no words were found for the speech at {clock(window.start)}"
        return _Attempt(replace(blank, warning=warning), _halves(window))

    def _check(
        self,
        window: Window,
        blank: DecodedWindow,
        hypotheses: Sequence[Hypothesis],
        attention: np.ndarray,
        broken: bool,
    ) -> _Attempt:
        model, best = self.engine.model, hypotheses[0]
        texts: dict[str, Alternative] = {}
        for hypothesis in hypotheses:
            text = model.tokenizer.decode(hypothesis.tokens[:-1]).strip()
            texts.setdefault(text, Alternative(text, hypothesis.score, hypothesis.logprob))
        alternatives = tuple(texts.values())
        if self.options.n_best > 1:
            alternatives = alternatives[: self.options.n_best]

        tokens = best.tokens[:-1]
        if broken:
            tokens = without_loop(tokens)
            text = model.tokenizer.decode(tokens).strip()
            alternatives = (replace(alternatives[0], text=text),)
        pieces, attention = model.tokenizer.pieces(tokens), attention[: len(tokens)]
        words = time_words(window, pieces, best.logprobs, attention, model.frame_seconds)
        result = replace(blank, tokens=tokens, words=words, alternatives=alternatives)
        if broken:
            warning = f"the model repeated itself or ran on at {clock(window.start)}"
            return _Attempt(replace(result, warning=warning), _halves(window), broken=True)

        seconds, start, end = longest_gap(window, attention, model.frame_seconds)
        # A translation follows the audio more loosely.
        seconds /= 2 if self.options.task == "translate" else 1
        if seconds < _DOUBTFUL_SECONDS:
            return _Attempt(result)
        edge = start if start > 1 else end
        parts = (
            _halves(window, edge - 1, edge + 1) if edge < window.seconds - 1 else _halves(window)
        )
        if seconds < _UNCOVERED_SECONDS:  # a cut through a slow word adds a word or two as well
            return _Attempt(result, parts, fewest_found=4)
        warning = f"words may be missing from {clock(window.start + start)}"
        return _Attempt(replace(result, warning=f"{warning} to {clock(window.start + end)}"), parts)


def _speech_seconds(window: Window) -> float:
    return (window.speech > LIKELY).sum() * FRAME_SECONDS


def _halves(window: Window, *between: float) -> list[Window]:
    if window.seconds < _SHORTEST_REDONE:
        return []
    return window.halves(*between or (window.seconds * 0.3, window.seconds * 0.7))


def _better(attempt: _Attempt, parts: list[DecodedWindow]) -> list[DecodedWindow]:
    """The parts if they found more words. Otherwise the whole, which had more context."""
    whole = attempt.result
    sure = [part for part in parts if part.avg_logprob > whole.avg_logprob - _GUESSING]
    found = sum(len(part.words) for part in sure) - len(whole.words)
    if attempt.broken or found >= attempt.fewest_found:
        return [replace(part, language_probability=whole.language_probability) for part in parts]
    # Where a second look found nothing more and nothing amiss, no words were missing.
    amiss = len(sure) < len(parts) or any(part.warning for part in parts)
    return [whole if amiss else replace(whole, warning=None)]
