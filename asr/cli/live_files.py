"""The files that `asr listen` saves. They follow the finals, so that a crash leaves them usable."""

import os
import tempfile
import time
from collections.abc import Callable, Sequence
from datetime import datetime
from itertools import count
from pathlib import Path
from queue import SimpleQueue
from typing import TYPE_CHECKING

import click

from asr.cli.console import note
from asr.cli.output import Writing, render_with
from asr.errors import AsrError
from asr.files import append_text, write_text
from asr.transcripts.transcript import Segment, Transcript
from asr.transcripts.writers import GrowingText

if TYPE_CHECKING:
    from asr.transcription.live_captions import Caption

_REWRITING_SHARE = 0.02  # of one core, for each file that can only be written whole


class LiveFiles:
    """Whatever would stop the saving is refused before listening."""

    def __init__(self, writing: Writing, name: str | None) -> None:
        self._writing, self._formats = writing, list(dict.fromkeys(writing.formats))
        self._stem = name or f"{datetime.now():listen-%Y-%m-%d-%H%M%S}"
        self._finals: SimpleQueue[Segment] = SimpleQueue()
        self._files: list[_File] = []
        if "rttm" in self._formats:
            raise click.UsageError("rttm needs speakers, which live captions don't have")
        if (folder := writing.output_dir) is None:
            if name or self._formats not in (["txt"], ["json"]):
                raise click.UsageError("only txt or json is printed; to save, give --output-dir")
            return
        if Path(self._stem).name != self._stem:
            raise click.UsageError("--name is a file's name; its folder goes in --output-dir")
        try:
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.NamedTemporaryFile(prefix=self._stem, dir=folder).close()  # noqa: SIM115
        except OSError as error:
            raise AsrError(f"{folder / self._stem}: can't be written: {error.strerror}") from error
        for path in self._paths(self._stem) if name else ():
            if path.is_dir() or (os.path.lexists(path) and not writing.overwrite):
                raise AsrError(f"{path} exists; give another --name, or --overwrite")

    def add(self, caption: Caption) -> None:
        """Keep a final for the next `update`. Any thread may call it, and it waits for no disk."""
        if caption.type == "final" and self._writing.output_dir is not None:
            self._finals.put(Segment(0, caption.start, caption.end, caption.text, 0, caption.words))

    def update(self, transcript: Callable[[], Transcript], warn: Callable[[str], None]) -> None:
        """Save the new finals. A file that can't be written doesn't end the listening."""
        segments = [self._finals.get() for _ in range(self._finals.qsize())]
        for file in self._chosen() if segments else self._files:
            had_failed = file.has_failed
            try:
                file.update(segments, transcript)
            except AsrError as error:
                if not had_failed:
                    warn(f"warning: {error}; it will be tried again")

    def save(self, transcript: Transcript) -> None:
        """Write each file whole. One that fails doesn't keep the others from being written."""
        errors = []
        for file in self._chosen() if self._writing.output_dir is not None else ():
            try:
                file.write(transcript)
                note(f"wrote {file.path}")
            except AsrError as error:
                errors.append(error)
        if errors:
            raise errors[0]

    def _chosen(self) -> list[_File]:
        """They are named when they are first written, since another run may take a name."""
        if not self._files:
            stems = (self._stem + f"-{number}" * (number > 1) for number in count(1))
            paths = next(filter(self._are_free, map(self._paths, stems)))
            self._files = [_File(path, self._writing) for path in paths]
        return self._files

    def _paths(self, stem: str) -> list[Path]:
        return [Path(self._writing.output_dir or "", f"{stem}.{each}") for each in self._formats]

    def _are_free(self, paths: list[Path]) -> bool:
        return self._writing.overwrite or not any(map(os.path.lexists, paths))


class _File:
    """Finals are appended if the format allows it. If not, it is rewritten, ever less often."""

    def __init__(self, path: Path, writing: Writing) -> None:
        self.path, self._writing, self._format = path, writing, path.suffix[1:]
        self._text = GrowingText(
            self._format, writing.timestamps, writing.line_width, writing.max_lines
        )
        self.has_failed = self._is_begun = self._is_stale = False
        self._due = 0.0  # of the next rewriting, on the monotonic clock

    def update(self, segments: Sequence[Segment], transcript: Callable[[], Transcript]) -> None:
        try:
            # After a failure, the file may end in the middle of a line.
            if self.has_failed or self._format not in GrowingText.FORMATS:
                self._is_stale |= bool(segments)
                self._rewrite_if_due(transcript)
            elif segments:
                (append_text if self._is_begun else write_text)(self.path, self._text.add(segments))
                self._is_begun = True
        except AsrError:
            self.has_failed = self._is_stale = True
            raise

    def write(self, transcript: Transcript) -> None:
        text = render_with(transcript, self._format, self.path.stem, None, self._writing)
        write_text(self.path, text)

    def _rewrite_if_due(self, transcript: Callable[[], Transcript]) -> None:
        if self._is_stale and time.monotonic() >= self._due:
            before = time.thread_time()
            try:
                self.write(transcript())
                self._is_stale = False
            finally:
                self._due = time.monotonic() + (time.thread_time() - before) / _REWRITING_SHARE
