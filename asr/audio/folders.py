"""The one walk of a folder for recordings. Light to import."""

import os
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from asr.audio.extensions import AUDIO_EXTENSIONS, OTHER_EXTENSIONS


@dataclass
class Listing:
    """What a folder holds at every depth. Each list is sorted."""

    recordings: list[Path] = field(default_factory=list)  # audio or video, by their extensions
    unknown: list[Path] = field(default_factory=list)  # files whose names don't say what they are
    hidden: list[Path] = field(default_factory=list)  # hidden recordings, and folders with some
    unreadable: list[Path] = field(default_factory=list)  # folders that can't be listed


def is_recording(path: Path) -> bool:
    """Whether the name is that of an audio or video file."""
    return path.suffix.lower() in AUDIO_EXTENSIONS


def walk(
    folder: Path, on_skip: Callable[[Path], None] = lambda path: None
) -> Iterator[tuple[Path, list[str], list[str]]]:
    """Each folder at any depth, with the sorted names of its subfolders and of its files.

    As with `os.walk`, removing a subfolder's name from the list keeps the walk out of it. Links
    are followed last, so a folder is visited once, and by its own name where it has one. A link
    to a folder above `folder` is not followed. `on_skip` gets each hidden file or folder, and
    each folder that can't be listed.
    """
    seen = set(folder.resolve().parents)
    roots = deque([folder])
    while roots:
        pending = [roots.popleft()]
        while pending:
            parent = pending.pop()
            if (real := parent.resolve()) in seen:
                continue
            seen.add(real)
            try:
                folders, files = _entries(parent, on_skip)
            except OSError:
                on_skip(parent)
                continue
            yield parent, folders, files
            inside = [parent / name for name in folders]
            roots.extend(path for path in inside if path.is_symlink())
            pending.extend(path for path in reversed(inside) if not path.is_symlink())


def _entries(folder: Path, on_skip: Callable[[Path], None]) -> tuple[list[str], list[str]]:
    folders: list[str] = []
    files: list[str] = []
    with os.scandir(folder) as entries:
        for entry in sorted(entries, key=lambda entry: entry.name):
            if entry.name.startswith("._") or entry.name == "__MACOSX":
                continue  # macOS keeps a file's attributes under its name with this prefix
            if entry.name.startswith("."):
                on_skip(folder / entry.name)
            else:
                (folders if _is_folder(entry) else files).append(entry.name)
    return folders, files


def _is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:  # a link to itself
        return False


def find_recordings(folder: Path) -> Listing:
    """A folder's recordings at any depth, and whatever else in it may be audio."""
    listing = Listing()

    def on_skip(path: Path) -> None:
        if path == folder or not path.name.startswith("."):
            listing.unreadable.append(path)
        elif is_recording(path) or _holds_recordings(path):
            listing.hidden.append(path)

    for parent, _, names in walk(folder, on_skip):
        for path in (parent / name for name in names):
            if is_recording(path):
                listing.recordings.append(path)
            elif path.suffix.lower() not in OTHER_EXTENSIONS:
                listing.unknown.append(path)
    for paths in vars(listing).values():
        paths.sort()
    return listing


def _holds_recordings(folder: Path) -> bool:
    return any(is_recording(Path(name)) for _, _, names in walk(folder) for name in names)
