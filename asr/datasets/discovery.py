"""Finds the manifests and the transcripts in a folder. It reads none of them."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from asr.audio.folders import is_recording, walk
from asr.datasets.entries import recording_name
from asr.datasets.formats import KALDI_FILES, SUFFIXES, detect_format, names_audio
from asr.datasets.reading import Reading, opening, suffix_of
from asr.datasets.splits import Where
from asr.errors import AsrError

# Files that are the transcript of the recording of the same name, the likeliest first.
PAIR_SUFFIXES = (".txt", ".textgrid", ".srt", ".vtt", ".ctm", ".json")
SHARDED = ("LibriSpeech", "Parquet", "STM", "SegLST")  # many files make one set
_MANIFEST_ENDINGS = (".trans.txt", ".transcription", ".stm", ".seglst", ".parquet")
_NOT_TRANSCRIPTS = re.compile("readme|licen[sc]e|credits|copying", re.IGNORECASE)
_LANGUAGE_ENDING = re.compile(r"\.[a-z]{2}(?:-[A-Za-z]{2,4})?$")  # as in talk.en.srt


@dataclass(frozen=True)
class Manifest:
    format: str
    path: Path  # the file that holds its text
    folder: Where

    @property
    def name(self) -> str:
        """Without its ending."""
        return self.path.name[: self.path.name.lower().rindex(suffix_of(self.path))]

    @property
    def where(self) -> Where:
        """Files that make one set together don't count as versions side by side."""
        return (*self.folder, self.name, *[""] * (self.format in SHARDED))


@dataclass
class Pair:
    """The files of one name in one folder."""

    id: str
    where: Where
    transcripts: list[Path] = field(default_factory=list)
    recordings: list[Path] = field(default_factory=list)


def find_sets(folder: Path, reading: Reading) -> tuple[list[Manifest], list[Pair]]:
    manifests: list[Manifest] = []
    pairs: list[Pair] = []

    def on_skip(path: Path) -> None:
        if not path.name.startswith("."):
            reading.report(str(path), "this folder can't be listed")

    for parent, folders, names in walk(folder, on_skip):
        parts = parent.relative_to(folder).parts
        here = _manifests(parent, names, parts, reading)
        if here and here[0].format == "Kaldi":  # splitN has copies of the rows, for N jobs
            folders[:] = [name for name in folders if not re.fullmatch(r"split\d+(utt)?", name)]
        manifests += here
        taken = {manifest.path.name for manifest in here}
        pairs += _pairs(parent, [name for name in names if name not in taken], parts)
    return manifests, pairs


def belongs_to_a_set(path: Path) -> bool:
    """Whether a file is a recording, a transcript or a manifest, and so must not be replaced."""
    suffix = suffix_of(path)
    if is_recording(path) or suffix in SUFFIXES or path.name in KALDI_FILES:
        return True
    text = opening(path)
    if "<title>review:" in text:
        return True
    if re.match(r'\{\s*"wer":|<!doctype html', text):  # an earlier result
        return False
    if '"normalizer"' not in text and re.search('"(segments|transcription|file)":', text):
        return True
    return suffix in (".txt", ".csv", ".tsv", ".rttm") or names_audio(path, Reading())


def _manifests(folder: Path, names: list[str], parts: Where, reading: Reading) -> list[Manifest]:
    if "text" in names and ("wav.scp" in names or not reading.needs_audio):
        return [Manifest("Kaldi", folder / "text", parts)]
    if "wav.scp" in names:
        raise AsrError(f"{folder}: wav.scp has no `text` file of references beside it")
    paths = [folder / name for name in names if not is_recording(Path(name))]
    return [
        Manifest(detect_format(path, reading), path, parts)
        for path in paths
        if path.name.lower().endswith(_MANIFEST_ENDINGS) or names_audio(path, reading)
    ]


def _pairs(folder: Path, names: list[str], parts: Where) -> list[Pair]:
    recordings, transcripts = defaultdict(list), defaultdict(list)
    paths = [folder / name for name in names]
    for path in filter(is_recording, paths):
        recordings[path.stem].append(path)
    for path in paths:
        if path.suffix.lower() not in PAIR_SUFFIXES:
            continue
        spellings = path.stem, recording_name(path.stem), _LANGUAGE_ENDING.sub("", path.stem)
        name = next((each for each in spellings if each in recordings), spellings[1])
        if name in recordings or not _NOT_TRANSCRIPTS.fullmatch(name):
            transcripts[name].append(path)
    where = (*parts, "", "")  # one level below any manifest, so as not to count as beside it
    return [
        Pair(
            "/".join([*parts, name]),
            where,
            sorted(transcripts[name], key=lambda path: PAIR_SUFFIXES.index(path.suffix.lower())),
            recordings[name],
        )
        for name in sorted({*recordings, *transcripts}, key=lambda name: f"{name}.")
    ]
