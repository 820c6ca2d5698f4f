"""Reads references and systems' output for scoring, without looking for any audio."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from asr.datasets.cleaning import clean
from asr.datasets.entries import Columns, Entry
from asr.datasets.formats import detect_format, format_named, may_be_id
from asr.datasets.reading import Reading
from asr.datasets.sets import read_set
from asr.datasets.splits import Split
from asr.errors import AsrError, UsageError

# A path, or texts by id, or texts in order.
Texts = str | Path | Mapping[str, str] | Sequence[str]


@dataclass(frozen=True)
class Transcripts:
    name: str  # the path, for messages
    format: str
    entries: list[Entry] = field(repr=False)
    files: tuple[Path, ...] = field(default=(), repr=False)
    split: str | None = None  # the part that was read, where the set has parts
    notes: tuple[str, ...] = ()  # choices that were made in reading it
    first_words: tuple[str, ...] = ()  # of each line, where plain text was detected, not asked for

    @property
    def recordings(self) -> set[str]:
        return {entry.recording or entry.id for entry in self.entries}

    def describe(self) -> str:
        """One line that says what was read."""
        part = f" ({self.split})" if self.split else ""
        amounts = {"utterance": len(self.entries)}
        if turns := [turn for entry in self.entries for turn in entry.turns]:
            speakers = {turn.speaker for turn in turns if turn.speaker and turn.text}
            amounts = {"recording": len(self.recordings), "speaker": len(speakers)}
        counts = [f"{n:,} {noun}{'s' * (n != 1)}" for noun, n in amounts.items() if n or not turns]
        return f"{self.name}{part}: read as {self.format}, {', '.join(counts)}"


def read_transcripts(
    texts: Texts,
    *,
    role: str = "transcribe",
    columns: Columns | None = None,
    format: str | None = None,
    split: str | None = None,
    partner: Transcripts | None = None,
) -> Transcripts:
    """Read a test set, a transcript in any format, or a folder of transcripts.

    `partner`, the references that these will be matched with, helps to tell a text file's format.
    """
    reading = Reading(columns or Columns(), role, needs_audio=False)
    if not isinstance(texts, str | os.PathLike):
        return _from_python(texts, reading)
    path, format = Path(texts), format_named(format)
    first_words: tuple[str, ...] = ()
    if not format and path.exists() and not path.is_dir():
        format = _format_beside(partner, path, reading)
        if format == "plain":
            first_words = tuple(line.split(maxsplit=1)[0] for _, line in reading.lines(path))
    if partner and not partner.split:
        split = "all"  # what is left out of a system's output would count as deleted
    found = read_set(path, reading, format, Split(split, is_output=partner is not None))
    reading.finish(found.entries)
    _refuse_ambiguous(path, first_words or [entry.id for entry in found.entries], partner)
    if not found.entries and partner is None:
        raise AsrError(f"{path}: no references")
    files, notes = tuple(dict.fromkeys(reading.files)), tuple(reading.notes)
    return Transcripts(
        str(path), found.format, found.entries, files, found.part, notes, first_words
    )


def read_transcript(
    text: str | Path | Transcripts,
    role: str = "transcribe",
    columns: Columns | None = None,
    format: str | None = None,
) -> Transcripts:
    """The text of one recording. Here a string is the words, and only a Path names a file."""
    if isinstance(text, Transcripts):
        return text
    if isinstance(text, str) and Path(text).suffix and Path(text).is_file():
        raise UsageError(f"a string is the words themselves; for that file, give Path({text!r})")
    if not isinstance(text, os.PathLike):
        return read_transcripts([text], role=role)
    return read_transcripts(text, role=role, columns=columns, format=format, split="all")


def _from_python(texts: Mapping[str, str] | Sequence[str], reading: Reading) -> Transcripts:
    items = texts.items() if isinstance(texts, Mapping) else enumerate(texts, 1)
    entries = [Entry(id=str(key), reference=text, place=str(key)) for key, text in items]
    for entry in entries:
        if not isinstance(entry.reference, str):
            raise UsageError(f"text {entry.id} must be a string, not {entry.reference!r}")
    entries = clean(entries, reading)
    format = "ids" if isinstance(texts, Mapping) else "lines"
    return Transcripts("texts", format, entries, notes=tuple(reading.notes))


def _format_beside(partner: Transcripts | None, path: Path, reading: Reading) -> str:
    if partner is None:
        return detect_format(path, reading)
    # References that are one file's text have no ids for a line to start with.
    is_whole = len(partner.recordings) == 1 and partner.entries[0].named_by_file
    is_whole &= len(partner.files) == 1 and not Path(partner.name).is_dir()
    ids = set() if is_whole else partner.recordings | {entry.id for entry in partner.entries}
    format = detect_format(path, reading, one_transcript=is_whole, ids=ids)
    if partner.format == "lines" and format in ("ids", "trn", "plain", "turns", "TIMIT"):
        return "lines"
    if format == "plain" and len(partner.recordings) > 1 and path.stem not in ids:
        return "ids"
    return format


def _refuse_ambiguous(path: Path, starts: Sequence[str], partner: Transcripts | None) -> None:
    """Where each line starts with its own word, the same in both files, those may be ids."""
    theirs = partner.first_words if partner else ()
    shared = set(starts) & set(theirs)
    could_be_ids = len(theirs) == len(set(theirs)) > 1 or any(map(may_be_id, theirs[:1]))
    if could_be_ids and 2 * len(shared) > len(theirs):
        raise UsageError(
            f"{path}: is {min(shared)!r} an id or a word? Say so with --text-format: ids for "
            "`ID TEXT` lines, lines to match line by line, or plain for one transcript"
        )
