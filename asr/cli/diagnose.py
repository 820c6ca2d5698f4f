"""asr diagnose"""

from dataclasses import replace
from pathlib import Path

import click
from click.core import ParameterSource

from asr.cli.console import progress_bar
from asr.cli.model_flags import Decoding, decoding_flags
from asr.cli.reference import check_reference, set_or_recording, words_or_file
from asr.cli.scoring_flags import Scoring, note_problems, scoring_flags


def _arguments(context: click.Context) -> tuple[str, ...]:
    """This command's words, without those that the next one shouldn't repeat."""
    words: list[str] = []
    for parameter in context.command.params:
        name = parameter.name or ""
        is_given = context.get_parameter_source(name) == ParameterSource.COMMANDLINE
        if not is_given or name in ("try_models", "json_path", "html_path"):
            continue
        value = context.params[name]
        if isinstance(parameter, click.Argument):
            words.append(f"./{value}" if str(value).startswith("-") else str(value))
        elif isinstance(value, bool):
            words.append((parameter.opts if value else parameter.secondary_opts)[0])
        else:
            values = value if parameter.multiple else [value]
            words += [word for each in values for word in (parameter.opts[0], str(each))]
    return tuple(words)


@click.command()
@set_or_recording
@click.option(
    "--hypothesis",
    metavar="TEXT|FILE",
    help="A transcript to compare with the reference, in place of the model's own.",
)
@click.option(
    "--try",
    "try_models",
    metavar="MODEL",
    multiple=True,
    help="Also measure whether this model makes fewer errors, or with `exact`, whether --exact "
    "does. Repeatable.",
)
@scoring_flags
@decoding_flags
def diagnose(
    path: Path,
    reference: str | None,
    hypothesis: str | None,
    try_models: tuple[str, ...],
    decoding: Decoding,
    scoring: Scoring,
) -> None:
    """Say why each error happened, and measure what would cure it.

    Give a test set, as for `asr evaluate`, or one recording with --reference.
    """
    check_reference(path, reference, is_needed=hypothesis is not None)
    said = words_or_file(reference, decoding.task, scoring)
    judged = words_or_file(hypothesis, "hypothesis", scoring)
    test_set = scoring.read_test_set(path, decoding.task) if reference is None else None

    from asr.diagnosis import diagnosing
    from asr.reports.diagnosis import diagnosis_report

    recognizer = decoding.load()
    with progress_bar("Diagnosing") as progress:
        shared = {"normalizer": scoring.normalizer, "progress": progress, **decoding.options}
        shared["drawings"] = scoring.html_path is not None
        shared["try_models"] = try_models
        if test_set is None:
            diagnosis = diagnosing.diagnose_audio(recognizer, path, said or "", judged, **shared)
        else:
            diagnosis = diagnosing.diagnose(recognizer, test_set, **shared)
    diagnosis = replace(diagnosis, arguments=_arguments(click.get_current_context()))
    failed = note_problems(diagnosis.evaluation)
    scoring.show(diagnosis_report(diagnosis), diagnosis)
    if failed:
        raise SystemExit(1)
