"""asr diagnose"""

import re
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click
from click.core import ParameterSource

from asr.audio.extensions import AUDIO_EXTENSIONS
from asr.cli.console import progress_bar
from asr.cli.model_flags import Decoding, decoding_flags
from asr.cli.scoring_flags import Scoring, note_problems, scoring_flags

if TYPE_CHECKING:
    from asr.datasets.transcripts import Transcripts

_FILE_ENDING = re.compile(
    r"\.(txt|srt|vtt|stm|ctm|trn|textgrid|seglst|jsonl?|csv|tsv|gz|docx?|pdf|rtf)$", re.IGNORECASE
)


def _text(given: str | None, role: str, scoring: Scoring) -> str | Transcripts | None:
    """The words themselves, or the transcript in the file that they name."""
    from asr.datasets.entries import Columns
    from asr.datasets.transcripts import read_transcript

    if given is None:
        return None
    is_file = Path(given).is_file()
    if not is_file and _FILE_ENDING.search(given):
        raise click.UsageError(f"{given}: no such file (if these are the words, add a full stop)")
    if not is_file:
        return given
    if role == "hypothesis":
        return scoring.announce(read_transcript(Path(given), role))
    columns = Columns(**scoring.columns)
    return scoring.announce(read_transcript(Path(given), role, columns, scoring.format))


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
@click.argument("path", metavar="TEST_SET|AUDIO", type=click.Path(exists=True, path_type=Path))
@click.option(
    "--reference",
    metavar="TEXT|FILE",
    help="What is said in AUDIO, or a transcript of it in any format.",
)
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
    if reference is None and (hypothesis is not None or path.suffix.lower() in AUDIO_EXTENSIONS):
        raise click.UsageError("one recording needs --reference, with what is said in it")
    if reference is not None and path.is_dir():
        raise click.UsageError("--reference goes with one recording; a test set has its own")
    said = _text(reference, decoding.task, scoring)
    judged = _text(hypothesis, "hypothesis", scoring)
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
