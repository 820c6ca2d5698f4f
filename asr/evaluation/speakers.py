"""How well a system told who said what: the share of misattributed words, and cpWER."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import asdict, astuple, dataclass
from itertools import groupby
from typing import Any

import numpy as np
from rapidfuzz.distance import Levenshtein

from asr.datasets.entries import Reference, Turn
from asr.evaluation.overlaps import without_ignored
from asr.text.edit_table import RIGHT
from asr.text.edits import edit_steps
from asr.text.markup import Lattice, plain_text, read_reference
from asr.text.scripts import join_texts
from asr.text.words import Normalizer


@dataclass(frozen=True, slots=True)
class SpeakerCounts:
    """Of one recording, or summed over several. Speakers are matched within each recording."""

    aligned_words: int = 0  # of the reference, that are right or substituted
    misattributed_words: int = 0  # those of them that the wrong speaker was given
    cp_errors: int = 0
    cp_reference_words: int = 0
    reference_speakers: int = 0
    hypothesis_speakers: int = 0

    @property
    def speaker_error_rate(self) -> float | None:
        return self.misattributed_words / self.aligned_words if self.aligned_words else None

    @property
    def cpwer(self) -> float | None:
        """The WER of each speaker's words against those of the speaker that they match best."""
        return self.cp_errors / self.cp_reference_words if self.cp_reference_words else None

    def to_json(self) -> dict[str, Any]:
        return {"speaker_error_rate": self.speaker_error_rate, "cpwer": self.cpwer, **asdict(self)}


def total_speaker_counts(counts: Iterable[SpeakerCounts | None]) -> SpeakerCounts | None:
    rows = [astuple(each) for each in counts if each is not None]
    return SpeakerCounts(*map(sum, zip(*rows, strict=True))) if rows else None


def score_speakers(
    reference: Reference, hypothesis: Sequence[Turn], normalizer: Normalizer
) -> SpeakerCounts | None:
    """None where the reference names no speaker. Turns without a name count as one more speaker."""
    said = reference.turns or (Turn(reference.reference, speaker=reference.speaker),)
    if not any(turn.speaker for turn in said):
        return None
    if reference.ignored and all(turn.end is not None for turn in hypothesis):
        hypothesis, _ = without_ignored(hypothesis, reference.ignored)
    expected, found = _by_speaker(said), _by_speaker(hypothesis)
    return SpeakerCounts(
        *_attribution(said, hypothesis, normalizer),
        *_permuted_errors(expected, found, normalizer),
        len(expected),
        len(found),
    )


def _by_speaker(turns: Sequence[Turn]) -> list[str]:
    """Each speaker's whole text."""
    texts = defaultdict(list)
    for turn in turns:
        if turn.text:
            texts[turn.speaker].append(turn.text)
    return list(map(join_texts, texts.values()))


def _best_pairs(gains: np.ndarray) -> list[tuple[int, int]]:
    """The rows and columns, each used at most once, whose gains have the largest sum."""
    from scipy.optimize import linear_sum_assignment  # slow to import, and seldom needed

    return list(zip(*linear_sum_assignment(gains, maximize=True), strict=True))


def _attribution(
    said: Sequence[Turn], written: Sequence[Turn], normalizer: Normalizer
) -> tuple[int, int]:
    """The aligned words, and how many of them have the wrong speaker under the best matching."""

    def labelled(turns: Sequence[Turn]) -> tuple[list[str], list[int]]:
        words: list[str] = []
        owners: list[int] = []
        numbers: dict[str | None, int] = {}
        for speaker, run in groupby(turns, lambda turn: turn.speaker):
            own = normalizer.words(plain_text(join_texts([turn.text for turn in run])))
            words += own
            owners += [numbers.setdefault(speaker, len(numbers))] * len(own)
        return words, owners

    (expected, speakers), (found, labels) = labelled(said), labelled(written)
    shared = np.zeros((max(speakers, default=0) + 1, max(labels, default=0) + 1), int)
    for _, row, last_row, column, last_column in edit_steps(Lattice(expected), found, normalizer):
        if column < last_column:  # two readings of a number may differ in length
            for index in range(row, last_row):
                shared[speakers[index], labels[min(column + index - row, last_column - 1)]] += 1
    return int(shared.sum()), int(shared.sum() - sum(shared[pair] for pair in _best_pairs(shared)))


def _permuted_errors(
    expected: Sequence[str], found: Sequence[str], normalizer: Normalizer
) -> tuple[int, int]:
    """cpWER's errors and reference words, from each speaker's text on the two sides."""
    plain = [normalizer.words(plain_text(text)) for text in expected]
    written = [normalizer.words(text) for text in found]
    # A speaker without a partner costs all their words, so a pair saves that less its own errors.
    savings = [len(a) + len(b) - Levenshtein.distance(a, b) for a in plain for b in written]
    partners = dict(_best_pairs(np.reshape(savings, (len(plain), len(written)))))
    errors = sum(len(words) for n, words in enumerate(written) if n not in partners.values())
    length = 0
    for index, text in enumerate(expected):
        words = written[partners[index]] if index in partners else []
        steps = edit_steps(read_reference(text, normalizer), words, normalizer)
        for kind, row, last_row, column, last_column in steps:
            length += last_row - row
            errors += 0 if kind in RIGHT else max(last_row - row, last_column - column)
    return errors, length
