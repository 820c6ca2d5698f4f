"""Is one system better than another on the same references, or was it luck?"""

from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal

import numpy as np

from asr.errors import UsageError
from asr.evaluation.metrics import UtteranceScore, count_rows, group_utterances, translation_metrics
from asr.evaluation.results import Evaluation
from asr.evaluation.uncertainty import LEVEL, Uncertainty, difference_uncertainty, group_rows

Verdict = Literal["better", "worse", "similar", "too little data"]

# Two rates are similar if their difference is surely under half a point, or a tenth of the first.
_SMALL, _SMALL_SHARE = 0.005, 0.1


@dataclass(frozen=True)
class Change:
    """An utterance whose normalized text differs between the two systems."""

    id: str
    reference: str
    first: str
    second: str
    difference: int  # in errors: the second's less the first's


@dataclass(frozen=True)
class Comparison:
    first: Evaluation
    second: Evaluation
    difference: float | None  # in `first.metric`, the second's less the first's: below 0 is better
    uncertainty: Uncertainty  # of that difference
    changes: tuple[Change, ...] = field(repr=False)  # the largest first
    translation_p_values: dict[str, float] = field(default_factory=dict)  # for bleu and chrf

    @property
    def significant(self) -> bool:
        """At the 5% level, in `first.metric`."""
        p_value = self.uncertainty.p_value
        return p_value is not None and p_value < LEVEL

    @property
    def verdict(self) -> Verdict:
        """On the second system. "similar" says that any difference is surely small."""
        if self.difference is None or self.uncertainty.interval is None:
            return "too little data"
        if self.significant:
            return "better" if self.difference < 0 else "worse"
        small = max(_SMALL, _SMALL_SHARE * getattr(self.first, self.first.metric))
        return "similar" if max(map(abs, self.uncertainty.interval)) < small else "too little data"

    def to_json(self) -> dict[str, Any]:
        """The first system's result, with the comparison and the second's under one key."""
        comparison = {
            "metric": self.first.metric,
            "difference": self.difference,
            "interval": self.uncertainty.interval,
            "generalizes_to": self.uncertainty.generalizes_to,
            "interval_within": self.uncertainty.within,
            "p_value": self.uncertainty.p_value,
            "significant": self.significant,
            "verdict": self.verdict,
            **{f"{name}_p_value": value for name, value in self.translation_p_values.items()},
            "changed": [asdict(change) for change in self.changes],
            "second": self.second.to_json(),
        }
        return self.first.to_json() | {"comparison": comparison}


def compare(first: Evaluation, second: Evaluation) -> Comparison:
    """A paired test: each speaker, recording, utterance or block is scored for both systems."""
    others = _in_order_of(first, second)
    metric, changes = first.metric, []
    for one, other in zip(first.utterances, others, strict=True):
        difference = other.counts.fraction(metric)[0] - one.counts.fraction(metric)[0]
        if difference or one.normalized_hypothesis != other.normalized_hypothesis:
            changes.append(
                Change(one.id, one.reference, one.hypothesis, other.hypothesis, difference)
            )
    ones = list(first.utterances)
    for index, (one, other) in enumerate(zip(ones, others, strict=True)):
        if len(one.blocks) != len(other.blocks):  # another order of turns changed its length
            ones[index], others[index] = replace(one, blocks=()), replace(other, blocks=())
    counts = count_rows(ones, metric), count_rows(others, metric)
    rates = getattr(first, metric), getattr(second, metric)
    return Comparison(
        first=first,
        second=second,
        difference=None if None in rates else rates[1] - rates[0],
        uncertainty=difference_uncertainty(*counts, counts[0][:, 1], group_utterances(ones)),
        changes=tuple(sorted(changes, key=lambda change: -abs(change.difference))),
        translation_p_values=_test_translation(first, others) if first.task == "translate" else {},
    )


def _in_order_of(first: Evaluation, second: Evaluation) -> list[UtteranceScore]:
    """The second system's utterances, once they are known to pair with the first's."""

    def unordered(each: UtteranceScore) -> tuple[object, ...]:
        # Each system gets the alternatives, and the order of overlapping turns, that suit it.
        return sorted(each.reference.split()), each.normalizer, each.language

    def pair(one: UtteranceScore, other: UtteranceScore) -> bool:
        same = one.normalized_reference == other.normalized_reference
        return same or unordered(one) == unordered(other)

    others = {each.id: each for each in second.utterances}
    if (
        others.keys() != {each.id for each in first.utterances}
        or first.equivalences != second.equivalences
        or not all(pair(each, others[each.id]) for each in first.utterances)
    ):
        raise UsageError("two systems compare only on the same references and normalizer")
    return [others[each.id] for each in first.utterances]


def _test_translation(first: Evaluation, others: list[UtteranceScore]) -> dict[str, float]:
    """The same test on BLEU and chrF. sacrebleu's own takes every utterance to be independent."""
    metrics, references = translation_metrics(first.utterances)
    grouping = group_rows([each.speaker for each in first.utterances], [1] * len(others))
    lengths = np.array([len(each.reference) for each in first.utterances])
    p_values = {}
    for name, metric in metrics.items():
        # sacrebleu's own tests use these two methods; it has no public way to a sentence's counts.
        one, other = (
            np.array(metric._extract_corpus_statistics([u.hypothesis for u in each], references))
            for each in (first.utterances, others)
        )

        def scores(sums: np.ndarray, metric: Any = metric) -> np.ndarray:
            return np.array([metric._compute_score_from_stats(row).score for row in sums.tolist()])

        p_value = difference_uncertainty(one, other, lengths, grouping, scores).p_value
        p_values[name] = 1.0 if p_value is None else p_value
    return p_values
