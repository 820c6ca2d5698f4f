"""Reads references and systems' output for scoring, without looking for any audio."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from asr.datasets import TEXT_FORMATS, corpora, tables
from asr.datasets.entries import Columns, Entry, Reading
from asr.datasets.formats import find_manifests, read_manifests
from asr.errors import AsrError, UsageError

# A path, or texts by id, or texts in order.
Texts = str | Path | Mapping[str, str] | Sequence[str]

_ID = re.compile(r"\S*[\d_/]\S*(?: |$)|\S+\t")  # at the start of a line: what no word looks like
_SUBTITLES = (".srt", ".vtt")


@dataclass(frozen=True)
class Transcripts:
    name: str  # the path, for messages
    format: str
    entries: list[Entry] = field(repr=False)
    files: tuple[Path, ...] = field(default=(), repr=False)
    guessed: tuple[str, ...] = ()  # the first word of each line, where plain text was a guess


def read_transcripts(
    texts: Texts,
    *,
    role: str = "transcribe",
    columns: Columns | None = None,
    text_format: str | None = None,
    partner: Transcripts | None = None,
) -> Transcripts:
    """Read a test set, `ID TEXT` lines, trn, plain text, a folder of .txt, or our own JSON.

    The ids of `partner`, the references that these will be matched with, help to tell the format.
    """
    if text_format not in (None, *TEXT_FORMATS):
        raise UsageError(f"the text format is one of {', '.join(TEXT_FORMATS)}")
    if not isinstance(texts, str | Path):
        items = texts.items() if isinstance(texts, Mapping) else enumerate(texts, 1)
        entries = [Entry(id=str(key), reference=text, place=str(key)) for key, text in items]
        return Transcripts("texts", "ids" if isinstance(texts, Mapping) else "lines", entries)

    path = Path(texts)
    reading = Reading(columns or Columns(), role, needs_audio=False)
    manifests = find_manifests(path, reading)
    guessed: tuple[str, ...] = ()
    if manifests and not (path.is_file() and (text_format or _lacks_header(path, reading))):
        format = manifests[0][0]
        entries = read_manifests(manifests, reading)
        if format == "pairs" and not entries:  # the JSON that `asr transcribe` writes
            format = "JSON"
            entries = read_manifests(
                [(format, each) for each in sorted(path.glob("*.json"))], reading
            )
    elif path.suffix.lower() in _SUBTITLES:
        raise UsageError(f"{path}: subtitles aren't scored; give the text without its times")
    else:
        lines = [line for _, line in reading.lines(path)]
        format = text_format or _text_format(path, lines, partner)
        entries = _read_text(path, format, reading)
        if format == "plain" and not text_format:
            guessed = tuple(line.split()[0] for line in lines)
            _refuse_ambiguous(path, guessed, partner)
    reading.finish(entries)
    if not entries and partner is None:
        raise AsrError(f"{path}: no references")
    return Transcripts(str(path), format, entries, tuple(reading.files), guessed)


def _lacks_header(path: Path, reading: Reading) -> bool:
    """A .tsv of ids and texts with no header is `ID TEXT` lines."""
    if path.suffix.lower() != ".tsv":
        return False
    lines = [line for _, line in reading.lines(path)]
    return not tables.find_header(lines, reading) and all(line.count("\t") < 2 for line in lines)


def _text_format(path: Path, lines: list[str], partner: Transcripts | None) -> str:
    if partner and partner.format == "lines":
        return "lines"
    sample = lines[:1000]
    known = {entry.id for entry in partner.entries} if partner else set()
    starts = [line.split(maxsplit=1)[0] for line in sample]
    ends = [match[2] for line in sample if (match := corpora.TRN_LINE.fullmatch(line))]

    def most(flags: Collection[object]) -> bool:
        return 2 * sum(map(bool, flags)) > len(sample)

    if path.suffix.lower() == ".trn" or most([end in known for end in ends]):
        return "trn"
    if partner and partner.format == "plain":
        return "plain"
    if most([start in known for start in starts]):
        return "ids"
    if most([_ID.match(end) for end in ends]) or (len(sample) > 1 and len(ends) == len(sample)):
        return "trn"
    if partner:
        return "plain" if len(partner.entries) == 1 and not _are_ids(sample, starts) else "ids"
    return "ids" if _are_ids(sample, starts) else "plain"


def _are_ids(lines: list[str], starts: list[str]) -> bool:
    if len(lines) > 1 and all(len(start) == 1 for start in starts):
        return True
    return 2 * sum(_ID.match(line) is not None for line in lines) > len(lines)


def _refuse_ambiguous(path: Path, starts: Sequence[str], partner: Transcripts | None) -> None:
    """Where each line starts with its own word, the same in both files, those may be ids."""
    theirs = partner.guessed if partner else ()
    shared = set(starts) & set(theirs)
    if len(theirs) == len(set(theirs)) > 1 and 2 * len(shared) > len(theirs):
        raise UsageError(
            f"{path}: is {min(shared)!r} an id or a word? Say so with --text-format: ids for "
            "`ID TEXT` lines, lines to match line by line, or plain for one transcript"
        )


def _read_text(path: Path, format: str, reading: Reading) -> list[Entry]:
    if format == "ids":
        return corpora.read_id_lines(path, reading)
    if format == "trn":
        return corpora.read_trn(path, reading)
    if format == "plain":
        return [Entry(id=path.stem, reference=corpora.read_whole(path, reading), place=str(path))]
    lines = reading.text(path).removesuffix("\n").split("\n")  # a blank line is an empty text
    return [
        Entry(id=str(number), reference=line.strip(), place=f"{path}:{number}")
        for number, line in enumerate(lines, 1)
    ]


def match(references: Transcripts, others: Transcripts) -> dict[str, str]:
    """The texts of `others` by id. Ids that the references lack are kept, to be reported."""
    texts = {entry.id: entry.reference for entry in others.entries}
    ids = [entry.id for entry in references.entries]
    formats = {references.format, others.format}
    if len(ids) == len(texts) == 1 and formats & {"plain", "JSON"}:  # named only by its file
        return {ids[0]: others.entries[0].reference}
    if "lines" in formats and len(ids) != len(texts):
        raise AsrError(
            f"{others.name} has {len(texts):,} lines, and {references.name} has {len(ids):,}"
        )
    if texts and texts.keys().isdisjoint(ids):
        raise AsrError(
            f"no id is in both {references.name} (read as {references.format}, such as {ids[0]!r}) "
            f"and {others.name} (read as {others.format}, such as {next(iter(texts))!r})"
        )
    return texts
