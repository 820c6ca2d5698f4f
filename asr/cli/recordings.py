"""The recordings that a command's arguments stand for."""

import os
import re
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import click

from asr.audio.folders import find_recordings
from asr.audio.source import Source
from asr.cli.console import note
from asr.errors import AudioError

_LISTED = 10  # names in one note


def _seconds(context: click.Context, flag: click.Parameter, text: str | None) -> float | None:
    if text is None:
        return None
    if not re.fullmatch(r"(\d+:){0,2}\d+(\.\d+)?", text):
        raise click.BadParameter("give seconds, MM:SS or HH:MM:SS, such as 90.5 or 1:30.5")
    return sum(float(part) * 60**power for power, part in enumerate(reversed(text.split(":"))))


def part_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Add `start`, `end` and `track`, which choose a part of a recording."""
    start = click.option(
        "--start",
        metavar="TIME",
        callback=_seconds,
        help="Where to start in the recording: seconds, MM:SS or HH:MM:SS.",
    )
    end = click.option(
        "--end", metavar="TIME", callback=_seconds, help="Where to stop, in the same form."
    )
    track = click.option(
        "--track",
        type=click.IntRange(min=1),
        metavar="N",
        help="Only this audio track, counted from 1.  [default: all but dubs and commentaries]",
    )
    return start(end(track(command)))


def find_sources(
    arguments: Sequence[str], start: float, end: float | None, track: int | None
) -> tuple[list[Source], int]:
    """Each recording once, and the number of arguments and folders that failed."""
    sources: dict[Path | str, Source] = {}
    template = Source("", start, end, track=track)
    failed = 0
    for argument in dict.fromkeys(arguments):
        if argument == "-":
            if sys.stdin is None or sys.stdin.isatty():
                raise click.UsageError("- reads audio from standard input, but nothing is piped in")
            sources[argument] = replace(template, audio=sys.stdin.buffer, label=argument)
            continue
        paths = [Path(argument)]
        problems: list[str] = []
        if os.path.isdir(argument):  # noqa: PTH112 (Path takes "" for ".")
            paths, problems = _search(Path(argument))
        elif not os.path.lexists(argument):
            hint = "; URLs aren't fetched, so download it first" if "://" in argument else ""
            paths, problems = [], [f"{argument}: no such file{hint}"]
        for problem in problems:
            note(problem)
        failed += len(problems)
        for path in paths:
            sources.setdefault(path.parent.resolve() / path.name, replace(template, audio=path))
    return list(sources.values()), failed


def _search(folder: Path) -> tuple[list[Path], list[str]]:
    """A folder's recordings and its failures. What else may be audio is named in a note."""
    listing = find_recordings(folder)
    recognized = set(filter(_has_audio, listing.unknown))
    _note_skipped(folder, "hidden", listing.hidden)
    _note_skipped(folder, "not known as audio", sorted(set(listing.unknown) - recognized))
    paths = sorted([*listing.recordings, *recognized])
    problems = [f"{path}: this folder can't be read" for path in listing.unreadable]
    if not paths and not problems:
        problems.append(f"{folder}: no audio or video in this folder")
    return paths, problems


def _has_audio(path: Path) -> bool:
    from asr.audio.reading import probe  # `asr --help` has no need of a decoder

    try:
        return path.is_file() and probe(Source(path))[1] > 0
    except AudioError, OSError:
        return False


def _note_skipped(folder: Path, reason: str, paths: Sequence[Path]) -> None:
    if paths:
        names = ", ".join(str(path.relative_to(folder)) for path in paths[:_LISTED])
        more = f" and {len(paths) - _LISTED:,} more" * (len(paths) > _LISTED)
        note(f"{folder}: left out, {reason}: {names}{more}")
