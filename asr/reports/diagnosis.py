"""A diagnosis and a sweep, in the terminal."""

import shlex
from collections.abc import Sequence
from decimal import Decimal
from itertools import groupby
from textwrap import shorten

from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from asr.audio import clock
from asr.diagnosis.results import Diagnosis, Error, Example, UtteranceDiagnosis, WindowDiagnosis
from asr.diagnosis.trials import Tuning
from asr.errors import printable
from asr.evaluation.uncertainty import Interval
from asr.reports.conclusion import CAUSE_MEANINGS, conclusion, cure_outcome
from asr.reports.scores import counted, percent, summary
from asr.reports.verdicts import evidence, fault_name, recommendation, shares
from asr.transcription.options import Options

_COLOURS = {"search": "yellow", "model": "magenta", "unscored": "dim"}
_BARS = {"better": "█", "similar": "█", "too little data": "▒", "worse": "░"}
# How many of each are shown; --json and --html have them all.
_EXAMPLES, _DOUBTFUL, _TERMS, _ERRORS = 3, 10, 10, 12
_WINDOWS, _SEARCHED_WINDOWS = 6, 2  # of a set with so few wrong windows, all; else, search faults
_QUOTED = 60  # characters of an error's words
_BAR = 12  # characters: what a terminal of 80 columns has left


def _line(text: str, style: str = "") -> Text:
    return Text(printable(text), style)


def diagnosis_report(diagnosis: Diagnosis) -> RenderableType:
    """The conclusion, the causes and the cures, then the arithmetic of the verdicts."""
    concluded = conclusion(diagnosis)
    parts: list[RenderableType] = [_line(each, "bold") for each in concluded.sentences]
    if concluded.command:
        parts.append(_unbroken(f"  {concluded.command}"))
    for section in (_causes, _cures, _doubtful_references, _verdicts):
        if lines := section(diagnosis):
            parts += ["", *lines]
    return Group(*parts, "", summary(diagnosis.evaluation))


def _unbroken(text: str) -> Text:
    """A line to copy, which only the terminal itself may wrap."""
    return Text(printable(text), no_wrap=True, overflow="ignore")


def _indented(part: RenderableType, columns: int) -> RenderableType:
    return Padding(part, (0, 0, 0, columns), expand=False)


def _table(*headings: str, right: Sequence[int] = ()) -> Table:
    table = Table(*headings, box=None, header_style="dim", pad_edge=False)
    for index, column in enumerate(table.columns):
        column.justify, column.overflow = "right" if index in right else "left", "fold"
    return table


def _mistake(place: str, error: Error) -> Text:
    said, written = (
        printable(f'"{shorten(text, _QUOTED, placeholder=" …")}"' if " " in text else f'"{text}"')
        for text in (error.reference, error.hypothesis)
    )
    line = _line(f"{place}{clock(error.start)} ")
    if not error.hypothesis:
        return line.append(said, "green").append(" is missing")
    if not error.reference:
        return line.append(written, "red").append(" was added")
    return line.append(written, "red").append(" for ").append(said, "green")


def _example(diagnosis: Diagnosis, example: Example) -> list[RenderableType]:
    place = f"{example.id} " if len(diagnosis.utterances) > 1 else ""
    evidence = _line(example.error.evidence, "dim")
    return [_indented(_mistake(place, example.error), 2), _indented(evidence, 4)]


def _causes(diagnosis: Diagnosis) -> list[RenderableType]:
    parts: list[RenderableType] = []
    for each in diagnosis.ranked_causes:
        size = f"{counted(each.word_errors, 'word error')} ({each.share:.0%})"
        meaning = f", {size}: {CAUSE_MEANINGS[each.cause]}"
        parts.append(_line(each.cause, "bold").append(meaning, "not bold"))
        if each.cause != "reference":  # those have a list of their own
            parts += [
                part for one in each.examples[:_EXAMPLES] for part in _example(diagnosis, one)
            ]
    return parts


def _cures(diagnosis: Diagnosis) -> list[RenderableType]:
    if not diagnosis.cures or not diagnosis.ranked_causes:
        return []
    evaluation, metric = diagnosis.evaluation, diagnosis.evaluation.metric

    def interval(ends: Interval | None) -> str:
        return f"{ends[0]:.1%} to {ends[1]:.1%}" if ends else "n/a"

    table = _table("Cure", metric.upper(), "95% interval", "Cost", "", right=[1])
    own = percent(getattr(evaluation, metric)), interval(evaluation.uncertainty.interval)
    table.add_row("none", *own)
    notes: list[RenderableType] = []
    for cure in diagnosis.cures:
        name = "--vocabulary" if cure.kind == "vocabulary" else shlex.join(cure.flags)
        figures = percent(getattr(cure, metric)), interval(cure.interval)
        cost = f"{cure.cost:.1f}x {cure.cost_unit.removesuffix(' work')}"
        style = "bold" if cure.recommended else None
        table.add_row(_line(name), *figures, cost, cure_outcome(cure), style=style)
        notes += [_line(f"{name}: {cure.note}", "dim")] * bool(cure.note)
    if path := diagnosis.vocabulary_file:
        words = [each.word for each in diagnosis.unknown_words]
        listed = ", ".join(words[:_TERMS]) + f" and {len(words) - _TERMS:,} more" * (
            len(words) > _TERMS
        )
        notes.append(_line(f"Missed terms: {listed}. To favour them:"))
        notes.append(_unbroken(f"  {shlex.join(['--vocabulary', path])}"))
    return [table, *notes]


def _doubtful_references(diagnosis: Diagnosis) -> list[RenderableType]:
    if not (doubtful := diagnosis.doubtful_references):
        return []
    heading = _line("Listen to these, and correct the reference if it is wrong.", "bold")
    heading.append(" They still count as errors.", "not bold")
    shown = [part for each in doubtful[:_DOUBTFUL] for part in _example(diagnosis, each)]
    return [heading, *shown, *_more(len(doubtful) - _DOUBTFUL, "more place")]


def _more(count: int, noun: str) -> list[RenderableType]:
    return [_line(f"{counted(count, noun)}: see --html or --json", "dim")] if count > 0 else []


def _verdicts(diagnosis: Diagnosis) -> list[RenderableType]:
    """A few windows in full, those with search faults first. A long test set has too many."""
    windows = [
        (utterance, list(errors))
        for utterance in diagnosis.utterances
        for _, errors in groupby(utterance.errors, lambda error: error.window)
    ]
    if not windows:
        return []
    parts: list[RenderableType] = [_line(shares(diagnosis), "bold")]
    searched = [each for each in windows if any(error.fault == "search" for error in each[1])]
    shown = windows if len(windows) <= _WINDOWS else searched[:_SEARCHED_WINDOWS]
    if shown:
        alpha = diagnosis.evaluation.settings.get("alpha", Options.alpha)
        bonus = "(log P + bonus)" if diagnosis.evaluation.settings.get("vocabulary") else "log P"
        key = f"score = {bonus} / T^{alpha:g}, where T counts the tokens and the end token."
        parts.append(_line(key, "dim"))
    for utterance, errors in shown:
        parts += _window(utterance, errors, diagnosis.given_hypothesis)
    hidden = sum(diagnosis.summary.values()) - sum(min(len(e), _ERRORS) for _, e in shown)
    return parts + _more(hidden, "more verdict" if shown else "verdict")


def _window(
    utterance: UtteranceDiagnosis, errors: Sequence[Error], given: bool
) -> list[RenderableType]:
    index = errors[0].window
    heading = _line(utterance.id, "bold")
    if len(utterance.windows) <= 1 and utterance.fault:
        heading.append(": ").append(fault_name(utterance.fault, given), _COLOURS[utterance.fault])
        if utterance.margin is not None:
            heading.append(f", margin {utterance.margin:+.3f}", "not bold")
    parts: list[RenderableType] = [heading]
    if index is not None:
        parts.append(_indented(_arithmetic(utterance.windows[index]), 2))
    first = sorted(errors, key=lambda error: error.fault != "search")[:_ERRORS]
    return parts + [part for error in errors if error in first for part in _error(error, given)]


def _arithmetic(window: WindowDiagnosis) -> Table:
    sides = [(name, getattr(window, name)) for name in ("reference", "hypothesis")]
    bonuses = {name: sum(t.bonus for t in scored.tokens) for name, scored in sides if scored}
    extra = ["bonus"] * any(bonuses.values())
    table = _table(
        "", "P", "log P", *extra, "T", "score", "as scored", right=range(1, 5 + len(extra))
    )
    for name, scored in sides:
        if scored:
            table.add_row(
                *(name, f"{Decimal(scored.logprob).exp():.2e}", f"{scored.logprob:.2f}"),
                *(f"{bonuses[name]:.2f}" for _ in extra),
                *(str(len(scored.tokens)), f"{scored.score:.3f}", _line(scored.text)),
            )
    return table


def _error(error: Error, given: bool) -> list[RenderableType]:
    line = _mistake("", error).append(": ")
    line.append(fault_name(error.fault, given), _COLOURS[error.fault])
    if error.margin is not None:
        line.append(f", margin {error.margin:+.3f}" + " (close)" * error.close)
    details = " ".join(evidence(error))
    return [_indented(line, 2), *[_indented(_line(details), 4)] * bool(details)]


def tuning_report(tuning: Tuning) -> RenderableType:
    metric = tuning.evaluation.metric
    headings = ("Width", "Alpha", metric.upper(), "Search faults", "Model faults", "Length", "Time")
    table = Table(*headings, "", box=None, pad_edge=False)
    for column in table.columns[:-1]:
        column.justify = "right"
    most = max(getattr(trial, metric) or 0 for trial in tuning.trials) or 1
    for trial in tuning.trials:
        error_rate = getattr(trial, metric)
        table.add_row(
            *(str(trial.beam_size), f"{trial.alpha:g}", percent(error_rate)),
            *(f"{trial.search_faults:,}", f"{trial.model_faults:,}"),
            "n/a" if trial.length_ratio is None else f"{trial.length_ratio:.3f}",
            f"{trial.seconds:.1f} s",
            _BARS[trial.verdict] * round(_BAR * (error_rate or 0) / most),
            style="bold" if trial is tuning.recommended else None,
        )
    key = Text(
        "Length is words written per reference word.\n"
        "Against the best: █ about as good, ▒ too little data to tell, ░ worse.",
        "dim",
    )
    return Group(table, key, "", Text(recommendation(tuning), "bold"))
