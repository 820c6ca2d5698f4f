"""`asr train`."""

from contextlib import ExitStack
from pathlib import Path
from typing import Any

import click

from asr.cli.console import note, progress_bar
from asr.datasets import FORMATS


def _change(assignment: str) -> tuple[str, Any]:
    import tomllib

    from asr.files import check_nesting

    name, equals, text = assignment.partition("=")
    if not equals:
        raise click.BadParameter(f"{assignment!r} is not NAME=VALUE", param_hint="--set")
    check_nesting(text, f"--set {name}")
    try:
        return name.strip(), tomllib.loads(f"value = {text}")["value"]
    except ValueError:
        return name.strip(), text  # a path or a name needs no quotes


@click.command()
@click.argument("config", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option(
    "--set",
    "assignments",
    metavar="NAME=VALUE",
    multiple=True,
    help="Replace a setting, as in output=runs/second or training.epochs=5. Repeatable.",
)
@click.option(
    "--format",
    metavar="NAME",
    type=click.Choice(FORMATS, case_sensitive=False),
    help="The format of the training data. It replaces data.format.  [default: detected]",
)
@click.option(
    "--split",
    metavar="NAME",
    help="The split of the corpus to train on. It replaces data.split.  [default: train]",
)
@click.option("--device", help="cpu, cuda or cuda:1.  [default: cuda if present]")
@click.option(
    "--threads",
    type=click.IntRange(min=1),
    metavar="N",
    help="CPU threads to use.  [default: all cores]",
)
def train(
    config: Path,
    assignments: tuple[str, ...],
    format: str | None,
    split: str | None,
    device: str | None,
    threads: int | None,
) -> None:
    """Fine-tune Canary or Whisper, or train an RNN from scratch.

    CONFIG is a TOML file, such as those in recipes/. The result is a folder that --model takes.
    Run the same command again to resume an interrupted run.
    """
    from asr import training

    changes = dict(map(_change, assignments))
    changes |= {
        f"data.{key}": value for key, value in (("format", format), ("split", split)) if value
    }
    with ExitStack() as stack:
        bars = {}

        def progress(stage: str, done: float, total: float) -> None:
            if stage not in bars:
                stack.close()
                bars[stage] = stack.enter_context(progress_bar(stage))
            bars[stage](done, total)

        trained = training.train(
            config, changes, device=device, threads=threads, note=note, progress=progress
        )
    best, left_out = trained.history.best, len(trained.history.left_out)
    if left_out:
        note(f"Utterances left out: {left_out:,}. training/history.json names them")
    if not best.number:
        note("No epoch beat the pretrained model, so the folder holds that model unchanged")
    click.echo(f"{trained.folder}: epoch {best.number}, held-out WER {best.wer:.2%}")
