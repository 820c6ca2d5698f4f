"""Writing transcripts into a folder: what is done already, and which name each file gets."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, count
from pathlib import Path

from asr.audio.source import Source
from asr.errors import AsrError
from asr.files import write_text
from asr.transcripts.output_names import comparable, output_names
from asr.transcripts.output_records import OutputRecords, Record, Recording
from asr.transcripts.transcript import Transcript
from asr.transcripts.writers import render


@dataclass(frozen=True)
class Outputs:
    """The files that are still to be written for a recording."""

    recording: Recording
    usual_stem: str  # what they would be called in an empty folder
    stem: str  # the one that they get
    formats: tuple[str, ...]
    existing: tuple[str, ...]  # the names of the files that it has already

    @property
    def stems(self) -> list[str]:
        """The one that they get, and then those that they had before."""
        return [self.stem, *(name.rpartition(".")[0] for name in self.existing)]

    def stems_for(self, output_format: str) -> list[str]:
        """Its own file of this format comes first, so that no other is replaced in its stead."""
        return sorted(self.stems, key=lambda stem: f"{stem}.{output_format}" not in self.existing)


class OutputFolder:
    """Never takes one recording's file for another's, and never replaces one of the `inputs`.

    `note` gets a line for each file that is kept, or that doesn't get its usual name.
    """

    def __init__(
        self, folder: Path, overwrite: bool, inputs: Iterable[Path], note: Callable[[str], None]
    ) -> None:
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise AsrError(f"{folder}: can't be made: {error.strerror}") from error
        self._folder, self._overwrite, self._note = folder, overwrite, note
        self._inputs = {_file_id(path) for path in inputs} - {None}
        self._records = OutputRecords(folder)
        self._recorded = {_key(record) for record in self._records.existing}
        self._reserved: set[str] = set()  # the stems of this run's recordings

    def plan(self, sources: Sequence[Source], formats: Sequence[str]) -> list[Outputs]:
        """What to write for each source; no formats where all are done."""
        recordings = [Recording(source) for source in sources]
        usual = output_names([recording.path for recording in recordings])
        self._reserved.update(map(comparable, usual))
        earlier = [self._records.of(recording) for recording in recordings]
        # A copy of a recording under the same name leaves the files to the one that they name.
        owners: dict[str, int] = {}
        for index, records in enumerate(earlier):
            for record in records:
                if record.stamp == recordings[index].stamp or _stem(record) == usual[index]:
                    owners[_key(record)] = index
        plans = []
        for index, (recording, stem) in enumerate(zip(recordings, usual, strict=True)):
            own = [each for each in earlier[index] if owners.setdefault(_key(each), index) == index]
            is_others = owners.get(comparable(stem), index) != index
            plans.append(self._plan(recording, stem, own, is_others, tuple(dict.fromkeys(formats))))
        return plans

    def _plan(
        self,
        recording: Recording,
        usual: str,
        own: list[Record],
        is_others: bool,
        formats: tuple[str, ...],
    ) -> Outputs:
        """`is_others` says that the usual stem belongs to another recording of this run."""
        own_stems = [_stem(record) for record in own]
        if usual in own_stems or comparable(usual) not in self._recorded:
            stem = usual
        elif own_stems:
            stem = own_stems[0]
        elif is_others or not self._overwrite:
            stem = next(self._spare_stems(recording))
        else:
            stem = usual
        self._reserved.add(comparable(stem))
        existing = tuple(record.output for record in own)
        if self._overwrite:
            return Outputs(recording, usual, stem, formats, existing)

        done = {_format(record): record for record in own if _format(record) in formats}
        missing = tuple(each for each in formats if each not in done)
        if done:
            kept = ", ".join(str(self._folder / record.output) for record in done.values())
            # The hint is only given where following it would lose nothing but our own text.
            is_safe = all(self._records.is_unchanged(record) for record in done.values()) and all(
                _stem(done[each]) == stem if each in done else self._is_free(stem, each)
                for each in formats
            )
            hint = " (--overwrite replaces it)" * is_safe
            self._note(f"{recording.source.name}: {'skipped; ' * (not missing)}kept {kept}{hint}")
        return Outputs(recording, usual, stem, missing, existing)

    def write(
        self,
        outputs: Outputs,
        transcript: Transcript,
        render: Callable[[Transcript, str, str], str] = render,
    ) -> None:
        """`render` makes a file's text from the transcript, the format and the recording's name."""
        recording = outputs.recording
        for each in outputs.formats:
            text = render(transcript, each, recording.source.name)
            stem = next(
                stem
                for stem in chain(outputs.stems_for(each), self._spare_stems(recording))
                if self._may_write(stem, each, text, self._overwrite and stem in outputs.stems)
            )
            path = self._folder / f"{stem}.{each}"
            if not _holds(path, text):
                write_text(path, text)
            self._records.add(path, recording)
            usual = self._folder / f"{outputs.usual_stem}.{each}"
            if path != usual:
                cause = "is an input" if _file_id(usual) in self._inputs else "is taken"
                self._note(f"{recording.source.name}: wrote {path}, since {usual.name} {cause}")

    def _spare_stems(self, recording: Recording) -> Iterator[str]:
        """Names that no other recording has, here or in an earlier run: x.wav, x.wav-2, ..."""
        for number in count(1):
            stem = recording.path.name + f"-{number}" * (number > 1)
            if comparable(stem) not in self._reserved and comparable(stem) not in self._recorded:
                yield stem

    def _is_free(self, stem: str, output_format: str) -> bool:
        return not os.path.lexists(self._folder / f"{stem}.{output_format}")

    def _may_write(self, stem: str, output_format: str, text: str, may_replace: bool) -> bool:
        path = self._folder / f"{stem}.{output_format}"
        if self._is_free(stem, output_format):
            return True
        if _file_id(path) in self._inputs or not path.is_file():
            return False
        return may_replace or _holds(path, text)  # the same text: only its record was lost


def _stem(record: Record) -> str:
    return record.output.rpartition(".")[0]


def _format(record: Record) -> str:
    return record.output.rpartition(".")[2]


def _key(record: Record) -> str:
    return comparable(_stem(record))


def _file_id(path: Path) -> tuple[int, int] | None:
    """The same for every name and link of one file."""
    with suppress(OSError):
        status = path.stat()
        return status.st_dev, status.st_ino
    return None


def _holds(path: Path, text: str) -> bool:
    with suppress(OSError):
        data = text.encode(errors="replace")
        return path.stat().st_size == len(data) and path.read_bytes() == data
    return False
