"""Filling the templates. Users' text reaches a page escaped, or as JSON for `textContent`."""

from importlib.resources import files
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from asr.diagnosis.results import Diagnosis, Tuning
from asr.errors import UsageError
from asr.evaluation.comparison import Comparison
from asr.evaluation.results import Evaluation
from asr.files import write_text
from asr.reports import verdicts
from asr.reports.comparison import conclusions
from asr.reports.html import rows
from asr.reports.html.details import Progress, gather_details
from asr.reports.scores import counted, intervals, normalizer_name, percent

Result = Diagnosis | Evaluation | Comparison | Tuning


def write_html(
    result: Result, path: str | Path, *, audio_hours: float = 4.0, progress: Progress | None = None
) -> None:
    """Write the result of `diagnose`, `evaluate`, `score`, `compare` or `tune` as one page.

    It holds up to `audio_hours` of the audio around errors, at about 11 MB an hour. A diagnosis
    has drawings of the beam if it was made with `drawings=True`.
    """
    values: dict[str, Any]
    if isinstance(result, Tuning):
        from asr.reports.html.plots import plots  # matplotlib is slow to import

        template, evaluation = "tuning", result.evaluation
        values = {"tuning": result, "plots": plots(result)}
    elif isinstance(result, Comparison):
        template, evaluation = "comparison", result.first
        values = {"comparison": result, "table": vars(rows.comparison_table(result))}
        values["conclusions"] = [line.plain for line in conclusions(result)]
    elif isinstance(result, Diagnosis | Evaluation):
        diagnosis = result if isinstance(result, Diagnosis) else None
        evaluation = result.evaluation if isinstance(result, Diagnosis) else result
        alignments = rows.align_wrong(evaluation)
        if diagnosis:
            template, table = "diagnosis", rows.diagnosis_table(diagnosis, alignments)
        else:
            template, table = "evaluation", rows.evaluation_table(evaluation, alignments)
        details = gather_details(evaluation, diagnosis, alignments, 3600 * audio_hours, progress)
        values = {"diagnosis": diagnosis, "table": vars(table), "details": details}
    else:
        raise UsageError(f"there is no page for a {type(result).__name__}")
    page = _environment().get_template(f"{template}.html")
    write_text(Path(path), page.render(evaluation=evaluation, audio_hours=audio_hours, **values))


def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"percent": percent, "counted": counted, "grouped": "{:,}".format}
    environment.filters["normalizer_name"] = normalizer_name
    environment.filters["intervals"] = lambda uncertainty: intervals(uncertainty, percent)
    environment.globals |= {"verdicts": verdicts, "static": _static}
    return environment


def _static(name: str) -> str:
    return (files(__package__) / "static" / name).read_text(encoding="utf-8")
