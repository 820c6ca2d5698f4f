"""Errors that a user can act on. Their message is one line that names the cause."""


class AsrError(Exception):
    """An input or a resource is at fault. Commands exit with status 1."""


class UsageError(AsrError, ValueError):
    """The call itself is wrong. Commands exit with status 2."""


class AudioError(AsrError):
    """One recording can't be read. The other inputs of a run are still finished."""


def printable(text: str) -> str:
    """One line in which no character can steer a terminal."""
    if text.isprintable():
        return text
    return "".join(letter if letter.isprintable() else " " for letter in text)
