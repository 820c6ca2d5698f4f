"""Readers of the layouts that keep a transcript on each line: Kaldi, LibriSpeech, Sphinx."""

import re
from dataclasses import replace
from pathlib import Path

from asr.datasets.conversations import channel_letters
from asr.datasets.entries import Entry
from asr.datasets.reading import Reading

TRN_LINE = re.compile(r"(.*)\(([^()\s]+)(?: -?\d+)?\)")  # Sphinx adds a score to the id
_SENTENCE_MARK = re.compile("</?s>")
# Commands that only decode one file. We read that file ourselves; no command is ever run.
_FILE = r"""(?P<file>"[^"]+"|'[^']+'|[^\s|;&<>`$"']+)"""
_DECODERS = [
    re.compile(rf"(?:\S*/)?flac(?:\s+(?:-[cds]+|--(?:stdout|decode|silent)))+\s+{_FILE}\s*\|"),
    re.compile(
        rf"(?:\S*/)?sph2pipe(?:\s+(?:-f\s+(?:wav|rif)|-p|-c\s+(?P<channel>[12])))*\s+{_FILE}\s*\|"
    ),
]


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


def read_lines(path: Path, reading: Reading) -> list[Entry]:
    """A text on each line, named by the line's number. A blank line is an empty text."""
    lines = reading.text(path).removesuffix("\n").split("\n")
    return [
        Entry(id=str(number), reference=line.strip(), place=f"{path}:{number}")
        for number, line in enumerate(lines, 1)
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
        if line.startswith(";;"):
            continue
        if not (match := TRN_LINE.fullmatch(line)):
            reading.report(place, "the line doesn't end in (ID)")
            continue
        key, audio = match[2], files.get(match[2], ("", None))[1]
        if files and audio is None:
            reading.report(place, f"{key!r} is not in {listing.name}")
            continue
        entry = Entry(
            id=key,
            reference=reading.sclite_text(_SENTENCE_MARK.sub("", match[1]).strip()),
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

    texts, speakers, segments = _keyed_lines(path, reading), table("utt2spk"), table("segments")
    recordings = table("wav.scp") if reading.needs_audio else {}
    if reading.needs_audio:
        for key, (place, _) in (segments or recordings).items():
            if key not in texts:
                reading.report(place, f"{key!r} has no line in {path.name}")
    entries = []
    for key, (place, text) in texts.items():
        speaker = speakers.get(key, ("", ""))[1] or None
        entry: Entry | None = Entry(
            id=key, reference=text, speaker=speaker, place=place, folder=folder
        )
        if entry and (key in segments or (segments and reading.needs_audio)):
            entry = _with_segment(entry, *segments.get(key, (place, "")), reading)
        if entry and reading.needs_audio:
            entry = _with_recording(entry, recordings, reading)
        if entry:
            entries.append(entry)
    return entries


def _with_segment(entry: Entry, place: str, line: str, reading: Reading) -> Entry | None:
    if len(cells := line.split()) not in (3, 4):
        reading.report(place, f"{entry.id!r} needs `ID RECORDING START END [CHANNEL]` in segments")
        return None
    start, end = (reading.seconds(place, cell) for cell in cells[1:3])
    label = "".join(cells[3:])
    return replace(
        entry,
        place=place,
        recording=cells[0],
        start=start or 0.0,
        end=None if end == -1 else end,
        channel=channel_letters([label], first=0)[label],
    )


def _with_recording(
    entry: Entry, recordings: dict[str, tuple[str, str]], reading: Reading
) -> Entry | None:
    if (name := entry.recording or entry.id) not in recordings:
        reading.report(entry.place, f"{name!r} is not in wav.scp")
        return None
    place, listed = recordings[name]
    audio, channel = decoded_file(listed)
    place = f"{place} and {entry.place}" if entry.recording else place
    return replace(entry, place=place, audio=audio, channel=channel or entry.channel)


def decoded_file(listed: str) -> tuple[str, str | None]:
    """The file and the channel that an entry of wav.scp stands for."""
    for decoder in _DECODERS:
        if match := decoder.fullmatch(listed):
            channel = match.groupdict().get("channel")
            return match["file"].strip("\"'"), channel_letters([channel])[channel]
    return listed, None
