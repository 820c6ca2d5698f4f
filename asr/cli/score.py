"""`asr score`."""

import gc
from dataclasses import replace
from pathlib import Path

import click

from asr.cli.scoring_flags import Scoring, note_problems, scoring_flags
from asr.datasets import FORMATS, TEXT_FORMATS

_INPUT = click.Path(exists=True, path_type=Path)


@click.command()
@click.argument("references", type=_INPUT)
@click.argument("hypotheses", type=_INPUT)
@click.argument("second", metavar="[OTHER_HYPOTHESES]", type=_INPUT, required=False)
@scoring_flags
@click.option("--hypothesis-column", metavar="NAME", help="The column of a system's output.")
@click.option(
    "--hypothesis-format",
    metavar="NAME",
    type=click.Choice(FORMATS, case_sensitive=False),
    help="The format of the hypotheses, named as for --format.  [default: detected]",
)
@click.option(
    "--text-format",
    type=click.Choice(TEXT_FORMATS),
    help="The format of the text files on both sides. ids has `ID TEXT` lines, trn has "
    "`TEXT (ID)` lines, lines matches them by line number, plain is one transcript, and turns is "
    "one with speakers' labels.  [default: detected]",
)
@click.option(
    "--whole-recordings",
    is_flag=True,
    help="Score STM against CTM a recording at a time, not by segment as sclite does.",
)
@click.option(
    "--language",
    metavar="CODE",
    help="The language of the texts.  [default: guessed from the references]",
)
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
    hypothesis_format: str | None,
    text_format: str | None,
    whole_recordings: bool,
    language: str | None,
    task: str,
    further: tuple[Path, ...],
) -> None:
    """Score any system's output, or compare two systems.

    REFERENCES are the correct texts, and HYPOTHESES are what a system wrote. No model is loaded.

    Each argument is a test set, a transcript (text, STM, CTM, SRT, VTT, TextGrid, SegLST or
    JSON), a folder of transcripts, `ID TEXT` lines or a trn file. Texts are matched by id, or by
    recording and channel.
    """
    from asr.datasets.entries import Columns
    from asr.datasets.matching import is_scored_by_segment
    from asr.datasets.transcripts import Transcripts, read_transcripts
    from asr.evaluation import scoring as library
    from asr.evaluation.comparison import compare
    from asr.reports import comparison, scores

    if further and task != "translate":
        raise click.UsageError("--reference is for --task translate")
    # Scoring makes millions of small objects and no cycles, so collecting only takes time.
    gc.disable()
    click.get_current_context().call_on_close(gc.enable)

    def read(
        path: Path, role: str, columns: Columns, format: str | None, partner: Transcripts | None
    ) -> Transcripts:
        if text_format and not path.is_dir():
            format = format or text_format
        texts = read_transcripts(
            path, role=role, columns=columns, format=format, split=scoring.split, partner=partner
        )
        return scoring.announce(texts)

    columns = Columns(**scoring.columns)
    expected = read(references, task, columns, scoring.format, None)
    translations = [read(path, task, columns, None, expected) for path in further]
    texts = [hypothesis_column] if hypothesis_column else []
    columns = replace(columns, text_columns=texts, speaker_column=None)
    systems = [
        read(path, "hypothesis", columns, hypothesis_format, expected)
        for path in (hypotheses, second)
        if path
    ]
    # Two systems are compared on the same utterances.
    whole_recordings |= not all(is_scored_by_segment(expected, system) for system in systems)
    evaluations = [
        library.score(
            expected,
            system,
            normalizer=scoring.normalizer,
            task=task,
            language=language,
            further_references=translations,
            limit=scoring.limit,
            whole_recordings=whole_recordings,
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
