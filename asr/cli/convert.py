"""asr convert"""

import io
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from asr.audio.folders import is_recording
from asr.audio.source import Source
from asr.cli.console import note
from asr.cli.output import Output, Writing, output_flags
from asr.errors import AsrError
from asr.files import decode_text, read_text
from asr.transcripts.writers import render

if TYPE_CHECKING:
    from asr.transcripts.reading import Edited, Stored


@click.command()
@click.argument(
    "files",
    metavar="TRANSCRIPT.json...",
    nargs=-1,
    required=True,
    type=click.Path(allow_dash=True, readable=False, path_type=Path),
)
@output_flags
@click.option(
    "--edited",
    type=click.Choice(["text", "words"]),
    help="Which to use where a segment's text and its words differ.  "
    "[default: the one that you changed]",
)
@click.option(
    "--audio",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="The recording to put in an html page.  [default: the one that the JSON names]",
)
def convert(
    writing: Writing, files: tuple[Path, ...], edited: Edited | None, audio: Path | None
) -> None:
    """Convert JSON transcripts to other formats.

    It loads no model. Give - to read standard input.
    """
    found: list[tuple[Source, Stored]] = []
    failed = False
    for path in dict.fromkeys(files):
        try:
            found += _read(path, edited)
        except AsrError as error:
            note(str(error))
            failed = True
    if audio and (len(found) > 1 or "html" not in writing.formats):
        raise click.UsageError("--audio goes with one transcript and --output-format html")
    output = Output(writing, [source for source, _ in found], files)
    for job in output.jobs:
        stored = found[job.index][1]
        recording = audio
        if audio is None and "html" in (job.outputs or writing).formats:
            recording = _find_recording(job.source, stored.recording)
        source = Source(recording) if recording else None
        failed |= not output.finish(job, stored.transcript, stored.recording, source)
        for remark in stored.remarks:
            note(f"{job.source.name}: warning: {remark}")
    if failed:
        sys.exit(1)


def _find_recording(transcript: Source, name: str | None) -> Path | None:
    """The file that a transcript names, or one of that name beside the transcript."""
    places = [Path(name)] if name else []
    if name and transcript.path:
        places.append(transcript.path.parent / Path(name).name)
    found = next(filter(os.path.isfile, places), None)
    if found is None:
        note(f"{transcript.name}: no recording was found, so the page has no audio; see --audio")
    else:
        note(f"{transcript.name}: the page has the audio of {found}")
    return found


def _read(path: Path, edited: Edited | None) -> list[tuple[Source, Stored]]:
    """A file's transcripts, each with the source that its outputs are named after."""
    from asr.transcripts.reading import parse_transcripts

    if (is_piped := path == Path("-")) and (sys.stdin is None or sys.stdin.isatty()):
        raise click.UsageError("- reads JSON from standard input, but nothing is piped in")
    if is_recording(path):
        raise AsrError(f"{path}: this is a recording; `asr transcribe` makes its transcript")
    text = decode_text(sys.stdin.buffer.read(), path) if is_piped else read_text(path)
    found = parse_transcripts(text, str(path), edited)
    if len(found) == 1 and not is_piped and path.is_file():
        return [(Source(path), found[0])]
    # These have no file of their own, so they take their recording's name.
    contents = (render(each.transcript, "json").encode(errors="replace") for each in found)
    return [
        (Source(io.BytesIO(data), label=each.recording or str(path)), each)
        for data, each in zip(contents, found, strict=True)
    ]
