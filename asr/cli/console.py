"""The standard streams: results on standard output, and progress and notes on standard error."""

import errno
import io
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from asr.errors import AsrError, printable


class _StandardOutput(io.TextIOWrapper):
    """Reports the first failure to write as an AsrError, and drops all output after it."""

    def write(self, text: str) -> int:
        with self._reporting():
            return super().write(text)

    def flush(self) -> None:
        with self._reporting():
            super().flush()

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            _point_at_null(self.fileno(), os.O_WRONLY)
            is_closed = error.errno in (errno.EPIPE, errno.EBADF)
            cause = "it is closed" if is_closed else error.strerror
            raise AsrError(f"standard output can't be written: {cause}") from error


def _point_at_null(descriptor: int, mode: int) -> None:
    if (null := os.open(os.devnull, mode)) != descriptor:
        os.dup2(null, descriptor)
        os.close(null)


def prepare_streams() -> None:
    # A stream that was closed at the start is None. Its number would go to the next file opened.
    if sys.stdout is None:
        _point_at_null(1, os.O_RDONLY)  # writing fails, so a result isn't lost without a word
        sys.stdout = os.fdopen(1, "w")
    if sys.stderr is None:
        _point_at_null(2, os.O_WRONLY)
        sys.stderr = os.fdopen(2, "w", errors="replace")
    if isinstance(stdout := sys.stdout, io.TextIOWrapper):
        # Redirected output is UTF-8 like every file we write, whatever the console's encoding.
        is_terminal = stdout.isatty()
        encoding = stdout.encoding if is_terminal else "utf-8"
        guarded = _StandardOutput(stdout.detach(), encoding, "replace", line_buffering=is_terminal)
        sys.stdout = sys.__stdout__ = guarded  # type: ignore[misc]


def note(message: str) -> None:
    with suppress(OSError):  # the work goes on, even if nobody can be told of it
        print(printable(message), file=sys.stderr, flush=True)


@contextmanager
def progress_bar(description: str) -> Iterator[Callable[[float, float], None]]:
    """Yield a function of (done, total). It draws a bar if standard error is a terminal."""
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    from rich.console import Console
    from rich.progress import Progress

    # Text that is printed to the same terminal has to pass above the bar; a pipe is left alone.
    console = Console(stderr=True)
    with Progress(console=console, transient=True, redirect_stdout=sys.stdout.isatty()) as bar:
        task = bar.add_task(description, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
