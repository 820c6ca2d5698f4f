"""The table of utterances, as data for the page's script."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from asr.diagnosis.results import FAULTS, Diagnosis
from asr.evaluation.comparison import Comparison
from asr.evaluation.metrics import UtteranceScore, rate
from asr.evaluation.results import Evaluation
from asr.reports.verdicts import fault_name
from asr.text.alignment import Span

Row = dict[str, Any]


@dataclass(frozen=True)
class Table:
    columns: list[tuple[str, str]]  # the heading of each of a row's `values`, and its format
    filters: list[tuple[str, str]]  # a tag that rows may have, and its label; the first is chosen
    sort: int  # the column that starts in descending order
    rows: list[Row]


def align_wrong(evaluation: Evaluation) -> dict[int, list[Span]]:
    """The spans of each utterance that has errors, by its index."""
    return {n: each.align() for n, each in enumerate(evaluation.utterances) if each.counts.errors}


def evaluation_table(evaluation: Evaluation, alignments: dict[int, list[Span]]) -> Table:
    rows = []
    for index, score in enumerate(evaluation.utterances):
        errors, length = score.counts.fraction(evaluation.metric)
        row = _row(score, [_line(score, alignments.get(index))], [errors, rate(errors, length)])
        rows.append(row | {"tags": ["wrong" if index in alignments else "right"]})
    unit = "Character" if evaluation.metric == "cer" else "Word"
    columns = [(f"{unit} errors", "count"), (evaluation.metric.upper(), "percent")]
    return Table(columns, [("wrong", "Wrong"), ("right", "Right")], 0, rows)


def diagnosis_table(diagnosis: Diagnosis, alignments: dict[int, list[Span]]) -> Table:
    table = evaluation_table(diagnosis.evaluation, alignments)
    for row, utterance in zip(table.rows, diagnosis.utterances, strict=True):
        row["faults"] = Counter(error.fault for error in utterance.errors)
        row["tags"] += row["faults"]
        row["values"].append(utterance.margin if utterance.fault else None)
        row["fault"] = utterance.fault
    wrong, right = table.filters
    faults = [(each, fault_name(each, diagnosis.given_hypothesis).capitalize()) for each in FAULTS]
    columns = [*table.columns, ("Margin", "margin")]
    return Table(columns, [wrong, *faults, right], 2, table.rows)


def comparison_table(comparison: Comparison) -> Table:
    others = {each.id: each for each in comparison.second.utterances}
    changed = {change.id for change in comparison.changes}
    rows = []
    for score in comparison.first.utterances:
        systems = {"A": score, "B": others[score.id]}
        first, second = (s.counts.fraction(comparison.first.metric)[0] for s in systems.values())
        lines = [
            _line(each, each.align() if each.counts.errors else None) | {"label": label}
            for label, each in systems.items()
        ]
        tags = {"changed": score.id in changed, "better": second < first, "worse": second > first}
        row = _row(score, lines, [first, second, second - first])
        rows.append(row | {"tags": [tag for tag, holds in tags.items() if holds]})
    columns = [("Errors in A", "count"), ("Errors in B", "count"), ("B − A", "difference")]
    filters = [("changed", "Changed"), ("better", "B is better"), ("worse", "B is worse")]
    return Table(columns, filters, 2, rows)


def _row(score: UtteranceScore, lines: list[Row], values: list[float | None]) -> Row:
    shown = {name: getattr(score, name) for name in ("id", "speaker", "reference")}
    return shown | {"lines": lines, "values": values}


def _line(score: UtteranceScore, spans: list[Span] | None) -> Row:
    """One system's text in pieces: a correct run's words, or [reference, hypothesis]."""
    pieces: list[Any] = [score.hypothesis] if spans is None else []
    for span in spans or ():
        written = score.hypothesis[slice(*span.hypothesis)]
        if not span.correct:
            pieces.append(span.texts(score.reference, score.hypothesis))
        elif pieces and isinstance(pieces[-1], str):
            pieces[-1] += written
        else:
            pieces.append(written)
    return {"pieces": pieces, "hypothesis": score.hypothesis, "failure": score.failure}
