"""The training data: which utterances are read, and who is held out."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from asr.audio import spoken_length
from asr.datasets import splits
from asr.datasets.conversations import phrases
from asr.datasets.entries import Columns
from asr.datasets.reading import Reading
from asr.datasets.test_sets import TestSet, Utterance, read_with_audio
from asr.errors import AsrError
from asr.files import exists
from asr.training.config import Data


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
        if not exists(path):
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
        raise AsrError(
            "every utterance is held out, so there is nothing to train on; "
            "it takes at least two recordings"
        )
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
