"""Putting a recording's decoded windows together as its transcript."""

import heapq
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from statistics import fmean
from typing import Any, NamedTuple

from asr.text.scripts import join_texts
from asr.transcription.pipeline import Recording
from asr.transcription.results import DecodedWindow, Problem
from asr.transcription.seams import fix_seam
from asr.transcription.sentences import Sentences
from asr.transcription.symbols import SymbolWriter
from asr.transcripts.transcript import Alternative, Failure, Segment, Transcript, join_models


class _Choice(NamedTuple):
    """One text for each window so far, linked to the choice that it continues."""

    score: float
    logprob: float
    text: str
    before: int  # an index into the choices after the window before


def assemble(
    events: Iterable[tuple[int, DecodedWindow | Recording]],
    settings: Callable[[], dict[str, Any]],
    on_segment: Callable[[int, Segment], None] | None = None,
) -> Iterator[Transcript | Failure]:
    """Each recording's result, from a pipeline's events."""
    builder = None
    for index, event in events:
        builder = builder or TranscriptBuilder(settings())
        for segment in builder.flush() if isinstance(event, Recording) else builder.add(event):
            if on_segment is not None:
                on_segment(index, segment)
        if isinstance(event, Recording):
            yield builder.result(event)
            builder = None


class TranscriptBuilder:
    """Takes one recording's windows in order."""

    def __init__(self, settings: dict[str, Any]) -> None:
        self._settings = settings
        self._sentences, self._write_symbols = Sentences(), SymbolWriter(settings["vocabulary"])
        self._last: DecodedWindow | None = None  # its end waits for the next window with words
        self._problems: list[Problem] = []
        self._choices = [[_Choice(0, 0, "", 0)]]
        self._models: Counter[str] = Counter()  # words written, as in the next
        self._languages: Counter[str] = Counter()
        self._probabilities: dict[str | None, list[tuple[float, int]]] = {}

    def add(self, window: DecodedWindow) -> list[Segment]:
        """Take the next window, and return the segments that are now final."""
        self._problems += window.problems
        if window.model:
            self._models[window.model] += len(window.words)
        if not window.words:
            return []
        window = self._write_symbols(window)
        if (before := self._last) is not None:
            if before.language == window.language:
                before, window = fix_seam(before, window)
                self._sentences.rewrite_last(before.words[-1].word)
            self._take(before)
        self._last = window
        return self._sentences.add(window)

    def flush(self) -> list[Segment]:
        """End the open segment, and return all that weren't final yet."""
        if self._last is not None:
            self._take(self._last)
        self._last = None
        return self._sentences.flush()

    def result(self, recording: Recording) -> Transcript | Failure:
        segments = self._sentences.segments
        causes = [problem.cause for problem in self._problems if problem.kind == "failure"]
        if recording.failure is not None or (causes and not segments):
            return Failure(recording.source.name, recording.failure or causes[0])
        n_best = tuple(map(self._spell_out, self._choices[-1]))
        language = next((code for code, _ in self._languages.most_common()), recording.language)
        detected = self._probabilities.get(language)
        writers = [name for name, words in self._models.most_common() if words]
        return Transcript(
            text=n_best[0].text,
            language=language,
            language_probability=round(fmean(*zip(*detected, strict=True)), 4)
            if detected
            else None,
            duration=recording.duration,
            segments=tuple(segments),
            n_best=n_best,
            warnings=(*recording.warnings, *map(str, self._problems)),
            settings=self._settings,
            resumed_seconds=recording.resumed_seconds,
            start=recording.source.start,
            model=join_models(writers or list(self._models)[:1]) or self._settings["model"],
        )

    def _take(self, window: DecodedWindow) -> None:
        """Add a window whose end is settled to the languages and to the N-best list."""
        if window.language:
            self._languages[window.language] += len(window.words)
        if window.language_probability is not None:
            weighted = window.language_probability, len(window.words)
            self._probabilities.setdefault(window.language, []).append(weighted)
        # Fixing a seam can make two alternatives the same text.
        distinct = {each.text: each for each in reversed(window.alternatives)}
        combined = (
            _Choice(before.score + each.score, before.logprob + each.logprob, each.text, index)
            for index, before in enumerate(self._choices[-1])
            for each in window.alternatives
            if distinct[each.text] is each
        )
        wanted = self._settings["n_best"]
        count = wanted if wanted > 1 else self._settings["beam_size"]
        self._choices.append(heapq.nlargest(count, combined, key=lambda choice: choice.score))

    def _spell_out(self, last: _Choice) -> Alternative:
        texts, choice = [], last
        for earlier in reversed(self._choices[:-1]):
            texts.append(choice.text)
            choice = earlier[choice.before]
        return Alternative(join_texts(texts[::-1]), last.score, last.logprob)
