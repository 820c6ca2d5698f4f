"""asr diagnose"""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import TYPE_CHECKING

import click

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
    is_file = os.path.isfile(given)  # noqa: PTH113 (Path raises on a text too long for a name)
    if not is_file and _FILE_ENDING.search(given):
        raise click.UsageError(f"{given}: no such file (if these are the words, add a full stop)")
    if not is_file:
        return given
    if role == "hypothesis":
        return scoring.announce(read_transcript(Path(given), role))
    columns = Columns(**scoring.columns)
    return scoring.announce(read_transcript(Path(given), role, columns, scoring.format))


@click.command()
@click.argument("path", metavar="TEST_SET|AUDIO", type=click.Path(exists=True, path_type=Path))
@click.option(
    "--reference",
    metavar="TEXT|FILE",
    help="What is said in AUDIO, or a transcript of it in any format.",
)
@click.option("--hypothesis", metavar="TEXT|FILE", help="A transcript to judge in place of ours.")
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
    said = _text(reference, decoding.task, scoring)
    judged = _text(hypothesis, "hypothesis", scoring)
    test_set = scoring.read_test_set(path, decoding.task) if reference is None else None

    from asr.diagnosis import diagnosing
    from asr.reports.diagnosis import diagnosis_report

    recognizer = decoding.load()
    with progress_bar("Diagnosing") as progress:
        shared = {"normalizer": scoring.normalizer, "progress": progress, **decoding.options}
        shared["drawings"] = scoring.html_path is not None
        if test_set is None:
            diagnosis = diagnosing.diagnose_audio(recognizer, path, said or "", judged, **shared)
        else:
            diagnosis = diagnosing.diagnose(recognizer, test_set, **shared)
    failed = note_problems(diagnosis.evaluation)
    scoring.show(diagnosis_report(diagnosis), diagnosis)
    if failed:
        raise SystemExit(1)
