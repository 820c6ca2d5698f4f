"""Finished windows of a run, kept until the run is over so that it can go on after a stop."""

import json
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from importlib.metadata import version
from typing import IO, Any

from xxhash import xxh3_128, xxh3_128_hexdigest

from asr.cache import remove_expired
from asr.files import cache_folder
from asr.transcription.results import DecodedWindow, Problem, Stretch
from asr.transcription.windows import Window
from asr.transcription.workers import Job
from asr.transcripts.transcript import Alternative, Word


class Journal:
    """Entries are found by the audio itself, in a file found by the run's name and settings.

    So changed audio or other settings can't meet an old result. A line is a checksum, a key and
    JSON. A journal only saves time: a damaged line is decoded again, and where the file can't be
    read or written, the run goes on without it.
    """

    def __init__(self, run: Any, settings: dict[str, Any]) -> None:
        name = xxh3_128_hexdigest(json.dumps([version("asr-beam"), run, settings]).encode())
        self._path = cache_folder() / "journals" / f"{name}.journal"
        self._lock = threading.Lock()
        self._file: IO[bytes] | None = None
        # Only what an earlier run wrote. Used at once, for a copy of a recording, new entries would
        # make results depend on which batch happened to finish first.
        self._offsets: dict[bytes, int] = {}
        remove_expired(cache_folder())
        with suppress(OSError):
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._file = self._path.open("ab+")
            offset = self._file.seek(0)
            for line in self._file:
                checksum, _, entry = line.rstrip(b"\n").partition(b" ")
                if checksum == _checksum(entry):
                    self._offsets[entry.partition(b" ")[0]] = offset
                offset += len(line)

    @staticmethod
    def key(job: Job, window: Window) -> bytes:
        known = {code: round(score, 1) for code, score in (window.languages or {}).items()}
        digest = xxh3_128(repr((job.function.__name__, job.model, known, window.origin)).encode())
        for array in (window.samples, window.frames):
            digest.update(array.tobytes())
        return digest.hexdigest().encode()

    def find(self, key: bytes) -> list[Stretch] | None:
        with self._lock, suppress(OSError):
            if self._file is not None and key in self._offsets:
                self._file.seek(self._offsets[key])
                return list(map(_stretch, json.loads(self._file.readline().split(b" ", 2)[2])))
        return None

    def add(self, key: bytes, stretches: Sequence[Stretch]) -> None:
        plain = [asdict(replace(each, detector_encoding=None)) for each in stretches]
        entry = key + b" " + json.dumps(plain).encode()
        with self._lock, suppress(OSError):
            if self._file is not None:
                # The first line break ends any line that a killed run left unfinished.
                self._file.write(b"\n" + _checksum(entry) + b" " + entry + b"\n")
                self._file.flush()

    def close(self, finished: bool) -> None:
        """A finished run leaves no text behind."""
        with self._lock, suppress(OSError):
            file, self._file = self._file, None
            if file is not None:
                file.close()
            if finished:
                self._path.unlink()


def _checksum(entry: bytes) -> bytes:
    return xxh3_128_hexdigest(entry).encode()


def _stretch(fields: dict[str, Any]) -> Stretch:
    return replace(Stretch(**fields), windows=tuple(map(_window, fields["windows"])))


def _window(fields: dict[str, Any]) -> DecodedWindow:
    return replace(
        DecodedWindow(**fields),
        pauses=tuple((start, end) for start, end in fields["pauses"]),
        tokens=tuple(fields["tokens"]),
        words=tuple(
            replace(Word(**word), alternatives=tuple(word["alternatives"]))
            for word in fields["words"]
        ),
        alternatives=tuple(Alternative(**each) for each in fields["alternatives"]),
        problems=tuple(Problem(**each) for each in fields["problems"]),
    )
