"""The result of scoring one system. Every figure is derived from its utterances' counts."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from functools import cache, cached_property
from typing import Any

from asr.audio.source import Source
from asr.evaluation.metrics import (
    Counts,
    Translation,
    UtteranceScore,
    count_rows,
    group_utterances,
    is_unspaced,
    score_translation,
    total,
)
from asr.evaluation.speakers import SpeakerCounts, total_speaker_counts
from asr.evaluation.uncertainty import Interval, Uncertainty, rate_uncertainty
from asr.text.equivalences import equivalences_of
from asr.text.normalizers import VERSIONS, get_normalizer
from asr.transcripts.transcript import Segment

_CONFUSIONS, _WORST = 100, 20  # how many the JSON lists

Pair = tuple[str, str]  # words of a reference, and of a hypothesis


@dataclass(frozen=True)
class Confusion:
    """A run of errors, as first written. A blank side is a deletion or an insertion."""

    reference: str
    hypothesis: str
    count: int


@dataclass(frozen=True)
class Speed:
    audio_seconds: float
    seconds: float  # to read and decode the audio, without loading the model

    @property
    def times_real_time(self) -> float:
        return self.audio_seconds / self.seconds


@dataclass(frozen=True)
class Recording:
    """Where an utterance's audio is, and when the recognizer heard each word in it."""

    source: Source
    duration: float  # seconds from `source.start`
    segments: tuple[Segment, ...]


@dataclass(frozen=True)
class Evaluation:
    utterances: tuple[UtteranceScore, ...] = field(repr=False)
    normalizer: str
    task: str = "transcribe"
    settings: dict[str, Any] = field(default_factory=dict)  # the model and how it decoded
    test_set: dict[str, Any] = field(default_factory=dict)  # path, format, utterances, hours
    speed: Speed | None = field(default=None, compare=False)  # None unless this run decoded it all
    warnings: tuple[str, ...] = ()
    unmatched: tuple[str, ...] = ()  # ids of hypotheses that have no reference
    # By id, for the utterances that were transcribed here. Pages use them; the JSON has none.
    recordings: dict[str, Recording] = field(default_factory=dict, repr=False, compare=False)

    @cached_property
    def counts(self) -> Counts:
        return total(each.counts for each in self.utterances)

    @property
    def wer(self) -> float | None:
        return self.counts.wer

    @property
    def cer(self) -> float | None:
        return self.counts.cer

    @cached_property
    def speaker_counts(self) -> SpeakerCounts | None:
        """Of the utterances that have speakers on both sides, if any do."""
        return total_speaker_counts(each.speaker_counts for each in self.utterances)

    @property
    def speaker_error_rate(self) -> float | None:
        """The share of aligned words that were given to the wrong speaker."""
        return self.speaker_counts.speaker_error_rate if self.speaker_counts else None

    @property
    def cpwer(self) -> float | None:
        return self.speaker_counts.cpwer if self.speaker_counts else None

    @cached_property
    def metric(self) -> str:
        """The main error rate: `cer` for scripts without spaces, else `wer`."""
        return "cer" if is_unspaced(self.utterances) else "wer"

    @property
    def normalizer_version(self) -> int:
        """Rates compare only under the same normalizer and version."""
        return VERSIONS[self.normalizer]

    @property
    def equivalences(self) -> tuple[tuple[str, ...], ...]:
        return equivalences_of(self.normalizer)

    def _uncertainty(self, metric: str) -> Uncertainty:
        counts = count_rows(self.utterances, metric)
        return rate_uncertainty(counts, group_utterances(self.utterances))

    @cached_property
    def uncertainty(self) -> Uncertainty:
        """Of the main rate, which `metric` names."""
        return self._uncertainty(self.metric)

    @cached_property
    def wer_interval(self) -> Interval | None:
        return (self.uncertainty if self.metric == "wer" else self._uncertainty("wer")).interval

    @cached_property
    def oracle(self) -> Counts | None:
        """The counts if the best of each utterance's N best had been chosen."""
        if not any(each.oracle for each in self.utterances):
            return None
        return total(each.oracle or each.counts for each in self.utterances)

    @cached_property
    def translation(self) -> Translation | None:
        return score_translation(self.utterances) if self.task == "translate" else None

    @property
    def failures(self) -> list[UtteranceScore]:
        """Utterances without a hypothesis. All their words count as deleted."""
        return [each for each in self.utterances if each.failure is not None]

    @cached_property
    def speakers(self) -> dict[str, Counts]:
        """Worst first."""
        return self._grouped(lambda each: each.speaker)

    @cached_property
    def languages(self) -> dict[str, Counts]:
        return self._grouped(lambda each: each.language)

    def _grouped(self, key: Callable[[UtteranceScore], str | None]) -> dict[str, Counts]:
        groups = defaultdict(list)
        for each in self.utterances:
            if (name := key(each)) is not None:
                groups[name].append(each.counts)
        totals = {name: total(counts) for name, counts in groups.items()}
        return dict(sorted(totals.items(), key=lambda item: -(getattr(item[1], self.metric) or 0)))

    def worst(self, count: int) -> list[UtteranceScore]:
        """The transcribed utterances with the most errors."""
        wrong = (each for each in self.utterances if each.counts.errors and each.failure is None)
        return heapq.nlargest(count, wrong, lambda each: each.counts.fraction(self.metric)[0])

    def confusions(self, count: int) -> list[Confusion]:
        """The commonest runs of errors. They are counted as normalized, and shown as written."""
        tally: Counter[Pair] = Counter()
        examples: dict[Pair, UtteranceScore] = {}
        for each in self.utterances:
            if each.failure is None:
                for mistake in each.mistakes:
                    tally[mistake] += 1
                    examples.setdefault(mistake, each)
        spans = cache(_wrong_spans)
        return [
            Confusion(*_as_written(mistake, spans(examples[mistake])), times)
            for mistake, times in tally.most_common(count)
        ]

    def to_json(self) -> dict[str, Any]:
        speed = self.speed and asdict(self.speed) | {"times_real_time": self.speed.times_real_time}
        return {
            **self.counts.to_json(),
            **(self.speaker_counts.to_json() if self.speaker_counts else {}),
            "metric": self.metric,
            "wer_interval": self.wer_interval,
            "cer_interval": self.uncertainty.interval if self.metric == "cer" else None,
            "resampled": self.uncertainty.unit,
            "generalizes_to": self.uncertainty.generalizes_to,
            "interval_within": self.uncertainty.within,
            "oracle_wer": self.oracle and self.oracle.wer,
            **(asdict(self.translation) if self.translation else {}),
            "normalizer": self.normalizer,
            "normalizer_version": self.normalizer_version,
            "equivalences": self.equivalences,
            "task": self.task,
            "model": self.settings.get("model"),
            "settings": self.settings,
            "test_set": self.test_set,
            "speed": speed,
            "failures": [{"id": each.id, "cause": each.failure} for each in self.failures],
            "unmatched": self.unmatched,
            "warnings": self.warnings,
            "languages": {name: counts.to_json() for name, counts in self.languages.items()},
            "speakers": {name: counts.to_json() for name, counts in self.speakers.items()},
            "confusions": [asdict(confusion) for confusion in self.confusions(_CONFUSIONS)],
            "worst": [each.id for each in self.worst(_WORST)],
            "utterances": [each.to_json() for each in self.utterances],
        }


def _wrong_spans(utterance: UtteranceScore) -> list[tuple[Pair, Pair]]:
    """Each wrong span's normalized words, between spaces, and its written words."""
    normalize = get_normalizer(utterance.normalizer, utterance.language)
    spans = []
    for span in utterance.align():
        if not span.correct:
            written = span.texts(utterance.reference, utterance.hypothesis)
            lost, added = (" ".join(normalize(text).split()) for text in written)
            spans.append(((f" {lost} ", f" {added} "), written))
    return spans


def _as_written(mistake: Pair, spans: list[tuple[Pair, Pair]]) -> Pair:
    """The shortest span that holds a mistake. It may hold more: "it is" is one word in "it's"."""
    lost, added = (f" {words} " if words else "" for words in mistake)
    holding = [span for span in spans if lost in span[0][0] and added in span[0][1]]
    return min(holding, key=lambda span: len("".join(span[0])))[1] if holding else mistake
