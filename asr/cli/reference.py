"""A test set, or one recording with --reference, as `evaluate` and `diagnose` take them."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import click

from asr.audio.extensions import AUDIO_EXTENSIONS
from asr.cli.scoring_flags import Scoring

if TYPE_CHECKING:
    from asr.datasets.transcripts import Transcripts

_FILE_ENDING = re.compile(
    r"\.(txt|srt|vtt|stm|ctm|trn|textgrid|seglst|jsonl?|csv|tsv|gz|docx?|pdf|rtf)$", re.IGNORECASE
)


def set_or_recording(command: Callable[..., None]) -> Callable[..., None]:
    """Add `path` and `reference`."""
    path = click.argument(
        "path", metavar="TEST_SET|AUDIO", type=click.Path(exists=True, path_type=Path)
    )
    reference = click.option(
        "--reference",
        metavar="TEXT|FILE",
        help="What is said in AUDIO, or a transcript of it in any format.",
    )
    return path(reference(command))


def check_reference(path: Path, reference: str | None, is_needed: bool = False) -> None:
    if reference is None and (is_needed or path.suffix.lower() in AUDIO_EXTENSIONS):
        raise click.UsageError("one recording needs --reference, with what is said in it")
    if reference is not None and path.is_dir():
        raise click.UsageError("--reference goes with one recording; a test set has its own")


def words_or_file(given: str | None, role: str, scoring: Scoring) -> str | Transcripts | None:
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
