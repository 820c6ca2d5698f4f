"""`asr score`."""

import gc
from dataclasses import replace
from pathlib import Path

import click

from asr.cli.console import note
from asr.cli.scoring import Scoring, note_problems, scoring_flags
from asr.datasets import TEXT_FORMATS

_INPUT = click.Path(exists=True, path_type=Path)


@click.command()
@click.argument("references", type=_INPUT)
@click.argument("hypotheses", type=_INPUT)
@click.argument("second", metavar="[OTHER_HYPOTHESES]", type=_INPUT, required=False)
@scoring_flags
@click.option("--hypothesis-column", metavar="NAME", help="The column of a system's output.")
@click.option(
    "--text-format",
    type=click.Choice(TEXT_FORMATS),
    help="How to read text files: `ID TEXT`, `TEXT (ID)`, matched line by line, or as one "
    "transcript.  [default: recognized]",
)
@click.option("--language", metavar="CODE", help="Of the texts.  [default: from the references]")
@click.option(
    "--task",
    type=click.Choice(["transcribe", "translate"]),
    default="transcribe",
    show_default=True,
    help="`translate` adds BLEU and chrF.",
)
@click.option(
    "--reference",
    "further",
    type=_INPUT,
    multiple=True,
    help="A further set of reference translations. Repeatable.",
)
def score(
    references: Path,
    hypotheses: Path,
    second: Path | None,
    scoring: Scoring,
    hypothesis_column: str | None,
    text_format: str | None,
    language: str | None,
    task: str,
    further: tuple[Path, ...],
) -> None:
    """Score any system's output, or compare two systems. Loads no model.

    Each argument is a test set, `ID TEXT` lines, a trn file, one transcript, a folder of .txt
    files, or JSON from this program. Utterances are matched by id.
    """
    from asr.datasets.entries import Columns
    from asr.datasets.transcripts import Transcripts, read_transcripts
    from asr.evaluation import scoring as library
    from asr.evaluation.comparison import compare
    from asr.reports import comparison, scores

    if further and task != "translate":
        raise click.UsageError("--reference is for --task translate")
    # Scoring makes millions of small objects and no cycles, so collecting only takes time.
    gc.disable()
    click.get_current_context().call_on_close(gc.enable)

    def read(path: Path, role: str, columns: Columns, partner: Transcripts | None) -> Transcripts:
        texts = read_transcripts(
            path, role=role, columns=columns, text_format=text_format, partner=partner
        )
        scoring.protect(texts.files)
        note(f"{path}: read as {texts.format}, {scores.counted(len(texts.entries), 'utterance')}")
        return texts

    columns = Columns(**scoring.columns)
    expected = read(references, task, columns, None)
    translations = [read(path, task, columns, expected) for path in further]
    texts = [hypothesis_column] if hypothesis_column else []
    columns = replace(columns, text_columns=texts, speaker_column=None)
    systems = [read(path, "hypothesis", columns, expected) for path in (hypotheses, second) if path]
    evaluations = [
        library.score(
            expected,
            system,
            normalizer=scoring.normalizer,
            task=task,
            language=language,
            further_references=translations,
            limit=scoring.limit,
        )
        for system in systems
    ]
    failed = [note_problems(evaluation) for evaluation in evaluations]
    if second:
        result = compare(*evaluations)
        scoring.show(comparison.report(result), result)
    else:
        scoring.show(scores.report(evaluations[0]), evaluations[0])
    if any(failed):
        raise SystemExit(1)
