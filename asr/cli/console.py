"""Progress and notes, on standard error."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from asr.errors import printable


def note(message: str) -> None:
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
