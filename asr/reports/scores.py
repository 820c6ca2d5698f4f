"""One screen about one system's errors. Users' text is always `Text`, and so never markup."""

from collections.abc import Callable, Mapping

from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, Group, RenderableType, RenderResult
from rich.table import Table
from rich.text import Text

from asr.errors import printable
from asr.evaluation.metrics import Counts, UtteranceScore
from asr.evaluation.results import Evaluation
from asr.evaluation.uncertainty import Uncertainty

_ROWS, _LANGUAGES, _WORST = 5, 8, 3
_CONTEXT = 3  # correct spans shown on each side of an error
_NO_INFORMATION = 0.8  # an interval this wide holds nearly every rate
_FEW = 10  # with fewer speakers or recordings, the interval for them alone is shown too


def plain(text: str, style: str = "") -> Text:
    return Text(printable(text), style, no_wrap=True, overflow="ellipsis")


def percent(rate: float | None) -> str:
    return "n/a" if rate is None else f"{rate:.2%}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def normalizer_name(evaluation: Evaluation) -> str:
    name = f"{evaluation.normalizer} v{evaluation.normalizer_version}"
    added = len(evaluation.equivalences)
    return f"{name} with {counted(added, 'equivalence')}" if added else name


def intervals(uncertainty: Uncertainty, show: Callable[[float], str]) -> list[str]:
    """Each 95% interval, with what it generalizes to. `show` writes one of its ends."""
    if uncertainty.interval is None:
        return ["Too little data for an interval"]
    sample = f"{uncertainty.count:,} {uncertainty.unit}"
    population = f"{uncertainty.generalizes_to} ({sample})"
    low, high = uncertainty.interval
    lines = [f"95% interval: {show(low)} to {show(high)} for {population}"]
    if high - low > _NO_INFORMATION:
        lines = [f"Too little data to tell what to expect for {population}"]
    if uncertainty.within and uncertainty.count < _FEW:
        low, high = uncertainty.within
        if high - low <= _NO_INFORMATION:
            lines.append(f"95% interval: {show(low)} to {show(high)} for these {sample} alone")
    return lines


def summary(evaluation: Evaluation) -> RenderableType:
    """The rates, the counts, and what they were measured with."""
    counts, lines = evaluation.counts, []
    if translation := evaluation.translation:
        lines.append(Text(f"BLEU {translation.bleu:.2f}   chrF {translation.chrf:.2f}", "bold"))
        lines.append(Text(translation.bleu_signature, "dim"))
    if counts.reference_words:
        lines.append(_rates(evaluation))
        edits = (
            f"{counted(counts.substitutions, 'substitution')}, "
            f"{counted(counts.deletions, 'deletion')}, {counted(counts.insertions, 'insertion')}"
        )
        lines.append(Text(f"{edits} in {counted(counts.reference_words, 'word')}"))
    else:
        inserted = counted(counts.insertions, "inserted word")
        lines.append(Text(f"{inserted}; no WER, since the references are empty", "bold"))
    if evaluation.speaker_counts:
        lines.append(_speaker_rates(evaluation))
    facts = [counted(len(evaluation.utterances), "utterance")]
    facts.append(f"normalizer {normalizer_name(evaluation)}")
    if evaluation.normalizer != "none" and list(evaluation.languages) == ["und"]:
        facts[-1] += " (not English)"
    if model := evaluation.settings.get("model"):
        facts.append(f"model {model}")
    if speed := evaluation.speed:
        facts.append(f"{speed.times_real_time:.1f}x real time")
    lines.append(Text(printable(", ".join(facts))))
    if failures := evaluation.failures:
        lost = f"{counted(len(failures), 'utterance')} without a hypothesis"
        lines.append(Text(f"{lost}, counted as deleted words", "red"))
    return Group(*lines)


def _rates(evaluation: Evaluation) -> Text:
    metric = evaluation.metric
    other = "wer" if metric == "cer" else "cer"
    line = Text()
    line.append(f"{metric.upper()} {percent(getattr(evaluation, metric))}", "bold")
    line.append(f"   {other.upper()} {percent(getattr(evaluation, other))}")
    for sentence in intervals(evaluation.uncertainty, percent):
        line.append(f"\n{sentence}")
    if oracle := evaluation.oracle:
        line.append(f"\nN-best oracle {metric.upper()} {percent(getattr(oracle, metric))}")
    return line


def _speaker_rates(evaluation: Evaluation) -> Text:
    scored = [each.speaker_counts for each in evaluation.utterances if each.speaker_counts]
    right = sum(each.reference_speakers == each.hypothesis_speakers for each in scored)
    return Text(
        f"Wrong speaker {percent(evaluation.speaker_error_rate)} of aligned words   "
        f"cpWER {percent(evaluation.cpwer)}\n"
        f"The number of speakers is right in {right:,} of {counted(len(scored), 'utterance')}"
    )


def report(evaluation: Evaluation) -> RenderableType:
    """The summary, then the commonest confusions, the groups' rates and the worst utterances."""
    parts = [summary(evaluation)]
    tables = [_confusions(evaluation)] if evaluation.worst(1) else []
    if len(evaluation.languages) > 1:
        tables.append(_groups("Language", evaluation.languages, evaluation.metric, _LANGUAGES))
    elif len(evaluation.speakers) > 1:
        tables.append(_groups("Worst speakers", evaluation.speakers, evaluation.metric, _ROWS))
    if tables:
        beside = Table.grid(padding=(0, 4))
        beside.add_row(*tables)
        parts += ["", beside]
    for each in evaluation.worst(_WORST):
        parts += ["", plain(f"{each.id}: {counted(each.counts.errors, 'error')}", "bold")]
        parts.append(Alignment(each))
    return Group(*parts)


def _confusions(evaluation: Evaluation) -> Table:
    table = Table("Times", "Reference", "Hypothesis", box=None, pad_edge=False)
    table.columns[0].justify = "right"
    table.columns[1].max_width = table.columns[2].max_width = 18
    for each in evaluation.confusions(_ROWS):
        sides = plain(each.reference or "*", "green"), plain(each.hypothesis or "*", "red")
        table.add_row(f"{each.count:,}", *sides)
    return table


def _groups(title: str, groups: Mapping[str, Counts], metric: str, rows: int) -> Table:
    table = Table(title, metric.upper(), "Words", box=None, pad_edge=False)
    table.columns[0].max_width = 14
    table.columns[1].justify = table.columns[2].justify = "right"
    for name, counts in list(groups.items())[:rows]:
        table.add_row(plain(name), percent(getattr(counts, metric)), f"{counts.reference_words:,}")
    return table


class Alignment:
    """A reference above its hypothesis, on one line each, with the errors coloured and lined up."""

    def __init__(self, utterance: UtteranceScore) -> None:
        self._texts = utterance.reference, utterance.hypothesis
        self._spans = utterance.align()

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        lines = plain("  ref ", "dim"), plain("  hyp ", "dim")
        focus = [index for index, span in enumerate(self._spans) if not span.correct]
        focus = focus or list(range(len(self._spans)))  # with no error, show it from its start
        shown = {index + step for index in focus for step in range(-_CONTEXT, _CONTEXT + 1)}
        for index, span in enumerate(self._spans):
            if lines[0].cell_len > options.max_width:
                break
            if index in shown:
                texts = [printable(text) for text in span.texts(*self._texts)]
            elif index == 0 or index - 1 in shown:
                texts = ["...", "..."]
            else:
                continue
            width = max(map(cell_len, texts))
            for line, text, colour in zip(lines, texts, ("green", "red"), strict=True):
                # Stars mark a missing side, so that an error shows without colour too.
                text = text or ("" if span.correct else "*" * min(width, 3))
                line.append(text, "not dim" if span.correct else f"not dim bold {colour}")
                line.append(" " * (width + 1 - cell_len(text)))
        for line in lines:
            line.rstrip()
            line.truncate(options.max_width, overflow="ellipsis")
            yield line
