"""The training data: who is held out, and the speech, decoded once and kept on disk."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from asr.audio import SAMPLE_RATE, spoken_length
from asr.audio.reading import AudioStream
from asr.audio.source import Source
from asr.datasets import splits
from asr.datasets.conversations import phrases
from asr.datasets.entries import Columns
from asr.datasets.reading import Reading
from asr.datasets.test_sets import TestSet, Utterance, read_with_audio
from asr.errors import AsrError, AudioError
from asr.files import atomic_path, read_text, write_text
from asr.text.markup import plain_text
from asr.training.config import Data
from asr.transcription.segmenter import find_windows

LONGEST = 30 * SAMPLE_RATE  # samples
_FULL_SCALE = 32767


@dataclass(frozen=True)
class Split:
    training: tuple[Utterance, ...]
    held_out: TestSet
    sources: tuple[str, ...] = ()  # lines that say which files were read

    def describe(self) -> str:
        sides = self.training, self.held_out.utterances
        speakers = [{each.speaker for each in side} - {None} for side in sides]
        amounts = [
            f"{len(side):,} utterances ({spoken_length(sum(each.duration or 0 for each in side))}"
            + (f", {len(names):,} speakers)" if names else ")")
            for side, names in zip(sides, speakers, strict=True)
        ]
        line = f"Training on {amounts[0]}, holding out {amounts[1]}"
        if not all(speakers) or speakers[0] & speakers[1]:
            line += ". A speaker may be on both sides, which would flatter the held-out WER"
        return line

    def fingerprint(self) -> str:
        """Changes with the utterances, but not with where they are kept."""
        sides = self.training, self.held_out.utterances
        facts = [[(each.id, each.reference, each.duration) for each in side] for side in sides]
        return _digest(facts)[:16]


def read_split(data: Data) -> Split:
    columns = Columns(
        data.audio_column, [data.text_column] if data.text_column else (), None, data.speaker_column
    )
    sources: list[str] = []

    def read(path: Path, use: str, format: str | None, split: splits.Split) -> TestSet:
        if not path.exists():
            raise AsrError(f"{path}: the config names this set, but it is not there")
        found = read_with_audio(path, Reading(columns), format, split, phrases)
        sources.extend([f"{use}: {found.describe()}", *found.describe_files(), *found.notes])
        return found

    part = splits.Split(data.split, "train", "data.split")
    sets = [read(path, "Training set", data.format, part) for path in data.train]
    utterances = [utterance for each in sets for utterance in each.utterances]
    if isinstance(data.held_out, Path):
        part = splits.Split(data.held_out_split, "dev", "data.held_out_split")
        format = data.format if data.held_out in data.train else None
        held_out = read(data.held_out, "Held-out set", format, part)
    else:
        chosen = _hold_out(utterances, data.held_out)
        held_out = replace(sets[0], utterances=chosen, total=len(chosen))
    if not any(utterance.reference.strip() for utterance in held_out.utterances):
        raise AsrError("the held-out utterances have no words, so they can't give a WER")
    # This also serves a held-out set that is a part of the training set.
    taken = {_place(utterance) for utterance in held_out.utterances}
    if not (training := tuple(each for each in utterances if _place(each) not in taken)):
        raise AsrError("every utterance is held out, so there is nothing to train on")
    return Split(training, held_out, tuple(sources))


def _hold_out(utterances: Sequence[Utterance], share: float) -> tuple[Utterance, ...]:
    """Whole speakers, if there are several. The seed has no say, so that runs can be compared."""
    by_speaker = len({utterance.speaker for utterance in utterances}) > 1
    groups = defaultdict(list)
    for utterance in utterances:
        groups[(by_speaker and utterance.speaker) or utterance.id].append(utterance)
    count = max(1, min(round(share * len(groups)), len(groups) - 1))
    return tuple(each for name in sorted(groups, key=_digest)[:count] for each in groups[name])


def _place(utterance: Utterance) -> tuple[object, ...]:
    source = utterance.source
    audio = source.audio.resolve() if isinstance(source.audio, Path) else source.audio
    return audio, source.start, source.channel


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()


def written(utterance: Utterance) -> str:
    """The reference as a model writes it: each word after one space."""
    return "".join(f" {word}" for word in plain_text(utterance.reference).split())


def model_input(source: Source) -> np.ndarray:
    """The samples that transcription would give a model, its windows joined if it has several."""
    stream = AudioStream(source)
    windows: list[np.ndarray] = []
    for window in find_windows(stream, LONGEST / SAMPLE_RATE, source.start):
        windows.append(window.audible())
        if sum(map(len, windows)) > LONGEST:
            raise AudioError("it has more than 30 s of speech; cut it into shorter utterances")
    if stream.warnings:  # the reference would have words that the audio has lost
        raise AudioError(stream.warnings[0])
    if not windows:
        raise AudioError("no speech was found in it")
    return np.concatenate(windows)


class Speech:
    """The utterances' samples in one mapped file of 16-bit integers: 115 MB an hour."""

    def __init__(
        self, utterances: Sequence[Utterance], folder: Path, progress: Callable[[int, int], None]
    ) -> None:
        audio, index = folder / "speech.pcm", folder / "speech.json"
        if not (index.exists() and audio.exists()):
            write_text(index, json.dumps(_store(utterances, audio, progress)))
        outcomes: list[int | str] = json.loads(read_text(index))
        self.problems = {at: each for at, each in enumerate(outcomes) if isinstance(each, str)}
        self.lengths = np.array([each if isinstance(each, int) else 0 for each in outcomes])
        self._stops = self.lengths.cumsum()
        self._samples = np.memmap(audio, np.int16, "r") if self.lengths.any() else np.zeros(0)

    def __getitem__(self, index: int) -> np.ndarray:
        stop = self._stops[index]
        return self._samples[stop - self.lengths[index] : stop].astype(np.float32) / _FULL_SCALE


def _store(
    utterances: Sequence[Utterance], path: Path, progress: Callable[[int, int], None]
) -> list[int | str]:
    """For each utterance, its number of samples, or why it has none."""
    outcomes: list[int | str] = []
    with atomic_path(path) as scratch, scratch.open("wb") as file:
        for utterance in utterances:
            try:
                samples = model_input(utterance.source)
            except AudioError as error:
                outcomes.append(str(error))
            else:
                file.write((samples.clip(-1, 1) * _FULL_SCALE).round().astype(np.int16).tobytes())
                outcomes.append(len(samples))
            progress(len(outcomes), len(utterances))
    return outcomes
