"""A caller's file object, made readable many times and by several readers at once."""

import io
import os
import shutil
import tempfile
import threading
import weakref
from typing import Any

from asr.errors import AudioError, UsageError


class SharedFile:
    """Reads a file object from its start, and never closes it.

    One that can't seek, such as a pipe, is copied to a temporary file when it is first read,
    since some formats keep their index at the end.
    """

    def __init__(self, file: Any) -> None:
        if isinstance(file, io.TextIOBase):
            raise UsageError('the file is open as text; open it with mode "rb"')
        if getattr(file, "closed", False):
            raise UsageError("the file object is closed")
        if hasattr(file, "readable") and not file.readable():
            raise UsageError('the file is not open for reading; open it with mode "rb"')
        name = getattr(file, "name", None)
        self.name = name if isinstance(name, str) and name else "file object"
        self._file = file
        self._lock = threading.Lock()
        self._size: int | None = None  # bytes; known once the file is first opened
        self._failure: str | None = None

    def open(self) -> io.BufferedReader:
        """A reader with a position of its own."""
        with self._lock:
            if self._size is None and self._failure is None:
                try:
                    self._size = self._prepare()
                except Exception as error:  # a caller's object may raise anything
                    # A pipe can't be tried again: what was read of it is gone.
                    self._failure = f"it can't be read: {error}"
            if self._size is None:
                raise AudioError(self._failure)
        return io.BufferedReader(FileView(self, self._size))

    def read_at(self, position: int, count: int) -> bytes:
        with self._lock:
            try:
                self._file.seek(position)
                return self._file.read(count)
            except Exception as error:
                raise AudioError(f"it can't be read: {error}") from error

    def _prepare(self) -> int:
        if not (hasattr(self._file, "seekable") and self._file.seekable()):
            copy = tempfile.TemporaryFile()  # noqa: SIM115 (it lives as long as this object)
            weakref.finalize(self, copy.close)
            shutil.copyfileobj(self._file, copy)
            self._file = copy
        self._file.seek(0, os.SEEK_END)
        return self._file.tell()


class FileView(io.RawIOBase):
    """One reader's position in a shared file."""

    def __init__(self, file: SharedFile, size: int) -> None:
        self._file, self._size, self._position = file, size, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = max(0, (0, self._position, self._size)[whence] + offset)
        return self._position

    def readinto(self, buffer: Any) -> int:
        data = self._file.read_at(self._position, len(buffer))
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)
