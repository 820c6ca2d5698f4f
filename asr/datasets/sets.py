"""From a path to its entries: which format, which files and which part are read."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from asr.datasets.cleaning import clean
from asr.datasets.discovery import PAIR_SUFFIXES, SHARDED, Manifest, Pair, find_sets
from asr.datasets.entries import Entry, recording_name
from asr.datasets.formats import READERS, detect_format, main_file
from asr.datasets.reading import Reading
from asr.datasets.splits import Split, Where, kind_of, listing
from asr.errors import UsageError
from asr.files import exists

# The ending of the files that a format names in a folder of pairs.
_PAIR_FORMATS = {"plain": ".txt", "turns": ".txt", "TIMIT": ".txt"} | {
    name: f".{name.lower()}" for name in READERS if f".{name.lower()}" in PAIR_SUFFIXES
}
_MAIN_NAMES = ("validated", "metadata")  # Common Voice's and Hugging Face's


@dataclass(frozen=True)
class Found:
    format: str
    entries: list[Entry]
    manifests: tuple[Path, ...] = ()
    part: str | None = None  # what was chosen, where the set has parts


def read_set(path: Path, reading: Reading, format: str | None, split: Split) -> Found:
    """`format` is a key of READERS or `pairs`, or None to detect it."""
    if not exists(path):
        raise UsageError(f"{path}: no such file or folder")
    if path.is_dir():
        found = _read_folder(path, reading, format, split)
    elif format == "pairs":
        raise UsageError(f"{path}: pairs are read from a folder, and this is a file")
    else:
        format = format or detect_format(path, reading, one_transcript=reading.needs_audio)
        manifest = main_file(path, format)
        found = Found(format, READERS[format](manifest, reading), (manifest,))
    if found.part is None or not split.name:
        rows = [(entry.split or "",) for entry in found.entries]
        if any(row[0] for row in rows) and (chosen := _choose(set(rows), path, split, reading)):
            kept = [entry for entry, row in zip(found.entries, rows, strict=True) if row in chosen]
            found = replace(found, entries=kept, part=listing(chosen))
    if found.part is None:
        split.check_unsplit(path)
    return replace(found, entries=clean(found.entries, reading))


def _choose(places: set[Where], path: Path, split: Split, reading: Reading) -> set[Where] | None:
    if split.name == "all":
        return None
    chosen = split.choose(places, path)
    has_parts = any(kind_of(name) for place in places for name in place)
    if chosen is None and split.name and has_parts and not split.is_output:
        raise UsageError(f"{path} has no part named {split.name!r}; it has {listing(places)}")
    if chosen and (rest := places - chosen):
        reading.note(f"Left out: {listing(rest, places)}. {split.flag} names another part")
    return chosen


def _read_folder(folder: Path, reading: Reading, format: str | None, split: Split) -> Found:
    manifests, pairs = find_sets(folder, reading)
    if format:
        manifests = [each for each in manifests if each.format == format]
        if not manifests and format not in ("pairs", *_PAIR_FORMATS):
            raise UsageError(f"{folder} holds no {format} set")
        pairs = [] if manifests else pairs
    elif manifests:
        pairs = [pair for pair in pairs if _is_whole(pair, manifests[0].format, reading)]
    homes = {manifest.folder for manifest in manifests}
    inside = [pair for pair in pairs if _is_below(pair.where, homes)]
    pairs = [pair for pair in pairs if not _is_below(pair.where, homes)]

    places = {each.where for each in manifests} | {each.where for each in pairs}
    chosen = _choose(places, folder, split, reading)
    part = listing(chosen, places) if chosen else None
    if chosen:
        manifests = [each for each in manifests if each.where in chosen]
        pairs = [each for each in pairs if each.where in chosen]
    if not manifests:
        return replace(_read_pairs(pairs, reading, format), part=part)

    examples = {each.format: each.path for each in reversed(manifests)}
    if len(examples) > 1 or pairs:
        raise _several_formats(folder, examples, pairs)
    manifests = _one_in_each_folder(manifests, split, reading)
    format = manifests[0].format
    entries = [entry for each in manifests for entry in READERS[format](each.path, reading)]
    if inside:
        if chosen in (None, places) and (unlisted := _unlisted(inside, entries)):
            raise _several_formats(folder, examples, unlisted)
        reading.note("Other transcripts in the folder weren't read; --format pairs reads them")
    return Found(format, entries, tuple(each.path for each in manifests), part)


def _is_whole(pair: Pair, beside: str, reading: Reading) -> bool:
    """Whether, in a folder with manifests, these files are a test set of their own."""
    written = any(path.suffix.lower() not in (".json", ".ctm") for path in pair.transcripts)
    # Corpora come with text files about themselves, such as LibriSpeech's SPEAKERS.TXT.
    is_corpus = beside in ("LibriSpeech", "Kaldi", "Sphinx")
    return written and (bool(pair.recordings) or not (reading.needs_audio or is_corpus))


def _is_below(where: Where, folders: Collection[Where]) -> bool:
    return any(where[:depth] in folders for depth in range(len(where)))


def _unlisted(pairs: list[Pair], entries: list[Entry]) -> list[Pair]:
    names = [(entry.audio or entry.recording or entry.id).replace("\\", "/") for entry in entries]
    listed = {recording_name(PurePosixPath(name).name) for name in names}
    return [pair for pair in pairs if pair.recordings and pair.recordings[0].stem not in listed]


def _several_formats(folder: Path, examples: dict[str, Path], pairs: list[Pair]) -> UsageError:
    examples = examples | ({"pairs": pairs[0].transcripts[0]} if pairs else {})
    found = ", ".join(f"{path} ({format})" for format, path in examples.items())
    return UsageError(
        f"{folder} holds sets of several formats; name one, or choose with --format: {found}"
    )


def _one_in_each_folder(
    manifests: list[Manifest], split: Split, reading: Reading
) -> list[Manifest]:
    """Manifests side by side, or one above another, are often versions of the same rows."""
    if manifests[0].format in SHARDED or split.name == "all":
        return manifests
    homes = {each.folder for each in manifests}
    groups: dict[Where, list[Manifest]] = {}
    for each in manifests:
        top = next(each.where[:n] for n in range(len(each.where)) if each.where[:n] in homes)
        groups.setdefault(top, []).append(each)
    kept = []
    for top, group in groups.items():
        for name in (split.name or split.default, *_MAIN_NAMES):
            main = [each for each in group if each.name.lower() == name]
            if len(group) > 1 and len(main) == 1 and all(each.folder == top for each in group):
                others = ", ".join(each.path.name for each in group if each not in main)
                reading.note(f"Not read, beside {main[0].path.name}: {others}")
                group = main
        if len(group) > 1:
            names = ", ".join(str(each.path) for each in group[:10])
            raise UsageError(f"there are several manifests; name one: {names}")
        kept += group
    return kept


def _read_pairs(pairs: Sequence[Pair], reading: Reading, format: str | None) -> Found:
    suffixes = _suffixes_in_use(pairs, reading, format)
    entries, formats = [], set()
    for pair in pairs:
        paths = [path for path in pair.transcripts if path.suffix.lower() in suffixes]
        if reading.needs_audio and paths and not pair.recordings:
            reading.report(str(paths[0]), "no recording of the same name")
        elif reading.needs_audio and not paths:
            for path in pair.recordings:
                reading.report(str(path), f"no reference {path.stem}{suffixes[0]} beside it")
        elif paths:
            path = _one_transcript(paths, reading)
            own = format if format in READERS else None
            own = own or detect_format(path, reading, one_transcript=True)
            formats.add(own)
            entries += _named_after(pair, READERS[own](path, reading), reading)
    if "turns" in formats and not format:
        flag = "--hypothesis-format" if reading.role == "hypothesis" else "--format"
        reading.note(f"Labels that open lines weren't read as words; {flag} plain reads them so")
    is_text = formats <= {"plain", "turns", "TIMIT"}
    return Found("pairs" if is_text or len(formats) > 1 else formats.pop(), entries)


def _suffixes_in_use(pairs: Sequence[Pair], reading: Reading, format: str | None) -> list[str]:
    if format in _PAIR_FORMATS:
        return [_PAIR_FORMATS[format]]
    pairs = [pair for pair in pairs if pair.recordings or not reading.needs_audio]
    used = {path.suffix.lower() for pair in pairs for path in pair.transcripts}
    if len(used) > 1:
        used.discard(".json")  # it holds much else, such as results and notes about the files
    return [suffix for suffix in PAIR_SUFFIXES if suffix in used] or [".txt"]


def _one_transcript(paths: list[Path], reading: Reading) -> Path:
    """`asr transcribe` writes several formats at once, so a .txt is read before the others."""
    first, *others = paths
    if others:
        suffix = first.suffix.lower()
        is_output = reading.role == "hypothesis"
        both = f"{first} and {others[0].name} are of the same recording"
        if others[0].suffix.lower() == suffix:
            raise UsageError(f"{both}; name one, or move the other out of the folder")
        if not (suffix == ".txt" or is_output):
            raise UsageError(f"{both}; name one, or choose with --format")
        other = others[0].suffix[1:].lower()
        flag = "--hypothesis-format" if is_output else "--format"
        reading.note(f"The {suffix} files were read; {flag} {other} reads those beside them")
    return first


def _named_after(pair: Pair, entries: list[Entry], reading: Reading) -> list[Entry]:
    """A file of one recording takes the pair's name and its audio."""
    names = {entry.recording or entry.id for entry in entries}
    if len(names) != 1:
        return entries
    name = names.pop()
    if reading.needs_audio and len(pair.recordings) > 1:
        first, second = pair.recordings[:2]
        reading.report(str(second), f"duplicate id {pair.id!r}, first at {first}")
    return [
        replace(
            entry,
            id=pair.id + entry.id.removeprefix(name) if entry.id.startswith(name) else entry.id,
            recording=entry.recording and pair.id,
            audio=pair.recordings[0].name if pair.recordings else entry.audio,
        )
        for entry in entries
    ]
