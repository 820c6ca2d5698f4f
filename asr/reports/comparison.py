"""One screen about two systems on the same references."""

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from asr.errors import printable
from asr.evaluation.comparison import Comparison
from asr.evaluation.uncertainty import LEVEL
from asr.reports.scores import Alignment, counted, intervals, normalizer_name, percent, plain

_CHANGES = 2
_VERDICTS = {
    "better": "B is significantly better than A in {}",
    "worse": "B is significantly worse than A in {}",
    "similar": "A and B are similar in {}: any difference is small, and not significant",
    "too little data": "Too little data to tell: the difference in {} is not significant",
}


def report(comparison: Comparison) -> RenderableType:
    changes = comparison.changes
    better = sum(change.difference < 0 for change in changes)
    worse = sum(change.difference > 0 for change in changes)
    first = comparison.first
    parts: list[RenderableType] = [_systems(comparison), "", *conclusions(comparison)]
    parts.append(
        Text(
            f"{len(changes):,} of {counted(len(first.utterances), 'utterance')} changed: B is "
            f"better in {better:,} and worse in {worse:,}\nnormalizer {normalizer_name(first)}"
        )
    )
    for change in changes[:_CHANGES]:
        parts += ["", plain(f"{change.id}: {change.difference:+,} errors in B", "bold")]
        for label, system in (("A", first), ("B", comparison.second)):
            utterance = next(each for each in system.utterances if each.id == change.id)
            parts.append(Alignment(utterance, label))
    return Group(*parts)


def _systems(comparison: Comparison) -> Table:
    translated = ["BLEU", "chrF"] if comparison.first.translation else []
    headers = [*translated, "WER", "CER", "Sub", "Del", "Ins"]
    table = Table("", "System", box=None, pad_edge=False)
    table.columns[1].overflow = "fold"
    for header in headers:
        table.add_column(header, justify="right", no_wrap=True)
    for label, system in (("A", comparison.first), ("B", comparison.second)):
        counts, translation = system.counts, system.translation
        name = system.settings.get("hypotheses") or system.settings.get("model", "")
        cells = [f"{translation.bleu:.2f}", f"{translation.chrf:.2f}"] if translation else []
        cells += [percent(counts.wer), percent(counts.cer)]
        cells += [f"{n:,}" for n in (counts.substitutions, counts.deletions, counts.insertions)]
        table.add_row(label, Text(printable(str(name))), *cells)
    return table


def conclusions(comparison: Comparison) -> list[Text]:
    lines = []
    for name, p_value in comparison.translation_p_values.items():
        verdict = "significant" if p_value < LEVEL else "not significant"
        label = {"bleu": "BLEU", "chrf": "chrF"}[name]
        lines.append(Text(f"The difference in {label} is {verdict} ({_p(p_value)})", "bold"))
    difference, uncertainty = comparison.difference, comparison.uncertainty
    metric = comparison.first.metric.upper()
    if difference is None:
        return [*lines, Text(f"No {metric} to compare, since the references are empty")]
    size = f"B less A is {_points(difference)} points"
    if uncertainty.p_value is not None:
        size += f" ({_p(uncertainty.p_value)})"
    lines.append(Text(_VERDICTS[comparison.verdict].format(metric), "bold"))
    return [*lines, *map(Text, [size, *intervals(uncertainty, _points)])]


def _points(difference: float) -> str:
    return f"{100 * difference:+.2f}"


def _p(p_value: float) -> str:
    return "p < 0.001" if p_value < 0.001 else f"p = {p_value:.3f}"
