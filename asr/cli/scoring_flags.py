"""The flags and the output that every command with references shares."""

import functools
import json
import os
from collections.abc import Callable, Collection, Iterable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from asr.cli.console import note, progress_bar
from asr.datasets import FORMATS
from asr.errors import UsageError
from asr.text import NORMALIZERS

if TYPE_CHECKING:
    from rich.console import RenderableType

    from asr.datasets.test_sets import TestSet
    from asr.datasets.transcripts import Transcripts
    from asr.evaluation.results import Evaluation
    from asr.reports.html.page import Result

_FLAGS = [
    click.option(
        "--normalizer",
        type=click.Choice(NORMALIZERS),
        default="default",
        show_default=True,
        help="The rules for which differences count as errors. Use whisper to compare with "
        "published figures.",
    ),
    click.option(
        "--equivalences",
        type=click.Path(exists=True, dir_okay=False, path_type=Path),
        help="A file of phrases that count as the same, in lines like `GP = family doctor`.",
    ),
    click.option(
        "--json",
        "json_path",
        metavar="FILE",
        type=click.Path(allow_dash=True, readable=False, path_type=Path),
        help="Write the full result as JSON. With -, print it in place of the summary.",
    ),
    click.option(
        "--html",
        "html_path",
        metavar="FILE",
        type=click.Path(readable=False, path_type=Path),
        help="Write the result as one web page, which needs no network.",
    ),
    click.option(
        "--limit", metavar="N", type=click.IntRange(min=1), help="Only the first N utterances."
    ),
    click.option(
        "--format",
        metavar="NAME",
        type=click.Choice(FORMATS, case_sensitive=False),
        help=f"The format of the references: {', '.join(FORMATS)}.  [default: detected]",
    ),
    click.option(
        "--split",
        metavar="NAME",
        help="The split of a corpus, such as dev or test-clean, or `all`.  [default: test]",
    ),
    click.option("--audio-column", metavar="NAME", help="A table's column of audio files."),
    click.option(
        "--text-column",
        "text_columns",
        metavar="NAME",
        multiple=True,
        help="A table's column of references, or a TextGrid's tier. Repeatable.",
    ),
    click.option("--id-column", metavar="NAME", help="A table's column of utterance ids."),
    click.option("--speaker-column", metavar="NAME", help="A table's column of speakers."),
]
_COLUMNS = ("audio_column", "text_columns", "id_column", "speaker_column")
_LISTED = 10  # failures and warnings; the JSON has them all


@dataclass(frozen=True)
class Scoring:
    """The shared flags' values."""

    normalizer: str
    json_path: Path | None
    html_path: Path | None
    limit: int | None
    format: str | None
    split: str | None
    columns: dict[str, Any]

    def read_test_set(self, path: Path, task: str = "transcribe") -> TestSet:
        """Read and check the set, say what it is, and see that the outputs spare its files."""
        from asr.datasets.test_sets import read_test_set

        test_set = read_test_set(
            path, format=self.format, split=self.split, limit=self.limit, task=task, **self.columns
        )
        self.protect(test_set.files)
        for line in (test_set.describe(), *test_set.notes):
            note(line)
        return test_set

    def announce(self, texts: Transcripts) -> Transcripts:
        """Say how texts were read, and see that the outputs spare their files."""
        self.protect(texts.files)
        for line in (texts.describe(), *texts.notes):
            note(line)
        return texts

    def protect(self, inputs: Collection[Path]) -> None:
        """Refuse a --json or --html path that can't be written, or is one of the inputs."""
        if self.json_path and str(self.json_path) != "-":
            check_output(self.json_path, inputs)
        if self.html_path:
            if str(self.html_path) == "-":
                raise UsageError("--html takes a file; a page can't be printed")
            check_output(self.html_path, inputs)
            if self.json_path and self.json_path.resolve() == self.html_path.resolve():
                raise UsageError(f"{self.html_path} is named by both --json and --html")

    def show(self, view: RenderableType, result: Result) -> None:
        """Print the view, or the JSON in its place, and write the files that were asked for."""
        from rich.console import Console

        from asr.files import write_text

        # Each of the three is tried even if another fails, as when standard output is closed.
        with ExitStack() as later:
            if self.html_path:
                later.callback(_write_page, result, self.html_path)
            if str(self.json_path) == "-":
                print(_dump(result.to_json()), end="", flush=True)
                return
            console = Console(markup=False, highlight=False, emoji=False)
            later.callback(console.print, view, crop=False)  # a command to copy stays whole
            if self.json_path:
                write_text(self.json_path, _dump(result.to_json()))


def _write_page(result: Result, path: Path) -> None:
    from asr.reports.html.page import write_html

    with progress_bar("Writing the page") as progress:
        write_html(result, path, progress=progress)


def scoring_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Add the shared flags, and pass their values as one `scoring` argument."""

    @functools.wraps(command)
    def gather(normalizer: str, json_path: Path | None, limit: int | None, **rest: Any) -> None:
        columns = {name: rest.pop(name) for name in _COLUMNS}
        html_path, format, split = map(rest.pop, ("html_path", "format", "split"))
        if equivalences := rest.pop("equivalences"):
            from asr.text.equivalences import with_equivalences

            normalizer = with_equivalences(equivalences, normalizer)
        scoring = Scoring(normalizer, json_path, html_path, limit, format, split, columns)
        scoring.protect(_given_paths())
        command(scoring=scoring, **rest)

    return functools.reduce(lambda inner, flag: flag(inner), reversed(_FLAGS), gather)


def _given_paths() -> list[Path]:
    """The inputs named on the command line, such as a vocabulary."""
    context = click.get_current_context()
    values = [
        context.params[parameter.name or ""]
        for parameter in context.command.params
        if isinstance(parameter.type, click.Path) and parameter.type.exists
    ]
    groups = (value if isinstance(value, tuple) else (value,) for value in values)
    return [Path(path) for group in groups for path in group if path]


def check_output(path: Path, inputs: Iterable[Path] = ()) -> None:
    """Raise now what writing `path` would raise, or destroy, after the work."""
    from asr.datasets.discovery import belongs_to_a_set

    try:
        if path.exists():
            if not path.is_file():
                raise UsageError(f"{path}: can't be written: it is not a plain file")
            if any(map(path.samefile, inputs)):
                raise UsageError(f"{path} is an input of this run; choose another output")
            if path.stat().st_size and belongs_to_a_set(path.resolve()):
                raise UsageError(
                    f"{path} is a recording, a transcript or a manifest; choose another output"
                )
        nearest = next(parent for parent in path.absolute().parents if parent.exists())
    except OSError as error:
        raise UsageError(f"{path}: can't be written: {error.strerror}") from error
    if not nearest.is_dir():
        raise UsageError(f"{path}: can't be written: {nearest} is not a folder")
    if not os.access(nearest, os.W_OK | os.X_OK) or (
        path.exists() and not os.access(path, os.W_OK)
    ):
        raise UsageError(f"{path}: can't be written: permission denied")


def note_problems(evaluation: Evaluation) -> bool:
    """List warnings, failures and stray hypotheses on standard error. True if any input failed."""
    failures = [f"{each.id}: {each.failure}" for each in evaluation.failures]
    strays = [f"{key}: not among the references, so not scored" for key in evaluation.unmatched]
    for lines in (evaluation.warnings, strays, failures):
        for line in lines[:_LISTED]:
            note(line)
        if len(lines) > _LISTED:
            note(f"and {len(lines) - _LISTED:,} more, which --json lists")
    return bool(failures)


def _dump(result: dict[str, Any]) -> str:
    """A line for each key and each utterance: good for grep, and much faster than indenting."""
    encode = json.JSONEncoder(ensure_ascii=False).encode

    def layout(value: Any, indent: str) -> str:
        inner = indent + "  "
        if isinstance(value, dict) and value:
            lines = [f"{encode(str(key))}: {layout(each, inner)}" for key, each in value.items()]
            opening, closing = "{}"
        elif isinstance(value, list) and value:
            lines = list(map(encode, value))
            opening, closing = "[]"
        else:
            return encode(value)
        return f"{opening}\n{inner}" + f",\n{inner}".join(lines) + f"\n{indent}{closing}"

    return layout(result, "") + "\n"
