"""asr tune"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from asr.cli.console import progress_bar
from asr.cli.model_flags import Decoding, decoding_flags
from asr.cli.scoring_flags import Scoring, note_problems, scoring_flags
from asr.transcription.options import Options


def _list_of(kind: type, option: str) -> Callable[[str], list[Any]]:
    def parse(text: str) -> list[Any]:
        values = [kind(part) for part in text.split(",")]
        for value in values:
            Options(**{option: value})
        return values

    return parse


@click.command()
@click.argument("path", metavar="TEST_SET", type=click.Path(exists=True, path_type=Path))
@click.option(
    "--beam-sizes",
    metavar="N,N",
    type=_list_of(int, "beam_size"),
    default="1,2,5,10",
    show_default=True,
    help="The beam widths to try.",
)
@click.option(
    "--alphas",
    metavar="A,A",
    type=_list_of(float, "alpha"),
    default="0,0.7,1",
    show_default=True,
    help="The alphas to try with each width.",
)
@scoring_flags
@decoding_flags
def tune(
    path: Path, beam_sizes: list[int], alphas: list[float], decoding: Decoding, scoring: Scoring
) -> None:
    """Find the best beam width and alpha for a test set.

    It tries every pair, and recommends the narrowest beam that is about as good as the best.
    """
    test_set = scoring.read_test_set(path, decoding.task)

    from asr.diagnosis import tuning as library
    from asr.reports.diagnosis import tuning_report

    recognizer = decoding.load()
    with progress_bar("Sweeping") as progress:
        tuning = library.tune(
            recognizer,
            test_set,
            beam_sizes=beam_sizes,
            alphas=alphas,
            normalizer=scoring.normalizer,
            progress=progress,
            **decoding.options,
        )
    failed = note_problems(tuning.evaluation)
    scoring.show(tuning_report(tuning), tuning)
    if failed:
        raise SystemExit(1)
