"""asr transcribe"""

from __future__ import annotations

import errno
import re
import sys
from dataclasses import dataclass
from pathlib import Path

import click

from asr.audio.source import Source
from asr.cli.console import note, progress_bar
from asr.cli.model_flags import Decoding, decoding_flags
from asr.cli.recordings import find_sources
from asr.errors import AsrError, printable
from asr.transcripts.output_folder import OutputFolder, Outputs
from asr.transcripts.transcript import Failure, Segment, Transcript
from asr.transcripts.writers import FORMATS, Paragraphs, render


@dataclass(frozen=True)
class _Job:
    source: Source
    outputs: Outputs | None  # None where the result is printed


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
    type=click.Choice(FORMATS),
    multiple=True,
    default=["txt"],
    help="Repeat it for several.  [default: txt]",
)
@click.option("--overwrite", is_flag=True, help="Transcribe again, and replace files that exist.")
@click.option("--n-best", default=1, metavar="N", help="The N best distinct texts, with scores.")
@click.option("--start", metavar="TIME", callback=_seconds, help="Seconds, MM:SS or HH:MM:SS.")
@click.option("--end", metavar="TIME", callback=_seconds, help="Where to stop, in the same form.")
@click.option(
    "--channels",
    metavar="LABEL,LABEL",
    help="Transcribe each channel apart, label it, and merge them by time.",
)
@click.option(
    "--track",
    type=click.IntRange(min=1),
    metavar="N",
    help="Only this audio track, counted from 1.  [default: all but dubs and commentaries]",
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
    track: int | None,
) -> None:
    """Transcribe audio or video: files, folders, or - for standard input."""
    sources, failed = find_sources(audio, start or 0.0, end, track)
    inputs = len(sources) + failed
    folder = None
    if output_dir is not None and sources:
        folder = OutputFolder(output_dir, overwrite, _input_files(sources), note)
    jobs = _plan(sources, folder, formats)
    if jobs:
        labels = [label.strip() for label in channels.split(",")] if channels else []
        output = _Output(jobs, formats, folder, headed=len(sources) > 1)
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


def _input_files(sources: list[Source]) -> list[Path]:
    """Every file that the run reads."""
    flags = click.get_current_context().params
    paths = [*(source.path for source in sources), flags["vocabulary"], Path("/dev/stdin")]
    return [*filter(None, paths), *Path(flags["model"]).glob("*")]


def _plan(
    sources: list[Source], folder: OutputFolder | None, formats: tuple[str, ...]
) -> list[_Job]:
    if folder is None:
        return [_Job(source, None) for source in sources]
    plans = zip(sources, folder.plan(sources, formats), strict=True)
    return [_Job(source, outputs) for source, outputs in plans if outputs.formats]


class _Output:
    """Prints or writes each result, and says on standard error what a user should know of it."""

    def __init__(
        self, jobs: list[_Job], formats: tuple[str, ...], folder: OutputFolder | None, headed: bool
    ) -> None:
        self._jobs, self._formats, self._folder = jobs, formats, folder
        self._headed = headed and formats != ("json",)  # JSON names its own file
        self._paragraphs: Paragraphs | None = None
        self.live = formats == ("txt",) and folder is None  # text is printed as it comes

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
        if self._folder and job.outputs:
            try:
                self._folder.write(job.outputs, result)
            except AsrError as error:
                # On a full disk the others would fail too. Stopping keeps the work for a next run.
                if getattr(error.__cause__, "errno", None) in (errno.ENOSPC, errno.EDQUOT):
                    raise
                note(str(error))
                return False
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
    facts = []
    if (probability := transcript.language_probability) is not None:
        doubt = "; if that is wrong, give --language" * (probability < 0.5)
        others = {each.language for each in transcript.segments} - {None, transcript.language}
        facts.append(f"language {transcript.language} (probability {probability:.2f}{doubt})")
        facts += [f"also {' and '.join(sorted(map(str, others)))}"] if others else []
    if transcript.segments and transcript.model != transcript.settings["model"]:
        facts.append(f"model {transcript.model}")
    remarks += [", ".join(facts)] if facts else []
    if transcript.resumed_seconds:
        remarks.append(f"{transcript.resumed_seconds:.0f} s were taken from an interrupted run")
    return remarks
