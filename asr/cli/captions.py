"""Printing live captions: in a terminal, as plain lines, or as JSON."""

import json
import shutil
import sys
from dataclasses import asdict
from typing import TYPE_CHECKING

from asr.audio import clock
from asr.cli.console import note
from asr.errors import printable

if TYPE_CHECKING:
    from asr.transcription.live_captions import Caption

_DIM, _NORMAL, _UP, _ERASE_BELOW = "\x1b[2m", "\x1b[0m", "\x1b[A", "\x1b[J"


class PlainLines:
    """A line for each final."""

    def __init__(self, timestamps: bool = False) -> None:
        self._timestamps = timestamps

    def show(self, caption: Caption) -> None:
        if caption.type == "final":
            print(self._line(caption), flush=True)

    def note(self, message: str) -> None:
        note(message)

    def _line(self, caption: Caption) -> str:
        return f"[{clock(caption.start)}] " * self._timestamps + printable(caption.text)


class JsonLines(PlainLines):
    def show(self, caption: Caption) -> None:
        print(json.dumps(asdict(caption), ensure_ascii=False), flush=True)


class Terminal(PlainLines):
    """Below the finals stands the partial, which each caption erases."""

    def __init__(self, timestamps: bool = False) -> None:
        from rich.console import Console

        super().__init__(timestamps)
        self._console = Console()  # on Windows, this switches escape codes on
        self._rows = 0  # that the partial takes

    def show(self, caption: Caption) -> None:
        from rich.text import Text

        # Rows are broken here, so that their number is known. They leave room for a typed ^C.
        columns, rows = shutil.get_terminal_size()
        wrapped = Text(self._line(caption)).wrap(self._console, max(2, columns - 3))
        text, lines = self._erase(), [line.plain.rstrip() for line in wrapped]
        if caption.type == "final":
            text += "\n".join(lines) + "\n"
        elif caption.text:
            lines = lines[-max(1, rows - 1) :]  # rows that scroll off the top couldn't be erased
            text += _DIM + "\n".join(lines) + _NORMAL
            self._rows = len(lines)
        print(text, end="", flush=True)

    def note(self, message: str) -> None:
        print(self._erase(), end="", flush=True)
        note(message)

    def _erase(self) -> str:
        rows, self._rows = self._rows, 0
        return "\r" + _UP * max(0, rows - 1) + _ERASE_BELOW


def choose_printer(formats: tuple[str, ...], saves: bool, timestamps: bool) -> PlainLines:
    """Where JSON is saved, a person at a terminal still gets text."""
    from rich.console import Console

    if "json" in formats and not (saves and sys.stdout.isatty()):
        return JsonLines()
    can_redraw = sys.stdout.isatty() and not Console().is_dumb_terminal
    return Terminal(timestamps) if can_redraw else PlainLines(timestamps)
