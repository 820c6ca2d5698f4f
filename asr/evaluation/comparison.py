"""Is one system better than another on the same references, or was it luck?"""

from dataclasses import asdict, dataclass, field
from typing import Any

from asr.errors import UsageError
from asr.evaluation.bootstrap import Bootstrap, resample
from asr.evaluation.metrics import UtteranceScore, rate, translation_metrics
from asr.evaluation.results import Evaluation

# Five coin tosses all land alike one time in 16, though a bootstrap of five would be certain.
FEWEST_CHANGES = 6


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
    bootstrap: Bootstrap  # of that difference
    changes: tuple[Change, ...] = field(repr=False)  # the largest first
    translation_p_values: dict[str, float] = field(default_factory=dict)  # for bleu and chrf

    @property
    def enough_changes(self) -> bool:
        return sum(change.difference != 0 for change in self.changes) >= FEWEST_CHANGES

    @property
    def significant(self) -> bool:
        """At the 5% level, in `first.metric`."""
        p_value = self.bootstrap.p_value
        return self.enough_changes and p_value is not None and p_value < 0.05

    def to_json(self) -> dict[str, Any]:
        """The first system's result, with the comparison and the second's under one key."""
        comparison = {
            "metric": self.first.metric,
            "difference": self.difference,
            "interval": self.bootstrap.interval,
            "p_value": self.bootstrap.p_value,
            "significant": self.significant,
            **{f"{name}_p_value": value for name, value in self.translation_p_values.items()},
            "changed": [asdict(change) for change in self.changes],
            "second": self.second.to_json(),
        }
        return self.first.to_json() | {"comparison": comparison}


def compare(first: Evaluation, second: Evaluation) -> Comparison:
    """A paired bootstrap: each resample of speakers or utterances scores both systems."""
    others = {each.id: each for each in second.utterances}
    if others.keys() != {each.id for each in first.utterances} or not all(
        _same_reference(each, others[each.id]) for each in first.utterances
    ):
        raise UsageError("two systems compare only on the same references and normalizer")
    differences, lengths, changes = [], [], []
    for one in first.utterances:
        other = others[one.id]
        errors, length = one.counts.fraction(first.metric)
        difference = other.counts.fraction(first.metric)[0] - errors
        differences.append(difference)
        lengths.append(length)
        if one.normalized_hypothesis != other.normalized_hypothesis:
            changes.append(
                Change(one.id, one.reference, one.hypothesis, other.hypothesis, difference)
            )
    hypotheses = [others[each.id].hypothesis for each in first.utterances]
    return Comparison(
        first=first,
        second=second,
        difference=rate(sum(differences), sum(lengths)),
        bootstrap=resample(differences, lengths, [each.speaker for each in first.utterances]),
        changes=tuple(sorted(changes, key=lambda change: -abs(change.difference))),
        translation_p_values=_paired_test(first, hypotheses) if first.task == "translate" else {},
    )


def _same_reference(one: UtteranceScore, other: UtteranceScore) -> bool:
    """Overlapping words are put in an order that suits each system, so the order may differ."""
    if one.normalized_reference == other.normalized_reference:
        return True
    letters = [sorted("".join(each.reference.split())) for each in (one, other)]
    return letters[0] == letters[1] and one.normalizer == other.normalizer


def _paired_test(first: Evaluation, hypotheses: list[str]) -> dict[str, float]:
    from sacrebleu.significance import PairedTest

    metrics, references = translation_metrics(first.utterances)
    systems = [("first", [each.hypothesis for each in first.utterances]), ("second", hypotheses)]
    if systems[0][1] == hypotheses:  # sacrebleu finds a difference of exactly zero significant
        return dict.fromkeys(metrics, 1.0)
    _, results = PairedTest(list(systems), metrics, list(references), test_type="bs")()
    rows: list[Any] = [row for name, row in results.items() if name != "System"]
    return {name: float(row[1].p_value) for name, row in zip(metrics, rows, strict=True)}
