"""asr transcribe"""

from __future__ import annotations

import re
import shutil
import sys
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import click

from asr.audio.folders import find_recordings
from asr.audio.source import Source
from asr.cli.console import note, progress_bar
from asr.cli.decoding import Decoding, decoding_flags
from asr.errors import AsrError, printable
from asr.transcription.inputs import output_names
from asr.transcripts.transcript import Failure, Segment, Transcript
from asr.transcripts.writers import Paragraphs, render


@dataclass(frozen=True)
class _Job:
    source: Source
    outputs: dict[str, Path]  # by format; none where the result is printed


def _seconds(context: click.Context, flag: click.Parameter, text: str | None) -> float | None:
    if text is None:
        return None
    if not re.fullmatch(r"(\d+:){0,2}\d+(\.\d+)?", text):
        raise click.BadParameter("give seconds, MM:SS or HH:MM:SS, such as 90.5 or 1:30.5")
    return sum(float(part) * 60**power for power, part in enumerate(reversed(text.split(":"))))


@click.command()
@click.argument("audio", nargs=-1, required=True, type=click.Path(allow_dash=True, readable=False))
@click.option(
    "--output-dir",
    type=click.Path(file_okay=False, writable=True, path_type=Path),
    help="Write STEM.FORMAT files here.  [default: print]",
)
@click.option(
    "--output-format",
    "formats",
    type=click.Choice(["txt", "srt", "vtt", "tsv", "json"]),
    multiple=True,
    default=["txt"],
    help="Repeat it for several.  [default: txt]",
)
@click.option("--overwrite", is_flag=True, help="Replace outputs that exist.")
@click.option("--n-best", default=1, metavar="N", help="The N best distinct texts, with scores.")
@click.option("--start", metavar="TIME", callback=_seconds, help="Seconds, MM:SS or HH:MM:SS.")
@click.option("--end", metavar="TIME", callback=_seconds, help="Where to stop, in the same form.")
@click.option(
    "--channels",
    metavar="LABEL,LABEL",
    help="Transcribe each channel apart, label it, and merge them by time.",
)
@decoding_flags
def transcribe(
    decoding: Decoding,
    audio: tuple[str, ...],
    output_dir: Path | None,
    formats: tuple[str, ...],
    overwrite: bool,
    start: float | None,
    end: float | None,
    channels: str | None,
) -> None:
    """Transcribe audio or video: files, folders, or - for standard input."""
    sources, failed = _find_sources(audio, start or 0.0, end)
    inputs = len(sources) + failed
    jobs = _plan(sources, output_dir, formats, overwrite)
    if jobs:
        labels = [label.strip() for label in channels.split(",")] if channels else []
        output = _Output(jobs, formats, overwrite, headed=len(sources) > 1)
        output.live &= decoding.options["n_best"] == 1
        recognizer = decoding.load()
        with progress_bar("Transcribing") as progress:
            results = recognizer.transcribe_many(
                [job.source for job in jobs],
                channels=labels,
                resume=repr((Path.cwd(), audio)),
                progress=progress,
                on_segment=output.segment,
                **decoding.options,
            )
            for job, result in zip(jobs, results, strict=True):
                failed += not output.finish(job, result)
    if failed:
        if inputs > 1:  # by now, their own lines may have scrolled away
            note(f"{failed:,} of {inputs:,} inputs failed")
        sys.exit(1)


def _find_sources(
    arguments: tuple[str, ...], start: float, end: float | None
) -> tuple[list[Source], int]:
    """Each recording once, and how many arguments name none."""
    sources, failed = {}, 0
    for argument in dict.fromkeys(arguments):
        path = Path(argument)
        if argument == "-" or path.is_fifo():
            copy = _spool(argument)
            sources[copy] = Source(copy, start, end, label=argument)
            continue
        found = [path] if argument and path.exists() else []
        if found and path.is_dir():
            found = find_recordings(path).recordings
        if not found:
            cause = "no audio or video in this folder" if path.exists() else "no such file"
            note(f"{argument}: {cause}")
            failed += 1
        for each in found:
            sources.setdefault(each.parent.resolve() / each.name, Source(each, start, end))
    return list(sources.values()), failed


def _spool(argument: str) -> Path:
    """A pipe's contents as a file, since some formats keep their index at the end."""
    if argument == "-" and sys.stdin.isatty():
        raise click.UsageError("- reads audio from standard input, but that is a terminal")
    folder = click.get_current_context().with_resource(tempfile.TemporaryDirectory())
    path = Path(folder) / ("stdin" if argument == "-" else Path(argument).name)
    try:
        with click.open_file(argument, "rb") as pipe, path.open("wb") as copy:
            shutil.copyfileobj(pipe, copy)
    except OSError as error:
        raise AsrError(f"{argument}: can't be kept in {folder}: {error.strerror}") from error
    return path


def _plan(
    sources: list[Source], folder: Path | None, formats: tuple[str, ...], overwrite: bool
) -> list[_Job]:
    if folder is None or not sources:
        return [_Job(source, {}) for source in sources]
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise AsrError(f"{folder}: can't be made: {error.strerror}") from error
    jobs = []
    names = output_names([Path(str(source.audio)) for source in sources])
    for source, name in zip(sources, names, strict=True):
        job = _Job(source, {each: folder / f"{name}.{each}" for each in formats})
        job = job if overwrite else _without_existing(job)
        if job.outputs:
            jobs.append(job)
    return jobs


def _without_existing(job: _Job) -> _Job:
    missing = {each: path for each, path in job.outputs.items() if not path.exists()}
    if kept := ", ".join(str(path) for each, path in job.outputs.items() if each not in missing):
        skipped = "" if missing else "skipped; "
        note(f"{job.source.name}: {skipped}kept the existing {kept} (--overwrite replaces it)")
    return replace(job, outputs=missing)


class _Output:
    """Prints or writes each result, and says on standard error what a user should know of it."""

    def __init__(
        self, jobs: list[_Job], formats: tuple[str, ...], overwrite: bool, headed: bool
    ) -> None:
        self._jobs, self._formats, self._overwrite = jobs, formats, overwrite
        self._headed = headed and formats != ("json",)  # JSON names its own file
        self._paragraphs: Paragraphs | None = None
        self.live = formats == ("txt",) and not jobs[0].outputs  # text is printed as it comes

    def segment(self, index: int, segment: Segment) -> None:
        if self.live:
            if self._paragraphs is None:
                self._heading(self._jobs[index])
                self._paragraphs = Paragraphs()
            print(self._paragraphs.add(segment), end="", flush=True)

    def finish(self, job: _Job, result: Transcript | Failure) -> bool:
        """Whether the input succeeded."""
        printed, self._paragraphs = self._paragraphs, None
        if printed is not None:
            print(printed.end(), end="", flush=True)
        if isinstance(result, Failure):
            note(f"{result.name}: {result.cause}")
            return False
        if job.outputs:
            from asr.files import write_text

            # An output may have appeared while this one was being transcribed.
            for each, path in (job if self._overwrite else _without_existing(job)).outputs.items():
                write_text(path, render(result, each, job.source.name))
        elif printed is None:
            self._heading(job)
            for each in self._formats:
                print(render(result, each, job.source.name), end="", flush=True)
        for remark in _remarks(result):
            note(f"{job.source.name}: {remark}")
        return True

    def _heading(self, job: _Job) -> None:
        if self._headed:
            print(f"==> {printable(job.source.name)} <==")


def _remarks(transcript: Transcript) -> list[str]:
    remarks = [f"warning: {warning}" for warning in transcript.warnings]
    if not transcript.segments:
        remarks.append("no speech found")
    if transcript.language_probability is not None:
        probability = transcript.language_probability
        doubt = "; if that is wrong, give --language" * (probability < 0.5)
        remarks.append(f"language {transcript.language} (probability {probability:.2f}){doubt}")
    if transcript.resumed_seconds:
        remarks.append(f"{transcript.resumed_seconds:.0f} s were taken from an interrupted run")
    return remarks
