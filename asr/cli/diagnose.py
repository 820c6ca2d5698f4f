"""asr diagnose"""

import os
from pathlib import Path

import click

from asr.audio.extensions import AUDIO_EXTENSIONS
from asr.cli.console import progress_bar
from asr.cli.decoding import Decoding, decoding_flags
from asr.cli.scoring import Scoring, note_problems, scoring_flags


def _text(given: str | None, scoring: Scoring) -> str | None:
    """The text itself, or the contents of the .txt file that it names."""
    from asr.files import read_text

    if given is None or not given.lower().endswith(".txt"):
        return given
    if not os.path.isfile(given):  # noqa: PTH113 (Path raises on a text too long for a name)
        raise click.UsageError(f"{given}: no such file (if these are the words, add a full stop)")
    scoring.protect([Path(given)])
    return read_text(Path(given))


@click.command()
@click.argument("path", metavar="TEST_SET|AUDIO", type=click.Path(exists=True, path_type=Path))
@click.option("--reference", metavar="TEXT", help="What is said in AUDIO, or a .txt file of it.")
@click.option("--hypothesis", metavar="TEXT", help="A transcript to judge in place of ours.")
@scoring_flags
@decoding_flags
def diagnose(
    path: Path, reference: str | None, hypothesis: str | None, decoding: Decoding, scoring: Scoring
) -> None:
    """Say whether each error is the search's fault or the model's, and what would cure it."""
    if reference is None and (hypothesis is not None or path.suffix.lower() in AUDIO_EXTENSIONS):
        raise click.UsageError("one recording needs --reference, with what is said in it")
    if reference is not None and path.is_dir():
        raise click.UsageError("--reference goes with one recording; a test set has its own")
    reference, hypothesis = _text(reference, scoring), _text(hypothesis, scoring)
    test_set = scoring.read_test_set(path, decoding.options["task"]) if reference is None else None

    from asr.diagnosis import diagnosing
    from asr.reports.diagnosis import diagnosis_report

    recognizer = decoding.load()
    with progress_bar("Diagnosing") as progress:
        shared = {"normalizer": scoring.normalizer, "progress": progress, **decoding.options}
        shared["drawings"] = scoring.html_path is not None
        if test_set is None:
            diagnosis = diagnosing.diagnose_audio(
                recognizer, path, reference or "", hypothesis, **shared
            )
        else:
            diagnosis = diagnosing.diagnose(recognizer, test_set, **shared)
    failed = note_problems(diagnosis.evaluation)
    scoring.show(diagnosis_report(diagnosis), diagnosis)
    if failed:
        raise SystemExit(1)
