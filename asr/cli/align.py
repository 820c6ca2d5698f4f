"""asr align"""

import io
import sys
from pathlib import Path

import click

from asr.audio.folders import is_recording
from asr.audio.source import Source
from asr.cli.console import note, progress_bar
from asr.cli.model_flags import Decoding, decoding_flags
from asr.cli.output import Output, Writing, output_flags
from asr.cli.recordings import find_sources, part_flags
from asr.cli.speaker_flags import speaker_flags
from asr.datasets import FORMATS
from asr.transcripts.output_records import Recording


@click.command()
@click.argument("audio", type=click.Path(exists=True, dir_okay=False, allow_dash=True))
@click.argument("text_file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@output_flags
@click.option(
    "--text-format",
    type=click.Choice(FORMATS),
    metavar="NAME",
    help="The format of TEXT_FILE, such as plain, turns, srt or json.  [default: detected]",
)
@part_flags
@speaker_flags
@decoding_flags
def align(
    decoding: Decoding,
    writing: Writing,
    audio: str,
    text_file: Path,
    text_format: str | None,
    start: float | None,
    end: float | None,
    track: int | None,
    speakers: str | None,
    speaker_model: Path | None,
) -> None:
    """Find the time of each word of a text that you have.

    TEXT_FILE is a script or a corrected transcript, in any format. Its words are kept exactly, and
    so are its speakers unless --speakers is given. Text that wasn't spoken, and speech that the
    text lacks, are reported on standard error.
    """
    from asr.alignment.script import read_script

    if is_recording(text_file):
        raise click.UsageError(f"{text_file} is a recording; give the audio first, then the text")
    [source], _ = find_sources([audio], start or 0.0, end, track)
    script = read_script(text_file, source, text_format)
    if "rttm" in writing.formats and not any(word.speaker for word in script.words):
        speakers = speakers or "auto"
    # Files in the output folder count as done only for this recording with these very words.
    identity = io.BytesIO(ascii((Recording(source).digest, script.words)).encode())
    named = Source(identity, source.start, source.end, label=source.name, track=source.track)
    output = Output(writing, [named], [source.path])
    for job in output.jobs:
        from asr.alignment import aligning

        for remark in script.notes:
            note(f"{text_file}: {remark}")
        recognizer = decoding.load()
        with progress_bar("Aligning") as progress:
            result = aligning.align(
                recognizer,
                source,
                script,
                speakers=speakers,
                speaker_model=speaker_model,
                progress=progress,
                **decoding.options,
            )
        succeeded = output.finish(job, result, source.name, source)
        for warning in result.warnings:
            note(f"{source.name}: warning: {warning}")
        if not succeeded:
            sys.exit(1)
