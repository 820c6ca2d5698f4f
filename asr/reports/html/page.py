"""The page for a score, a comparison, a diagnosis or a sweep."""

import shlex
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from jinja2 import Environment

from asr.audio import clock
from asr.diagnosis.results import Diagnosis
from asr.diagnosis.trials import Tuning
from asr.errors import UsageError
from asr.evaluation.comparison import Comparison
from asr.evaluation.results import Evaluation
from asr.files import write_text
from asr.reports import conclusion, verdicts
from asr.reports.comparison import conclusions
from asr.reports.html import rows
from asr.reports.html.details import Progress, gather_details
from asr.reports.html.templating import environment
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
        values["conclusions"] = conclusions(result)
    elif isinstance(result, Diagnosis | Evaluation):
        diagnosis = result if isinstance(result, Diagnosis) else None
        evaluation = result.evaluation if isinstance(result, Diagnosis) else result
        if diagnosis:
            template, table = "diagnosis", rows.diagnosis_table(diagnosis)
        else:
            template, table = "evaluation", rows.evaluation_table(evaluation)
        details = gather_details(evaluation, diagnosis, 3600 * audio_hours, progress)
        values = {"diagnosis": diagnosis, "table": vars(table), "details": details}
        values["row_numbers"] = {each.id: n for n, each in enumerate(evaluation.utterances)}
    else:
        raise UsageError(f"there is no page for a {type(result).__name__}")
    values["subject"] = evaluation.test_set.get("path", "")
    page = _environment().get_template(f"{template}.html")
    write_text(Path(path), page.render(evaluation=evaluation, audio_hours=audio_hours, **values))


def _environment() -> Environment:
    made = environment()
    made.filters |= {"percent": percent, "counted": counted, "grouped": "{:,}".format}
    made.filters |= {"normalizer_name": normalizer_name, "clock": clock, "shell": shlex.join}
    made.filters["intervals"] = lambda uncertainty: intervals(uncertainty, percent)
    made.filters["errors_on"] = lambda words: "#" + urlencode({"show": "all", "find": words})
    made.globals |= {"verdicts": verdicts, "wording": conclusion}
    return made
