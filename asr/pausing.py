"""Points in a long computation at which it may be paused, or given up."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Pause = Callable[[], None]  # returns once the computation may go on, or raises Abandoned
_pause: ContextVar[Pause | None] = ContextVar("pause", default=None)


class Abandoned(BaseException):
    """Nobody wants the result any more. It is no Exception, so that nothing tries again."""


def pause_point() -> None:
    """Loops over layers and over search steps call this, while they hold no lock."""
    if (pause := _pause.get()) is not None:
        pause()


@contextmanager
def pausing(pause: Pause | None) -> Iterator[None]:
    """Have this thread call `pause` at each pause point."""
    token = _pause.set(pause)
    try:
        yield
    finally:
        _pause.reset(token)
