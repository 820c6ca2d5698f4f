"""The table of utterances, as data for the page's script."""

from collections import Counter
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from asr.diagnosis.results import FAULTS, Diagnosis
from asr.evaluation.comparison import Comparison
from asr.evaluation.metrics import UtteranceScore, rate
from asr.evaluation.results import Evaluation
from asr.reports.stretches import stretches
from asr.reports.verdicts import fault_name
from asr.text.alignment import Span
from asr.text.normalizers import get_normalizer

Row = dict[str, Any]


@dataclass(frozen=True)
class Table:
    columns: list[tuple[str, str]]  # the heading of each of a row's `values`, and its format
    filters: list[tuple[str, str]]  # a tag that rows may have, and its label; the first is chosen
    sort: int  # the column that starts in descending order
    rows: list[Row]


def evaluation_table(evaluation: Evaluation) -> Table:
    rows = []
    for score in evaluation.utterances:
        errors, length = score.counts.fraction(evaluation.metric)
        row = _row([score], [errors, rate(errors, length)])
        rows.append(row | {"tags": ["wrong" if score.counts.errors else "right"]})
    unit = "Character" if evaluation.metric == "cer" else "Word"
    columns = [(f"{unit} errors", "count"), (evaluation.metric.upper(), "percent")]
    return Table(columns, [("wrong", "Wrong"), ("right", "Right")], 0, rows)


def diagnosis_table(diagnosis: Diagnosis) -> Table:
    table = evaluation_table(diagnosis.evaluation)
    for row, utterance in zip(table.rows, diagnosis.utterances, strict=True):
        row["faults"] = Counter(error.fault for error in utterance.errors)
        row["tags"] += [*row["faults"], *sorted({f"cause-{e.cause}" for e in utterance.errors})]
        row["values"].append(utterance.margin if utterance.fault else None)
        row["fault"] = utterance.fault
    wrong, right = table.filters
    faults = [(each, fault_name(each, diagnosis.given_hypothesis).capitalize()) for each in FAULTS]
    causes = [(f"cause-{each.cause}", f"Cause: {each.cause}") for each in diagnosis.ranked_causes]
    columns = [*table.columns, ("Margin", "margin")]
    return Table(columns, [wrong, *faults, *causes, right], 2, table.rows)


def comparison_table(comparison: Comparison) -> Table:
    others = {each.id: each for each in comparison.second.utterances}
    changed = {change.id for change in comparison.changes}
    rows = []
    for score in comparison.first.utterances:
        scores = [score, others[score.id]]
        first, second = (each.counts.fraction(comparison.first.metric)[0] for each in scores)
        tags = {"changed": score.id in changed, "better": second < first, "worse": second > first}
        row = _row(scores, [first, second, second - first])
        rows.append(row | {"tags": [tag for tag, holds in tags.items() if holds]})
    columns = [("Errors in A", "count"), ("Errors in B", "count"), ("B − A", "difference")]
    filters = [("changed", "Changed"), ("better", "B is better"), ("worse", "B is worse")]
    return Table(columns, filters, 2, rows)


def searchable(score: UtteranceScore, reference: str, hypothesis: str) -> Row:
    """An error's words for the filter: as they were written, and as advice names them."""
    normalize = get_normalizer(score.normalizer, score.language)
    normalized = [normalize(reference), normalize(hypothesis)]
    return {"reference": reference, "hypothesis": hypothesis, "normalized": normalized}


def _row(scores: list[UtteranceScore], values: list[float | None]) -> Row:
    """Each of its `parts` is a text that every system has right, or else each system's pieces."""
    parts: list[str | Row] = [scores[0].hypothesis]
    if any(score.counts.errors for score in scores):
        parts = [
            each.written[0]
            if each.right
            else {
                "sides": list(map(_pieces, scores, each.spans, strict=True)),
                "changed": each.changed,
            }
            for each in stretches(scores)
        ]
    shown = {name: getattr(scores[0], name) for name in ("id", "speaker", "reference")}
    systems = [{"hypothesis": each.hypothesis, "failure": each.failure} for each in scores]
    return shown | {"systems": systems, "parts": parts, "values": values}


def _pieces(score: UtteranceScore, spans: list[Span]) -> list[str | Row]:
    """Right words as a text, and each error as an object."""
    pieces: list[str | Row] = []
    for correct, run in groupby(spans, key=lambda span: span.correct):
        if correct:
            pieces.append("".join(score.hypothesis[slice(*span.hypothesis)] for span in run))
        else:
            pieces += [searchable(score, *s.texts(score.reference, score.hypothesis)) for s in run]
    return pieces
