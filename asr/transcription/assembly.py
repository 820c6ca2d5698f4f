"""Putting a recording's decoded windows together as its transcript."""

import heapq
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from asr.audio.source import Source
from asr.text.scripts import join_texts
from asr.transcription.decoding import DecodedWindow
from asr.transcription.pipeline import Ending
from asr.transcripts.transcript import Alternative, Failure, Segment, Transcript


class _Choice(NamedTuple):
    """One text for each window so far, linked to the choice that it continues."""

    score: float
    logprob: float
    text: str
    before: int  # an index into the choices after the window before


def assemble(
    events: Iterable[tuple[int, DecodedWindow | Ending]],
    sources: Sequence[Source],
    settings: dict[str, Any],
    on_words: Callable[[int, DecodedWindow, Segment], None],
) -> Iterator[Transcript | Failure]:
    """Each source's result, from a pipeline's events. `on_words` sees each window with words."""
    builder = None
    for index, event in events:
        builder = builder or _TranscriptBuilder(sources[index], settings)
        if isinstance(event, Ending):
            yield builder.finish(event)
            builder = None
        elif segment := builder.add(event):
            on_words(index, event, segment)


class _TranscriptBuilder:
    def __init__(self, source: Source, settings: dict[str, Any]) -> None:
        self._source, self._settings = source, settings
        self._segments: list[Segment] = []
        self._warnings: list[str] = []
        self._choices = [[_Choice(0, 0, "", 0)]]
        self._language: tuple[str | None, float | None] = settings["language"], None

    def add(self, window: DecodedWindow) -> Segment | None:
        """Take the next window, and return its segment if it has words."""
        if window.warning:
            self._warnings.append(window.warning)
        if window.language_probability is not None or self._language[0] is None:
            self._language = window.language, window.language_probability
        if not window.words:
            return None
        combined = (
            _Choice(before.score + each.score, before.logprob + each.logprob, each.text, index)
            for index, before in enumerate(self._choices[-1])
            for each in window.alternatives
        )
        wanted = self._settings["n_best"]
        count = wanted if wanted > 1 else self._settings["beam_size"]
        self._choices.append(heapq.nlargest(count, combined, key=lambda choice: choice.score))
        start, end = window.words[0].start, window.words[-1].end
        self._segments.append(
            Segment(len(self._segments), start, end, window.text, window.avg_logprob, window.words)
        )
        return self._segments[-1]

    def finish(self, ending: Ending) -> Transcript | Failure:
        if ending.failure is not None:
            return Failure(self._source.name, ending.failure)
        n_best = tuple(map(self._spell_out, self._choices[-1]))
        language, probability = (
            self._language if self._segments else (self._settings["language"], None)
        )
        return Transcript(
            n_best[0].text,
            language,
            probability,
            ending.duration,
            tuple(self._segments),
            n_best,
            (*ending.warnings, *self._warnings),
            self._settings,
            ending.resumed_seconds,
            self._source.start,
        )

    def _spell_out(self, last: _Choice) -> Alternative:
        texts, choice = [], last
        for earlier in reversed(self._choices[:-1]):
            texts.append(choice.text)
            choice = earlier[choice.before]
        return Alternative(join_texts(texts[::-1]), last.score, last.logprob)


def merge_channels(channels: Mapping[str, Transcript]) -> Transcript:
    """One transcript of labelled segments in order of time, from a transcript of each channel."""
    labelled = (
        replace(segment, channel=label)
        for label, transcript in channels.items()
        for segment in transcript.segments
    )
    ordered = sorted(labelled, key=lambda segment: segment.start)
    wordiest = max(channels.values(), key=lambda transcript: len(transcript.text))
    return replace(
        wordiest,
        text=join_texts([segment.text for segment in ordered]),
        segments=tuple(replace(segment, id=index) for index, segment in enumerate(ordered)),
        n_best=(),
        warnings=tuple(
            f"{label}: {warning}" for label, each in channels.items() for warning in each.warnings
        ),
    )
