"""The flags and the output that every command which writes transcripts shares."""

import errno
import functools
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import click

from asr.audio.source import Source
from asr.cli.console import note
from asr.errors import AsrError, printable
from asr.transcripts.output_folder import OutputFolder, Outputs
from asr.transcripts.subtitles import LINE_COUNTS, LINE_WIDTH, LINE_WIDTHS, MAX_LINES
from asr.transcripts.transcript import Failure, Segment, Transcript
from asr.transcripts.writers import FORMATS, Paragraphs, render

_FLAGS = [
    click.option(
        "--output-dir",
        type=click.Path(file_okay=False, writable=True, path_type=Path),
        help="Write files into this folder, such as talk.srt for talk.mp3.  [default: print]",
    ),
    click.option(
        "--output-format",
        "formats",
        type=click.Choice([*FORMATS, "html"]),
        multiple=True,
        default=["txt"],
        help="Repeat the flag for several formats. html is a page for listening to the transcript "
        "and correcting it.  [default: txt]",
    ),
    click.option(
        "--overwrite",
        is_flag=True,
        help="Replace files in --output-dir. By default, finished recordings are skipped.",
    ),
    click.option("--timestamps", is_flag=True, help="Put a time before each paragraph of txt."),
    click.option(
        "--line-width",
        type=click.IntRange(LINE_WIDTHS[0], LINE_WIDTHS[-1]),
        default=LINE_WIDTH,
        show_default=True,
        metavar="N",
        help="The most characters in a line of a subtitle.",
    ),
    click.option(
        "--max-lines",
        type=click.IntRange(LINE_COUNTS[0], LINE_COUNTS[-1]),
        default=MAX_LINES,
        show_default=True,
        metavar="N",
        help="The most lines in a subtitle.",
    ),
]


@dataclass(frozen=True)
class Writing:
    """The shared flags' values."""

    output_dir: Path | None
    formats: tuple[str, ...]
    overwrite: bool
    timestamps: bool
    line_width: int
    max_lines: int


def output_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Add the shared flags, and pass their values as one `writing` argument."""

    @functools.wraps(command)
    def gather(**arguments: Any) -> None:
        writing = Writing(*(arguments.pop(field.name) for field in fields(Writing)))
        command(writing=writing, **arguments)

    return functools.reduce(lambda inner, flag: flag(inner), reversed(_FLAGS), gather)


@dataclass(frozen=True)
class Job:
    index: int  # among the sources
    source: Source
    outputs: Outputs | None  # None where the result is printed


class Output:
    """Prints or writes a transcript for each source. `jobs` are those that are still to do.

    A source gives the files their name, and its bytes decide whether they are done already. No
    source is ever replaced, nor are the `inputs`, nor any file that a flag names.
    """

    def __init__(
        self, writing: Writing, sources: Sequence[Source], inputs: Iterable[Path | None] = ()
    ) -> None:
        if "html" in writing.formats and writing.output_dir is None:
            _check_printing_page(len(sources) * len(writing.formats))
        self._writing, self._folder = writing, None
        names_its_file = writing.formats in (("json",), ("rttm",))
        self._headed = len(sources) > 1 and not names_its_file
        self._paragraphs: Paragraphs | None = None
        self.jobs = [Job(index, source, None) for index, source in enumerate(sources)]
        if writing.output_dir is not None and sources:
            paths = [*(source.path for source in sources), *inputs, *_files_of_flags()]
            self._folder = OutputFolder(
                writing.output_dir, writing.overwrite, filter(None, paths), note
            )
            # The page reads the recording again. If that fails, the others are written already.
            formats = sorted(writing.formats, key=lambda each: each == "html")
            plans = enumerate(self._folder.plan(sources, formats))
            self.jobs = [Job(index, sources[index], plan) for index, plan in plans if plan.formats]

    def segment(self, index: int, segment: Segment) -> None:
        """Print plain text as it comes. `index` counts the jobs."""
        if self._writing.formats == ("txt",) and self._folder is None:
            if self._paragraphs is None:
                self._heading(self.jobs[index])
                self._paragraphs = Paragraphs(self._writing.timestamps)
            print(self._paragraphs.add(segment), end="", flush=True)

    def finish(
        self, job: Job, result: Transcript | Failure, name: str | None, audio: Source | None
    ) -> bool:
        """Whether the input succeeded. `name` is the recording's, and `audio` goes in a page."""
        printed, self._paragraphs = self._paragraphs, None
        if printed is not None:
            print(printed.end(), end="", flush=True)
        if isinstance(result, Failure):
            note(f"{result.name}: {result.cause}")
            return False

        def text_of(transcript: Transcript, output_format: str, source_name: str) -> str:
            return render_with(transcript, output_format, name or source_name, audio, self._writing)

        if self._folder and job.outputs:
            try:
                self._folder.write(job.outputs, result, text_of)
            except AsrError as error:
                # On a full disk the others would fail too. Stopping keeps the work for a next run.
                if getattr(error.__cause__, "errno", None) in (errno.ENOSPC, errno.EDQUOT):
                    raise
                note(str(error))
                return False
        elif printed is None:
            self._heading(job)
            for each in self._writing.formats:
                print(text_of(result, each, job.source.name), end="", flush=True)
        return True

    def _heading(self, job: Job) -> None:
        if self._headed:
            print(f"==> {printable(job.source.name)} <==")


def render_with(
    transcript: Transcript, output_format: str, name: str, audio: Source | None, writing: Writing
) -> str:
    layout = {each: getattr(writing, each) for each in ("timestamps", "line_width", "max_lines")}
    if output_format != "html":
        return render(transcript, output_format, name, **layout)
    from asr.reports.html.review import render_review  # `asr --help` has no need of templates

    return render_review(transcript, audio, name, **layout)


def _check_printing_page(outputs: int) -> None:
    if outputs > 1:
        raise click.UsageError("a page needs a file to itself; give --output-dir")
    if sys.stdout is not None and sys.stdout.isatty():
        raise click.UsageError("a page is for a browser; give --output-dir, or add > page.html")


def _files_of_flags() -> list[Path]:
    flags = click.get_current_context().params
    model = Path(flags["model"]).glob("*") if "model" in flags else ()
    named = [value for value in flags.values() if isinstance(value, Path)]
    return [*named, *model, Path("/dev/stdin")]
