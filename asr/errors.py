"""Errors that a user can act on. Their message is one line that names the cause."""

import re

# Control codes, line breaks, changes of writing direction, and bytes of a name that isn't UTF-8.
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


class AsrError(Exception):
    """An input or a resource is at fault. Commands exit with status 1."""


class UsageError(AsrError, ValueError):
    """The call itself is wrong. Commands exit with status 2."""


class AudioError(AsrError):
    """One recording can't be read. The other inputs of a run are still finished."""


class ClusterError(AsrError):
    """The cluster can't be reached or has no workers, so no input can be finished."""


def printable(text: str) -> str:
    """One line in which no character can steer a terminal."""
    return _CONTROLS.sub(" ", text)


def first_line(error: BaseException) -> str:
    """What another library's error says, short enough to quote."""
    return (str(error).strip() or type(error).__name__).splitlines()[0]
