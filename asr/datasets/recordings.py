"""Finds the audio of each entry, and decides which channel and stretch of it is meant."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from itertools import chain, islice
from pathlib import Path

from asr.audio.extensions import AUDIO_EXTENSIONS
from asr.audio.source import Source
from asr.datasets.conversations import channel_index, channel_letters, join
from asr.datasets.entries import Entry
from asr.datasets.reading import Reading
from asr.errors import AudioError, UsageError

_URL = re.compile(r"[a-z][a-z0-9+.-]+://", re.IGNORECASE)
_PARENTS = 4  # how far above its manifest a relative path may start, as in data/test/wav.scp
_USUAL = (".flac", ".wav", ".sph")
_AUDIO_FOLDERS = ("audio", "wav", "wavs", "sph", "flac")  # beside a transcript, or its folder
_ROUNDING = 1.0  # seconds by which a column of durations may differ from the files' lengths
_PADDING = 0.15  # seconds that an encoder may add to a clip

Audio = Path | bytes


class Recordings:
    """The audio of one set. Each file is looked for once, and its header is read once."""

    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self._find = cache(_find_audio)
        self._probe = cache(_probe)

    def find(self, entry: Entry) -> Path | None:
        """None, with a report, if it isn't there."""
        written = entry.audio or ""
        if written.endswith("|"):
            problem = "is a command, and commands are never run; name the audio file"
        elif _URL.match(written):
            problem = "is a URL, and nothing is fetched; download it and name the file"
        elif written and (path := self._path(entry)):
            return path
        else:
            problem = "is not there: missing audio"
        self._reading.report(entry.place, f"{written or entry.id!r} {problem}")
        return None

    def _path(self, entry: Entry) -> Path | None:
        is_named = bool(entry.turns or entry.ignored or entry.named_by_file)
        return self._find(entry.audio or "", entry.folder or Path(), is_named)

    def settle_channels(self, entries: Sequence[Entry]) -> list[Entry]:
        """The entries with a letter for a channel that the audio has, or else with none."""
        letters = channel_letters(entry.channel for entry in entries)
        from_zero = "0" in letters
        files = defaultdict(list)
        for entry in entries:
            if entry.channel and entry.audio and not entry.stored:
                files[entry.audio, entry.folder].append(entry)
        settled: dict[int, list[Entry]] = {}
        for own in files.values():
            count = self._probe(path)[1] if (path := self._path(own[0])) else None
            labels = sorted({entry.channel or "" for entry in own})
            if count == 1 and own[0].turns and len(labels) > 1:
                self._reading.note("Where the audio has one channel, its turns were read together")
                settled |= {id(entry): [] for entry in own} | {id(own[0]): join(own, mix=True)}
            elif problem := _channel_problem(labels, letters, count, from_zero):
                self._reading.report(own[0].place, f"{own[0].audio!r} {problem}")
        if unknown := sorted(k for k, v in letters.items() if k and channel_index(v) is None):
            self._reading.note(f"{unknown[0]!r} doesn't name a channel, so all channels are mixed")
        return [
            replace(each, channel=letters[each.channel]) if each.channel else each
            for entry in entries
            for each in settled.get(id(entry), [entry])
        ]

    def check_cut(self, entry: Entry) -> None:
        if entry.start or entry.end is not None:
            try:
                Source(Path(), entry.start, entry.end)
            except UsageError as error:
                self._reading.report(entry.place, f"{entry.audio!r} can't be cut so: {error}")

    def source(self, entry: Entry, audio: Audio) -> tuple[Source, float | None]:
        """The stretch to transcribe, and its seconds if the file's header tells them."""
        length, channels = self._probe(audio)
        start, end = entry.start, entry.end
        if length is not None and end is not None:
            if entry.end_is_length and abs(length - end) < _ROUNDING:
                end = None
            elif end - length > _PADDING > abs(end - start - length):
                # As in Hugging Face's AMI and GigaSpeech, whose times are in the whole recording.
                self._reading.note("Clips as long as their times say were read whole")
                start, end = 0.0, None
        channel = channel_index(entry.channel)
        if channels == 1 and (entry.stored or channel == 0):
            channel = None
        ends = [each for each in (end, length) if each is not None]
        seconds = max(min(ends) - start, 0.0) if ends else None
        return Source(audio, start, end, entry.language, channel, entry.id), seconds


def _channel_problem(
    labels: list[str], letters: dict[str | None, str | None], count: int | None, from_zero: bool
) -> str | None:
    """What is wrong with the labels that a file with `count` channels has in a set."""
    if count is None:
        return None
    indices = {label: channel_index(letters[label]) for label in labels}
    if beyond := [label for label, index in indices.items() if (index or 0) >= count]:
        return f"has no channel {beyond[0]}: it has only {count}"
    advice = "write A for the first and B for the second"
    if count > 1 and len(labels) > 1 and None in indices.values():
        return f"has {count} channels, and which is {labels[0]!r} isn't known; {advice}"
    if count > 1 and not from_zero and labels[0].isdigit() and str(count) not in letters:
        return f"has {count} channels, which may be counted from 0 or from 1; {advice}"
    return None


def _find_audio(written: str, folder: Path, is_named: bool) -> Path | None:
    """Paths are relative to the manifest, to a folder above it, or to the working folder.

    `is_named` is for a transcript that gives its recording's name, and no path.
    """
    spellings = list(dict.fromkeys([written, written.replace("\\", "/")]))
    if Path(written).suffix.lower() not in AUDIO_EXTENSIONS:
        others = sorted(AUDIO_EXTENSIONS.difference(_USUAL))
        spellings += [spellings[-1] + ending for ending in (*_USUAL, ".WAV", *others, ".MP3")]
    # A bare name is looked for in few places: elsewhere it would be another set's 001.wav.
    if re.search(r"[/\\]", written):
        bases = chain([folder], islice(folder.absolute().parents, _PARENTS), [Path()])
    else:
        homes = (folder, folder.absolute().parent) if is_named else ()
        bases = chain([folder], (home / name for home in homes for name in _AUDIO_FOLDERS))
    for base in bases:
        for spelling in spellings:
            try:
                if (path := base / Path(spelling).expanduser()).is_file():
                    return path
            except RuntimeError:  # an unknown ~user
                continue
    return None


def _probe(audio: Audio) -> tuple[float | None, int | None]:
    """Seconds and channels. A file that can't be read fails later, and is counted then."""
    from asr.audio.reading import probe  # `asr score` has no need of a decoder

    try:
        return probe(Source(audio))
    except AudioError:
        return None, None
