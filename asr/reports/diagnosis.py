"""A diagnosis and a sweep, in the terminal."""

from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from asr.audio import clock
from asr.diagnosis.results import Diagnosis, Error, Tuning, UtteranceDiagnosis
from asr.errors import printable
from asr.reports.scores import counted, percent, summary
from asr.reports.verdicts import advice, evidence, fault_name, recommendation, shares

_COLOURS = {"search": "yellow", "model": "magenta", "unscored": "dim"}
_BARS = {"better": "█", "similar": "█", "too little data": "▒", "worse": "░"}
_UTTERANCES, _ERRORS = 10, 12  # shown in full; --json and --html have them all
_BAR = 12  # characters: what a terminal of 80 columns has left


def _line(text: str, style: str = "") -> Text:
    return Text(printable(text), style)


def diagnosis_report(diagnosis: Diagnosis) -> RenderableType:
    """The wrong utterances, those with search faults first, and then the shares and the advice."""
    wrong = [each for each in diagnosis.utterances if each.fault]
    wrong.sort(key=lambda each: all(error.fault != "search" for error in each.errors))
    parts: list[RenderableType] = []
    for utterance in wrong[:_UTTERANCES]:
        parts += [*_utterance(utterance, diagnosis.given_hypothesis), ""]
    if len(wrong) > _UTTERANCES:
        more = counted(len(wrong) - _UTTERANCES, "more wrong utterance")
        parts += [_line(f"{more}: see --html or --json", "dim"), ""]
    parts += [summary(diagnosis.evaluation), "", _line(shares(diagnosis), "bold")]
    return Group(*parts, *map(_line, advice(diagnosis)))


def _utterance(utterance: UtteranceDiagnosis, given: bool) -> list[RenderableType]:
    fault = utterance.fault or "unscored"
    heading = _line(f"{utterance.id}: ", "bold")
    heading.append(fault_name(fault, given), _COLOURS[fault])
    if utterance.margin is not None:
        heading.append(f", margin {utterance.margin:+.3f}", "not bold")
    parts: list[RenderableType] = [heading]
    shown = utterance.errors[:_ERRORS]
    for index in dict.fromkeys(error.window for error in shown):
        table = Table("", "score", "log P", "as scored", box=None, header_style="dim")
        table.columns[1].justify = table.columns[2].justify = "right"
        for side in ("reference", "hypothesis") if index is not None else ():
            if scored := getattr(utterance.windows[index or 0], side):
                table.add_row(
                    side, f"{scored.score:.3f}", f"{scored.logprob:.2f}", _line(scored.text)
                )
        parts += [Padding(table, (0, 0, 0, 1), expand=False)] * bool(table.rows)
        parts += [part for error in shown if error.window == index for part in _error(error, given)]
    if len(utterance.errors) > _ERRORS:
        more = counted(len(utterance.errors) - _ERRORS, "more error")
        parts.append(_line(f"  {more}: see --html or --json", "dim"))
    return parts


def _error(error: Error, given: bool) -> list[RenderableType]:
    line = Text(f"  {clock(error.start)} ")
    line.append(printable(f'"{error.hypothesis}"'), "red").append(" for ")
    line.append(printable(f'"{error.reference}"'), "green").append(": ")
    line.append(fault_name(error.fault, given), _COLOURS[error.fault])
    if error.margin is not None:
        line.append(f", margin {error.margin:+.3f}" + " (close)" * error.close)
    details = _line(" ".join(evidence(error)))
    return [line, Padding(details, (0, 0, 0, 4), expand=False)] if details else [line]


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
