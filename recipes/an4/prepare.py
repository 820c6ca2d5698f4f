"""Prepare CMU's an4 corpus: python recipes/an4/prepare.py CORPUS data/an4

CORPUS has etc/ and wav/, with recordings in .raw, .sph or any usual format.
"""

import csv
from pathlib import Path

import click
import numpy as np
import soundfile

from asr.audio import SAMPLE_RATE
from asr.audio.reading import read_samples
from asr.audio.source import Source
from asr.datasets.corpora import read_trn
from asr.datasets.reading import Reading
from asr.errors import AsrError


def read_raw(path: Path) -> np.ndarray:
    """CMU ships these in both byte orders. Read in the wrong one, speech is loud noise."""
    orders = [np.fromfile(path, order).astype(np.int16) for order in (">i2", "<i2")]
    return min(orders, key=lambda samples: np.abs(np.diff(samples.astype(float))).sum())


def read_recording(stem: Path) -> np.ndarray:
    path = min(stem.parent.glob(f"{stem.name}.*"), default=None)
    if path is None:
        raise AsrError(f"{stem}: the recording is missing")
    if path.suffix == ".raw":
        return read_raw(path)
    try:
        return (read_samples(Source(path)) * 32768).clip(-32768, 32767).astype(np.int16)
    except AsrError as error:
        raise AsrError(f"{path}: {error}") from error


def recase(reference: str) -> str:
    """`RUBOUT G M NINE` as `rubout G M nine`, which is nearer to what Whisper writes.

    Words that differed still differ, so error counts stay comparable with published ones.
    """
    return " ".join(word if len(word) == 1 else word.lower() for word in reference.split())


def prepare_part(corpus: Path, output: Path, part: str) -> int:
    reading = Reading()
    entries = read_trn(corpus / "etc" / f"an4_{part}.transcription", reading)
    reading.finish(entries)
    (output / part).mkdir(parents=True)
    rows = []
    for entry in entries:
        name = f"{part}/{entry.id}.flac"
        soundfile.write(output / name, read_recording(corpus / "wav" / entry.audio), SAMPLE_RATE)
        rows.append((name, recase(entry.reference), entry.speaker))
    with (output / f"{part}.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("path", "text", "speaker"), *rows])
    return len(rows)


@click.command(help=__doc__)
@click.argument("corpus", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("output", type=click.Path(file_okay=False, path_type=Path))
def main(corpus: Path, output: Path) -> None:
    if output.exists() and any(output.iterdir()):
        raise click.UsageError(f"{output} is not empty")
    try:
        for part in ("train", "test"):
            click.echo(f"{output / part}.csv: {prepare_part(corpus, output, part)} utterances")
    except AsrError as error:
        raise click.ClickException(str(error)) from error


if __name__ == "__main__":
    main()
