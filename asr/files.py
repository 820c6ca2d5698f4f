"""Reading users' text files, and writing files that are never left half done."""

import io
import json
import os
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import accumulate
from pathlib import Path

import platformdirs

from asr.errors import AsrError

MAX_NESTING = 100  # levels of brackets in JSON or TOML; their parsers recurse at each
_STRING_OR_COMMENT = re.compile(r""""[^"\\]*(?:\\.[^"\\]*)*+"?|'[^'\n]*'|#.*""")


def read_text(path: Path) -> str:
    try:
        return decode_text(path.read_bytes(), path)
    except OSError as error:
        raise AsrError(f"{path}: {error.strerror}") from error


def exists(path: Path) -> bool:
    """Unlike `Path.exists`, this doesn't take a file behind a closed folder for a missing one."""
    try:
        path.stat()
    except FileNotFoundError, NotADirectoryError:
        return False
    except OSError as error:
        raise AsrError(f"{path}: {error.strerror}") from error
    return True


def decode_text(data: bytes, path: Path) -> str:
    """The text of a file in UTF-8, UTF-16 or UTF-32, with every line ending as a line feed.

    Legacy code pages are refused: they can't be told apart, and a wrong guess changes words.
    """
    try:
        text = io.TextIOWrapper(io.BytesIO(data), json.detect_encoding(data)).read()
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise AsrError(f"{path}:{line}: not UTF-8 text; save it as UTF-8") from error
    if "\0" in text:
        raise AsrError(f"{path}: not UTF-8 text; save it as UTF-8")
    return text.replace("\ufeff", "")  # joined files keep their byte-order marks


def check_nesting(text: str, place: str | Path) -> None:
    """Refuse JSON or TOML that is nested too deeply to be parsed."""
    if text.count("[") + text.count("{") > MAX_NESTING:
        brackets = re.findall(r"[\[\]{}]", _STRING_OR_COMMENT.sub("", text))
        depths = accumulate(1 if bracket in "[{" else -1 for bracket in brackets)
        if any(depth > MAX_NESTING for depth in depths):
            raise AsrError(f"{place}: it is nested more than {MAX_NESTING} levels deep")


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` once the block has succeeded."""
    scratch = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield scratch
            with scratch.open("rb+") as file:
                os.fsync(file.fileno())
            scratch.replace(path)
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        raise _unwritable(path, error) from error


def write_text(path: Path, text: str) -> None:
    """Write UTF-8 text, all of it or none."""
    with atomic_path(path) as scratch:
        scratch.write_text(text, encoding="utf-8", errors="replace", newline="\n")


def append_text(path: Path, text: str) -> None:
    """Add UTF-8 text to a file, and wait until it is on the disk."""
    try:
        with path.open("ab") as file:
            file.write(text.encode(errors="replace"))
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        raise _unwritable(path, error) from error


def _unwritable(path: Path, error: OSError) -> AsrError:
    return AsrError(f"{path}: can't be written: {error.strerror}")


def cache_folder() -> Path:
    """Where prepared weights and the journals of unfinished runs are kept."""
    return Path(os.environ.get("ASR_CACHE") or platformdirs.user_cache_dir("asr"))
