"""Prepare a part of LibriSpeech: python recipes/librispeech/prepare.py PART data/NAME.csv

PART is an unpacked folder, such as LibriSpeech/train-clean-100. No audio is copied.
"""

import csv
import io
from pathlib import Path

import click

import asr
from asr.files import write_text


@click.command(help=__doc__)
@click.argument("part", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("manifest", type=click.Path(dir_okay=False, path_type=Path))
def main(part: Path, manifest: Path) -> None:
    if manifest.exists():
        raise click.UsageError(f"{manifest} exists already")
    try:
        test_set = asr.read_test_set(part.resolve())
        table = io.StringIO()
        # In lower case, since a model writes as its references do.
        rows = [
            (each.source.audio, each.reference.lower(), each.speaker)
            for each in test_set.utterances
        ]
        csv.writer(table, lineterminator="\n").writerows([("path", "text", "speaker"), *rows])
        write_text(manifest, table.getvalue())
    except asr.AsrError as error:
        raise click.ClickException(str(error)) from error
    click.echo(test_set.describe())


if __name__ == "__main__":
    main()
