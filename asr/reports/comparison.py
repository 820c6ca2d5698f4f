"""One screen about two systems on the same references."""

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from asr.errors import printable
from asr.evaluation.comparison import Comparison
from asr.evaluation.metrics import UtteranceScore
from asr.evaluation.uncertainty import LEVEL
from asr.reports.scores import counted, intervals, normalizer_name, percent, plain
from asr.reports.stretches import stretches
from asr.text.characters import WRITTEN_WORD

_CHANGES, _DIFFERENCES = 2, 3  # utterances that are shown, and places in each
_CONTEXT, _LONGEST = 3, 60  # words on each side of a difference, and in one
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
        systems = first, comparison.second
        parts += _differences([u for each in systems for u in each.utterances if u.id == change.id])
    if len(changes) > _CHANGES:
        more = counted(len(changes) - _CHANGES, "more changed utterance")
        parts += ["", Text(f"{more}: see --html or --json", "dim")]
    return Group(*parts)


def _differences(scores: list[UtteranceScore]) -> list[RenderableType]:
    """The places where the two texts differ, in order. Of many, those that count most."""
    found = stretches(scores)
    gaps = {}  # between the two systems' numbers of errors, by the index of the stretch
    for index, stretch in enumerate(found):
        if stretch.changed:
            first, second = (sum(span.errors for span in spans) for spans in stretch.spans)
            gaps[index] = abs(first - second)
    shown = sorted(sorted(gaps, key=lambda index: -gaps[index])[:_DIFFERENCES])
    table = Table.grid(padding=(0, 1))
    table.add_column(style="dim", no_wrap=True)
    table.add_column(overflow="fold")
    for index in shown:
        before = _last_words(found[index - 1].written[0], _CONTEXT) if index else ""
        after = "".join(_first_words(s.written[0], _CONTEXT) for s in found[index + 1 : index + 2])
        spans = found[index].spans
        said = [span.texts(scores[0].reference, "")[0] for span in spans[0]]
        lines = {"ref": [(" ".join(filter(None, said)), "bold")]}
        for label, score, own in zip("AB", scores, spans, strict=True):
            lines[label] = [
                (span.texts("", score.hypothesis)[1], "bold green" if span.correct else "bold red")
                for span in own
            ]
        if table.rows:
            table.add_row()
        for label, pieces in lines.items():
            # Stars mark missing words, so that a difference shows without colour too.
            words = [Text(_cut(text) or "***", style) for text, style in pieces or [("", "")]]
            line = [Text(printable(before)), *words, Text(printable(after))]
            table.add_row(f"  {label}", Text(" ").join(filter(None, line)))
    if len(gaps) == len(shown):
        return [table]
    more = counted(len(gaps) - len(shown), "more difference")
    return [table, Text(f"  {more}: see --html", "dim")]


def _first_words(text: str, count: int) -> str:
    words = list(WRITTEN_WORD.finditer(text))
    return (text[: words[count].start()] if len(words) > count else text).strip()


def _last_words(text: str, count: int) -> str:
    words = list(WRITTEN_WORD.finditer(text))
    return (text[words[-count].start() :] if len(words) > count else text).strip()


def _cut(text: str) -> str:
    rest = len(WRITTEN_WORD.findall(text)) - _LONGEST
    more = f" (and {counted(rest, 'more word')})" if rest > 0 else ""
    return printable(_first_words(text, _LONGEST)) + more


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
