"""A test set: references whose recordings have all been found."""

import functools
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path

from asr.audio import spoken_length
from asr.audio.extensions import AUDIO_EXTENSIONS
from asr.audio.source import Source
from asr.datasets.entries import Columns, Entry, Reading, Reference
from asr.datasets.formats import find_manifests, read_manifests
from asr.errors import AsrError, AudioError, UsageError

_URL = re.compile(r"[a-z][a-z0-9+.-]+://", re.IGNORECASE)
_PARENTS = 4  # how far above its manifest a relative path may start, as in data/test/wav.scp
_USUAL = (".flac", ".wav", ".sph")


@dataclass(frozen=True, kw_only=True)
class Utterance(Reference):
    source: Source
    duration: float | None = None  # seconds; None where the file's header doesn't say


@dataclass(frozen=True)
class TestSet:
    __test__ = False  # for pytest

    path: Path
    format: str
    utterances: tuple[Utterance, ...]
    total: int  # utterances before any limit
    manifests: tuple[Path, ...] = ()
    left_out: int = 0  # training and development manifests in the same folder
    files: tuple[Path, ...] = field(default=(), repr=False)  # every text and recording

    @property
    def hours(self) -> float:
        return sum(utterance.duration or 0.0 for utterance in self.utterances) / 3600

    def describe(self) -> str:
        """One line that says what was read."""
        count = len(self.utterances)
        amount = f"{count:,}" if count == self.total else f"the first {count:,} of {self.total:,}"
        noun = "utterance" if self.total == 1 else "utterances"
        where = self.manifests[0] if len(self.manifests) == 1 else self.path
        part = " (without its train and dev parts)" if self.left_out else ""
        return f"{where}{part}: {self.format}, {amount} {noun}, {spoken_length(3600 * self.hours)}"


def read_test_set(
    path: str | Path,
    *,
    limit: int | None = None,
    task: str = "transcribe",
    audio_column: str | None = None,
    text_columns: Sequence[str] = (),
    id_column: str | None = None,
    speaker_column: str | None = None,
) -> TestSet:
    """Read a set's folder or manifest, or a folder of sets in one format.

    All of it is checked, whatever the limit: one AsrError names the file and line of each missing
    recording, bad row and duplicate id. The task `translate` prefers columns of translations.
    """
    path = Path(path)
    reading = Reading(Columns(audio_column, text_columns, id_column, speaker_column), role=task)
    manifests = find_manifests(path, reading)
    if not manifests:
        raise UsageError(
            f"{path}: not a test set; name a folder, or a manifest in .csv, .tsv or .jsonl"
        )
    entries = read_manifests(manifests, reading)
    sources = [_source(entry, reading) for entry in entries]
    reading.finish(entries)
    if not entries:
        raise AsrError(f"{path}: no utterances; it needs a manifest, or NAME.txt beside NAME.wav")
    length: Callable[..., float | None] = functools.cache(_length)
    utterances = tuple(
        Utterance(
            id=entry.id,
            reference=entry.reference,
            speaker=entry.speaker,
            language=entry.language,
            further_references=entry.further_references,
            source=source,
            duration=_duration(source, length(source.audio)),
        )
        for entry, source in zip(first(entries, limit), filter(None, sources), strict=False)
    )
    recordings = (each.audio for each in sources if each and isinstance(each.audio, Path))
    return TestSet(
        path=path,
        format=manifests[0][0],
        utterances=utterances,
        total=len(entries),
        manifests=tuple(manifest for _, manifest in manifests),
        left_out=reading.left_out,
        files=tuple(dict.fromkeys([*reading.files, *recordings])),
    )


def first(entries: list[Entry], limit: int | None) -> list[Entry]:
    if limit is not None and limit < 1:
        raise UsageError(f"the limit is 1 or more, not {limit}")
    return entries[:limit]


def _source(entry: Entry, reading: Reading) -> Source | None:
    written = entry.audio or ""
    if written.endswith("|"):
        problem = "is a command, and commands are never run; name the audio file"
    elif _URL.match(written):
        problem = "is a URL, and nothing is fetched; download it and name the file"
    elif not written or not (audio := _find_audio(written, entry.folder or Path())):
        problem = "is not there: missing audio"
    else:
        try:
            return Source(audio, entry.start, entry.end, entry.language, entry.channel, entry.id)
        except UsageError as error:
            problem = f"can't be cut so: {error}"
    reading.report(entry.place, f"{written or entry.id!r} {problem}")
    return None


def _find_audio(written: str, folder: Path) -> Path | None:
    """Paths are relative to the manifest, to a folder above it, or to the working folder."""
    spellings = list(dict.fromkeys([written, written.replace("\\", "/")]))
    if Path(written).suffix.lower() not in AUDIO_EXTENSIONS:
        others = sorted(AUDIO_EXTENSIONS.difference(_USUAL))
        spellings += [spellings[-1] + ending for ending in (*_USUAL, ".WAV", *others)]
    # A bare name is looked for in one place: elsewhere it would be another set's 001.wav.
    above = islice(folder.absolute().parents, _PARENTS)
    bases = chain([folder], above, [Path()]) if re.search(r"[/\\]", written) else [folder]
    for base in bases:
        for spelling in spellings:
            try:
                if (path := base / Path(spelling).expanduser()).is_file():
                    return path
            except (OSError, RuntimeError):  # too long for a name, or an unknown ~user
                continue
    return None


def _duration(source: Source, length: float | None) -> float | None:
    ends = [end for end in (source.end, length) if end is not None]
    return max(min(ends) - source.start, 0.0) if ends else None


def _length(path: Path) -> float | None:
    """Seconds, from the header. A file that can't be read fails later, and is counted then."""
    from asr.audio.reading import probe  # `asr score` has no need of a decoder

    try:
        return probe(Source(path))[0]
    except AudioError:
        return None
