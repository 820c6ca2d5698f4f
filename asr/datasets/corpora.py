"""Readers of the layouts that keep a transcript a line or a file: Kaldi, LibriSpeech, Sphinx."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from asr.audio.extensions import AUDIO_EXTENSIONS
from asr.datasets.entries import Entry, Reading

TRN_LINE = re.compile(r"(.*?)\s*\(([^()\s]+)(?: -?\d+)?\)")  # Sphinx adds a score to the id
_SENTENCE_MARK = re.compile("</?s>")
# Commands that only decode one file. We read that file ourselves; no command is ever run.
_FILE = r"""(?P<file>"[^"]+"|'[^']+'|[^\s|;&<>`$"']+)"""
_DECODERS = [
    re.compile(rf"(?:\S*/)?flac(?:\s+(?:-[cds]+|--(?:stdout|decode|silent)))+\s+{_FILE}\s*\|"),
    re.compile(
        rf"(?:\S*/)?sph2pipe(?:\s+(?:-f\s+(?:wav|rif)|-p|-c\s+(?P<channel>[12])))*\s+{_FILE}\s*\|"
    ),
]
_NOT_TRANSCRIPTS = re.compile("readme|licen[sc]e|credits|copying", re.IGNORECASE)


def walk(folder: Path) -> Iterator[tuple[Path, list[str], list[str]]]:
    """Like `os.walk`, in order, without hidden files, and through each linked folder once."""
    visited = set()
    for parent, folders, files in os.walk(folder, followlinks=True):
        visited.add(Path(parent).resolve())
        folders[:] = sorted(
            name
            for name in folders
            if not name.startswith((".", "__MACOSX"))
            and Path(parent, name).resolve() not in visited
        )
        yield Path(parent), folders, sorted(name for name in files if not name.startswith("."))


def _keyed_lines(path: Path, reading: Reading) -> dict[str, tuple[str, str]]:
    """`ID REST` lines, as id -> (place, rest)."""
    rows: dict[str, tuple[str, str]] = {}
    for place, line in reading.lines(path):
        key, *rest = line.split(maxsplit=1)
        if key in rows:
            reading.report(place, f"duplicate id {key!r}, first at {rows[key][0]}")
        else:
            rows[key] = place, "".join(rest)
    return rows


def read_id_lines(path: Path, reading: Reading) -> list[Entry]:
    return [
        Entry(id=key, reference=text, place=place)
        for key, (place, text) in _keyed_lines(path, reading).items()
    ]


def read_librispeech(path: Path, reading: Reading) -> list[Entry]:
    folder = path.parent
    return [
        Entry(
            id=key, reference=text, speaker=key.split("-")[0], place=place, audio=key, folder=folder
        )
        for key, (place, text) in _keyed_lines(path, reading).items()
    ]


def read_trn(path: Path, reading: Reading) -> list[Entry]:
    """`TEXT (ID)` lines: sclite's trn, or a Sphinx transcription with its .fileids beside it."""
    listing = path.with_suffix(".fileids")
    files = {}
    if listing.is_file():
        files = {re.split(r"[/\\]", line)[-1]: (at, line) for at, line in reading.lines(listing)}
    folder = path.absolute().parent.parent / "wav"
    entries = []
    for place, line in reading.lines(path):
        if not (match := TRN_LINE.fullmatch(line)):
            reading.report(place, "the line doesn't end in (ID)")
            continue
        key, audio = match[2], files.get(match[2], ("", None))[1]
        if files and audio is None:
            reading.report(place, f"{key!r} is not in {listing.name}")
            continue
        entry = Entry(
            id=key,
            reference=_SENTENCE_MARK.sub("", match[1]).strip(),
            speaker=(Path(audio).parent.name or None) if audio else None,
            place=place,
            audio=audio,
            folder=folder,
        )
        entries.append(entry)
    for key in sorted(files.keys() - {entry.id for entry in entries}):
        reading.report(files[key][0], f"{key!r} is not in {path.name}")
    return entries


def read_kaldi(path: Path, reading: Reading) -> list[Entry]:
    """`path` is the folder's `text`."""
    folder = path.parent

    def table(name: str) -> dict[str, tuple[str, str]]:
        return _keyed_lines(folder / name, reading) if (folder / name).is_file() else {}

    texts, speakers = _keyed_lines(path, reading), table("utt2spk")
    recordings = table("wav.scp") if reading.needs_audio else {}
    segments = table("segments") if reading.needs_audio else {}
    for key, (place, _) in (segments or recordings).items():
        if key not in texts:
            reading.report(place, f"{key!r} has no line in {path.name}")
    entries = []
    for key, (place, text) in texts.items():
        start = end = audio = channel = None
        if reading.needs_audio:
            recording = key
            if segments:
                place, line = segments.get(key, (place, ""))
                if len(cells := line.split()) != 3:
                    reading.report(place, f"{key!r} needs `ID RECORDING START END` in segments")
                    continue
                recording = cells[0]
                start, end = (reading.seconds(place, cell) for cell in cells[1:])
            if recording not in recordings:
                reading.report(place, f"{recording!r} is not in wav.scp")
                continue
            listed_at, listed = recordings[recording]
            audio, channel = _decoded_file(listed)
            place = f"{listed_at} and {place}" if segments else listed_at
        entry = Entry(
            id=key,
            reference=text,
            speaker=speakers.get(key, ("", ""))[1] or None,
            place=place,
            audio=audio,
            folder=folder,
            start=start or 0.0,
            end=None if end == -1 else end,
            channel=channel,
        )
        entries.append(entry)
    return entries


def _decoded_file(listed: str) -> tuple[str, int | None]:
    """The file and the channel that an entry of wav.scp stands for."""
    for decoder in _DECODERS:
        if match := decoder.fullmatch(listed):
            channel = match.groupdict().get("channel")
            return match["file"].strip("\"'"), int(channel) - 1 if channel else None
    return listed, None


def read_pairs(folder: Path, reading: Reading) -> list[Entry]:
    """NAME.txt files at any depth, each beside its recording if audio is needed."""
    entries = []
    for parent, _, names in walk(folder):
        paths = [parent / name for name in names]
        texts = {path.stem: path for path in paths if path.suffix.lower() == ".txt"}
        recordings = [path for path in paths if path.suffix.lower() in AUDIO_EXTENSIONS]
        stems = {path.stem for path in recordings}
        alone = [
            path
            for stem, path in texts.items()
            if stem not in stems and not _NOT_TRANSCRIPTS.fullmatch(stem)
        ]
        if not reading.needs_audio:
            recordings = sorted([*alone, *(texts[stem] for stem in stems & texts.keys())])
        else:
            for path in alone:
                reading.report(str(path), "no recording of the same name")
        for path in recordings:
            if path.stem not in texts:
                reading.report(str(path), f"no reference {path.stem}.txt beside it")
                continue
            entry = Entry(
                id=path.relative_to(folder).with_suffix("").as_posix(),
                reference=read_whole(texts[path.stem], reading),
                place=str(path),
                audio=path.name,
                folder=parent,
            )
            entries.append(entry)
    return entries


def read_whole(path: Path, reading: Reading) -> str:
    """A file that is one transcript."""
    return " ".join(reading.text(path).split())
