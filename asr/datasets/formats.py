"""Recognizes a test set's format from what is at its path."""

import re
from collections.abc import Callable
from pathlib import Path

from asr.datasets import corpora, tables
from asr.datasets.entries import Entry, Reading
from asr.errors import AsrError, UsageError

_READERS: dict[str, Callable[[Path, Reading], list[Entry]]] = {
    "Common Voice": tables.read_table,
    "CSV": tables.read_table,
    "JSON": tables.read_json,
    "Kaldi": corpora.read_kaldi,
    "LibriSpeech": corpora.read_librispeech,
    "NeMo": tables.read_json,
    "pairs": corpora.read_pairs,
    "Sphinx": corpora.read_trn,
    "TSV": tables.read_table,
}
_TEST, _TRAINING = (re.compile(rf"(?<![a-z]){word}") for word in ("test", "(train|dev(?![a-z]))"))

Manifest = tuple[str, Path]  # its format, and the file that holds its text


def read_manifests(manifests: list[Manifest], reading: Reading) -> list[Entry]:
    return [entry for format, path in manifests for entry in _READERS[format](path, reading)]


def find_manifests(path: Path, reading: Reading) -> list[Manifest]:
    """The manifests at or below a path, all of one format. Empty for a file of no known format."""
    if not path.exists():
        raise UsageError(f"{path}: no such file or folder")
    if not path.is_dir():
        manifest = _recognize(path)
        return [manifest] if manifest else []
    found: list[Manifest] = []
    for parent, folders, names in corpora.walk(path):
        if here := _manifests_in(parent, names, reading):
            found += here
            folders.clear()
    # A whole corpus is scored on its test part.
    parts = {each: str(each[1].relative_to(path)).lower() for each in found}
    if any(map(_TEST.search, parts.values())):
        found = [
            each for each, name in parts.items() if _TEST.search(name) or not _TRAINING.search(name)
        ]
        reading.left_out = len(parts) - len(found)
    if len(formats := dict(found)) > 1:
        examples = ", ".join(f"{manifest} ({format})" for format, manifest in formats.items())
        raise UsageError(f"{path} holds sets of several formats; name one: {examples}")
    return found or [("pairs", path)]


def _manifests_in(folder: Path, names: list[str], reading: Reading) -> list[Manifest]:
    if "text" in names and ("wav.scp" in names or not reading.needs_audio):
        return [("Kaldi", folder / "text")]
    if "wav.scp" in names:
        raise AsrError(f"{folder}: wav.scp has no `text` file of references beside it")
    found = [
        manifest
        for name in names
        if name.lower().endswith((".trans.txt", ".transcription"))
        or _names_audio(folder / name, reading)
        if (manifest := _recognize(folder / name))
    ]
    if len(found) < 2 or all(format == "LibriSpeech" for format, _ in found):
        return found
    for preferred in (re.compile("^test$"), _TEST, re.compile("^(validated|metadata)$")):
        chosen = [manifest for manifest in found if preferred.search(manifest[1].stem.lower())]
        if len(chosen) == 1:
            return chosen
    listing = ", ".join(path.name for _, path in found)
    raise UsageError(f"{folder} holds several manifests; name one: {listing}")


def _opening(path: Path) -> str:
    """The first ASCII characters of a file in any encoding, in lower case."""
    try:
        with path.open("rb") as file:
            return file.read(8192).replace(b"\0", b"").decode("ascii", "ignore").lower()
    except OSError as error:
        raise AsrError(f"{path}: {error.strerror}") from error


def _names_audio(path: Path, reading: Reading) -> bool:
    """Tells a manifest from the other tables in a folder, such as results and subtitles."""
    if path.suffix.lower() not in (".csv", ".tsv", ".json", ".jsonl"):
        return False
    opening = _opening(path)
    if path.suffix.lower().startswith(".json"):
        keys = set(re.findall(r'"([^"]+)"\s*:', opening))
        wanted = {*tables.AUDIO_COLUMNS, (reading.columns.audio_column or "").lower()}
        return bool(keys & wanted) and keys.isdisjoint({"normalizer", "segments", "settings"})
    header = tables.find_header(opening.splitlines(), reading)
    return header is not None and (
        bool(reading.columns.audio_column) or not set(header[2]).isdisjoint(tables.AUDIO_COLUMNS)
    )


def _recognize(path: Path) -> Manifest | None:
    name, suffix = path.name.lower(), path.suffix.lower()
    if name.endswith(".trans.txt"):
        return "LibriSpeech", path
    if name in ("text", "wav.scp", "segments", "utt2spk"):
        return "Kaldi", path.with_name("text")
    if suffix in (".transcription", ".fileids"):
        return "Sphinx", path.with_suffix(".transcription")
    if suffix in (".xlsx", ".xls", ".ods", ".parquet"):
        raise UsageError(f"{path}: save it as CSV in UTF-8")
    if suffix in (".json", ".jsonl", ".ndjson"):
        return "NeMo" if '"audio_filepath"' in _opening(path) else "JSON", path
    if suffix in (".csv", ".tsv"):
        return "Common Voice" if "client_id" in _opening(path) else suffix[1:].upper(), path
    return None
