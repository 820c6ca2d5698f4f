"""A file's bytes, made readable many times and by several readers at once."""

import io
import os
import shutil
import tempfile
import threading
import weakref
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from asr.errors import AudioError, UsageError


class SharedFile:
    """Reads a binary file object from its start, and never closes it.

    One that can't seek, or a named pipe, is copied to a temporary file when it is first read,
    since some formats keep their index at the end.
    """

    def __init__(self, file: Any) -> None:
        if isinstance(file, io.TextIOBase):
            raise UsageError('the file is open as text; open it with mode "rb"')
        if getattr(file, "closed", False):
            raise UsageError("the file object is closed")
        if hasattr(file, "readable") and not file.readable():
            raise UsageError('the file is not open for reading; open it with mode "rb"')
        name = str(file) if isinstance(file, Path) else getattr(file, "name", None)
        self.name = name if isinstance(name, str) and name else "file object"
        self.identity = object()  # a key for caches that does not keep the file open
        self._file = file
        self._lock = threading.Lock()
        self._size: int | None = None
        self._failure: str | None = None

    @property
    def size(self) -> int:
        """The number of bytes."""
        with self._lock:
            if self._size is None and self._failure is None:
                try:
                    self._size = self._measure()
                except Exception as error:  # a caller's object may raise anything
                    # A pipe can't be tried again: what was read of it is gone.
                    self._failure = _cause(error)
            if self._size is None:
                raise AudioError(self._failure)
            return self._size

    def read_at(self, position: int, count: int) -> bytes:
        """Up to `count` bytes; fewer only at the end of the file."""
        count = min(count, self.size - position)
        if count <= 0:
            return b""
        with self._lock:
            try:
                self._file.seek(position)
                data = bytes(self._file.read(count))
                while len(data) < count and (more := self._file.read(count - len(data))):
                    data += more
            except Exception as error:
                raise AudioError(_cause(error)) from error
        return data

    def _measure(self) -> int:
        file = self._file
        if not (hasattr(file, "seekable") and file.seekable()):
            self._file = tempfile.TemporaryFile()  # noqa: SIM115 (it lives as long as this object)
            weakref.finalize(self, self._file.close)
            with file.open("rb") if isinstance(file, Path) else nullcontext(file) as pipe:
                shutil.copyfileobj(pipe, self._file)
        self._file.seek(0, os.SEEK_END)
        return self._file.tell()


def _cause(error: Exception) -> str:
    return f"it can't be read: {getattr(error, 'strerror', None) or error}"
