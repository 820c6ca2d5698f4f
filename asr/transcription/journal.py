"""Finished windows of a run, kept until the run is over so that it can go on after a stop."""

import hashlib
import json
import sqlite3
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from importlib.metadata import version
from typing import Any

from asr.files import cache_folder
from asr.transcription.decoding import DecodedWindow, Passage
from asr.transcripts.transcript import Alternative, Word


class Journal:
    """Entries are found by the audio itself, in a file found by the run's name and settings.

    So changed audio or other settings can't meet an old result. A journal only saves time: where
    it can't be read or written, the run goes on without it.
    """

    def __init__(self, run: Any, settings: dict[str, Any]) -> None:
        identity = json.dumps([version("asr-beam"), run, settings])
        name = hashlib.sha256(identity.encode()).hexdigest()
        self._path = cache_folder() / "journals" / f"{name[:24]}.sqlite"
        self._database = sqlite3.connect(":memory:", check_same_thread=False)
        with suppress(OSError, sqlite3.Error):
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._database = sqlite3.connect(self._path, check_same_thread=False)
        self._execute("CREATE TABLE IF NOT EXISTS passages (key PRIMARY KEY, windows)")
        # What this run adds is for the next. Used at once, for a copy of a recording, it would
        # make results depend on which batch happened to finish first.
        self._earlier = sum(
            last or 0 for (last,) in self._execute("SELECT max(rowid) FROM passages")
        )

    @staticmethod
    def key(passage: Passage) -> str:
        digest = hashlib.sha256(repr(passage.language).encode())
        for window in passage.windows:
            digest.update(repr(window.start).encode() + window.samples.tobytes())
        return digest.hexdigest()

    def find(self, key: str) -> list[DecodedWindow] | None:
        query = "SELECT windows FROM passages WHERE key = ? AND rowid <= ?"
        rows = self._execute(query, [[key, self._earlier]])
        return [_restore(window) for window in json.loads(rows[0][0])] if rows else None

    def add(self, entries: Sequence[tuple[str, list[DecodedWindow]]]) -> None:
        rows = [
            (key, json.dumps([asdict(replace(window, encoding=None)) for window in windows]))
            for key, windows in entries
        ]
        self._execute("INSERT OR IGNORE INTO passages VALUES (?, ?)", rows)

    def close(self, finished: bool) -> None:
        """A finished run leaves no text behind."""
        self._database.close()
        if finished:
            with suppress(OSError):
                self._path.unlink()

    def _execute(self, statement: str, rows: Sequence[Sequence[Any]] = ((),)) -> list[Any]:
        with suppress(sqlite3.Error), self._database:
            return [found for row in rows for found in self._database.execute(statement, row)]
        return []


def _restore(fields: dict[str, Any]) -> DecodedWindow:
    return replace(
        DecodedWindow(**fields),
        tokens=tuple(fields["tokens"]),
        words=tuple(Word(**word) for word in fields["words"]),
        alternatives=tuple(Alternative(**each) for each in fields["alternatives"]),
    )
