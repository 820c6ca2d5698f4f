"""Which recording each file in an output folder was written for.

The records are kept in the cache folder, so that an output folder holds nothing but outputs. They
only save time: without its record, a recording is transcribed again.
"""

import hashlib
import json
import os
from collections import defaultdict
from contextlib import suppress
from dataclasses import astuple, dataclass
from functools import cached_property
from pathlib import Path

from asr.audio.shared_file import SharedFile
from asr.audio.source import Source
from asr.errors import AudioError
from asr.files import cache_folder

_BLOCK = 1 << 20  # bytes


@dataclass(frozen=True)
class Record:
    output: str  # the file's name
    output_digest: str
    recording: str  # its file's name, and the range and the track that were read
    stamp: str
    digest: str


class Recording:
    """A source's identity. Its bytes are only read where its stamp doesn't settle the matter."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.path = source.path or Path("stdin" if source.name == "-" else Path(source.name).name)
        self.name = ascii((self.path.name, source.start, source.end, source.track))
        self.stamp = self._stamp()

    def _stamp(self) -> str:
        """Changes whenever the file is written, moved or replaced. A pipe has none."""
        if self.source.path is not None:
            with suppress(OSError):
                status = self.path.stat()
                times = status.st_mtime_ns, status.st_ctime_ns
                return _digest(ascii((self.path.resolve(), status.st_size, times)).encode())
        return ""

    @cached_property
    def digest(self) -> str:
        """Of the recording's bytes. Empty if they can't be read, or changed during the run."""
        audio, digest = self.source.audio, hashlib.sha256()
        try:
            if isinstance(audio, SharedFile):
                for position in range(0, audio.size, _BLOCK):
                    digest.update(audio.read_at(position, _BLOCK))
            else:
                with self.path.open("rb") as file:
                    digest = hashlib.file_digest(file, "sha256")
        except OSError, AudioError:
            return ""
        return digest.hexdigest() if self._stamp() == self.stamp else ""


class OutputRecords:
    """The records of one folder, as lines of JSON. The last line about a file counts."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        name = _digest(os.fsencode(folder.resolve()))[:24]
        self._path = cache_folder() / "outputs" / f"{name}.jsonl"
        latest = {}
        with suppress(OSError), self._path.open("rb") as lines:
            for line in lines:
                with suppress(ValueError, TypeError):  # a line that a kill or a full disk cut short
                    record = Record(*map(str, json.loads(line)))
                    latest[record.output] = record
        self.existing = [each for each in latest.values() if (folder / each.output).is_file()]
        self._by_recording = defaultdict(list)
        for record in self.existing:
            self._by_recording[record.recording].append(record)

    def of(self, recording: Recording) -> list[Record]:
        """The records of the files that were written for this recording and are still there."""
        records = self._by_recording[recording.name]
        same_file = [each for each in records if each.stamp and each.stamp == recording.stamp]
        same_bytes = (each for each in records if each.digest and each.digest == recording.digest)
        return same_file or list(same_bytes)

    def is_unchanged(self, record: Record) -> bool:
        with suppress(OSError):
            return _digest((self._folder / record.output).read_bytes()) == record.output_digest
        return False

    def add(self, output: Path, recording: Recording) -> None:
        with suppress(OSError):
            contents = _digest(output.read_bytes())
            record = Record(
                output.name, contents, recording.name, recording.stamp, recording.digest
            )
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with self._path.open("a", encoding="ascii") as file:
                file.write("\n" + json.dumps(astuple(record)))


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
