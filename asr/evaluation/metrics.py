"""Error counts of one utterance, their totals, and the metrics of translation."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from operator import attrgetter
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from rapidfuzz.distance import Levenshtein

from asr.datasets.entries import Reference
from asr.evaluation.uncertainty import Grouping, group_rows
from asr.text.alignment import Span, align_words
from asr.text.characters import count_unspaced, unspace_characters
from asr.text.edit_table import RIGHT, Step
from asr.text.edits import edit_steps
from asr.text.markup import Lattice, read_reference
from asr.text.normalizers import get_normalizer
from asr.text.words import Normalizer

if TYPE_CHECKING:
    from sacrebleu.metrics.base import Metric

    from asr.evaluation.speakers import SpeakerCounts

# For its statistics, a long text is also counted in blocks of at least this many words. Neighbours
# err alike, so a longer text gets longer blocks, not more of them.
BLOCK, MOST_BLOCKS = 100, 12
# Comparing characters takes time in the square of the length. A text of more than `_WHOLE` words
# is compared in stretches of about `_STRETCH` words, which end among right words.
_WHOLE, _STRETCH = 5000, 500


@dataclass(frozen=True, slots=True)
class Counts:
    substitutions: int = 0
    deletions: int = 0
    insertions: int = 0
    reference_words: int = 0
    character_errors: int = 0
    reference_characters: int = 0

    @property
    def errors(self) -> int:
        return self.substitutions + self.deletions + self.insertions

    @property
    def wer(self) -> float | None:
        """None where there are no reference words, and so only insertions to count."""
        return rate(self.errors, self.reference_words)

    @property
    def cer(self) -> float | None:
        return rate(self.character_errors, self.reference_characters)

    def fraction(self, metric: str) -> tuple[int, int]:
        """The numerator and the denominator of `wer` or `cer`."""
        if metric == "cer":
            return self.character_errors, self.reference_characters
        return self.errors, self.reference_words

    def to_json(self) -> dict[str, Any]:
        return dict(zip(_FIGURES, _figures(self), strict=True))


_COUNTS = tuple(Counts.__annotations__)
_FIGURES = ("wer", "cer", *_COUNTS)
_figures = attrgetter(*_FIGURES)


def rate(errors: int, length: int) -> float | None:
    return errors / length if length else None


def total(counts: Iterable[Counts]) -> Counts:
    counts = list(counts)
    return Counts(*(sum([getattr(each, name) for each in counts]) for name in _COUNTS))


@dataclass(frozen=True, slots=True)
class UtteranceScore:
    id: str
    reference: str
    hypothesis: str
    speaker: str | None
    language: str | None  # whose rules normalized it: pass this to `get_normalizer`
    normalizer: str
    normalized_reference: str
    normalized_hypothesis: str
    counts: Counts
    mistakes: tuple[tuple[str, str], ...]  # each run of errors, in normalized words
    further_references: tuple[str, ...] = ()
    oracle: Counts | None = None  # of the best of the N best, where there are several
    failure: str | None = None  # why there is no hypothesis
    blocks: tuple[Counts, ...] = ()  # of a long text, for its statistics; alike for all systems
    speaker_counts: SpeakerCounts | None = None  # where both sides name speakers

    def align(self) -> list[Span]:
        normalizer = get_normalizer(self.normalizer, self.language)
        return align_words(self.reference, self.hypothesis, normalizer)

    def to_json(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "reference": self.reference,
            "hypothesis": self.hypothesis,
            "speaker": self.speaker,
            "language": self.language,
            "normalized_reference": self.normalized_reference,
            "normalized_hypothesis": self.normalized_hypothesis,
            **self.counts.to_json(),
            **(self.speaker_counts.to_json() if self.speaker_counts else {}),
            **{f"reference_{n}": text for n, text in enumerate(self.further_references, 2)},
            "oracle_errors": self.oracle.errors if self.oracle else None,
            "failure": self.failure,
        }


@dataclass(frozen=True, slots=True)
class Output:
    """What a system wrote for one utterance."""

    text: str = ""
    alternatives: Sequence[str] = ()  # the rest of its N best
    failure: str | None = None


def score_utterance(
    reference: Reference,
    output: Output,
    normalizer: str,
    language: str | None,
    sclite_weights: bool = False,
) -> UtteranceScore:
    normalize = get_normalizer(normalizer, language)
    lattice = read_reference(reference.reference, normalize)
    lattice.sclite_weights |= sclite_weights
    scored = _score(lattice, output.text, normalize)
    oracle = None
    if output.alternatives:
        others = (_score(lattice, text, normalize).counts for text in output.alternatives)
        oracle = min(scored.counts, *others, key=lambda each: (each.errors, each.character_errors))
    return UtteranceScore(
        id=reference.id,
        reference=reference.reference,
        hypothesis=output.text,
        speaker=reference.speaker,
        language=language,
        normalizer=normalizer,
        normalized_reference=scored.reference,
        normalized_hypothesis=scored.hypothesis,
        counts=scored.counts,
        mistakes=scored.mistakes,
        further_references=reference.further_references,
        oracle=oracle,
        failure=output.failure,
        blocks=scored.blocks,
    )


class _Scored(NamedTuple):
    """Where the texts match by a reading or an optional word, both have the reference's words."""

    reference: str
    hypothesis: str
    counts: Counts
    mistakes: tuple[tuple[str, str], ...] = ()
    blocks: tuple[Counts, ...] = ()


def _score(reference: Lattice, hypothesis: str, normalizer: Normalizer) -> _Scored:
    words, written = reference.words, normalizer.words(hypothesis)
    if len(words) < 2 * BLOCK and words == written:
        text = " ".join(words)
        return _Scored(text, text, Counts(0, 0, 0, len(words), 0, len(unspace_characters(text))))
    steps = edit_steps(reference, written, normalizer)
    if len(words) < 2 * BLOCK:
        return _count(steps, words, written)
    blocks = [_count(run, words, written).counts for run in _blocks(steps, len(words))]
    return _count(steps, words, written)._replace(blocks=tuple(blocks))


def _count(steps: list[Step], words: list[str], written: list[str]) -> _Scored:
    expected: list[str] = []
    found: list[str] = []
    edits = {"replace": 0, "delete": 0, "insert": 0}
    runs: list[tuple[list[str], list[str]]] = []
    cuts = [(0, 0)]  # in `expected` and `found`
    adjacent = False
    for kind, row, last_row, column, last_column in steps:
        said = words[row:last_row]
        expected += said
        if kind in RIGHT:
            found += said
        else:
            added = written[column:last_column]
            found += added
            edits[kind] += len(said) or len(added)
            if not adjacent:
                runs.append(([], []))
            runs[-1][0].extend(said)
            runs[-1][1].extend(added)
        adjacent = kind not in RIGHT or (adjacent and column == last_column)
        if len(words) > _WHOLE:
            since = max(len(expected) - cuts[-1][0], len(found) - cuts[-1][1])
            if since > _WHOLE or (since > _STRETCH and not adjacent and len(said) >= 4):
                inside = 0 if adjacent else len(said) // 2
                cuts.append((len(expected) - inside, len(found) - inside))
    cuts.append((len(expected), len(found)))
    wrong = 0
    for start, end in pairwise(cuts):
        one = unspace_characters(" ".join(expected[start[0] : end[0]]))
        other = unspace_characters(" ".join(found[start[1] : end[1]]))
        wrong += Levenshtein.distance(one, other, score_hint=32)
    text = " ".join(expected)
    substitutions, deletions, insertions = edits.values()
    length = len(unspace_characters(text))
    counts = Counts(substitutions, deletions, insertions, len(expected), wrong, length)
    mistakes = tuple([(" ".join(lost), " ".join(added)) for lost, added in runs])
    return _Scored(text, " ".join(found), counts, mistakes)


def _blocks(steps: list[Step], length: int) -> list[list[Step]]:
    """The steps, cut where equal shares of the reference's words end."""
    count = min(length // BLOCK, MOST_BLOCKS)
    ends = [length * (n + 1) // count for n in range(count)]
    blocks: list[list[Step]] = [[] for _ in ends]
    for kind, row, last_row, column, last_column in steps:
        block = min(bisect_right(ends, row), count - 1)
        while ends[block] < last_row:
            end = ends[block]
            middle = min(column + end - row, last_column)
            blocks[block].append((kind, row, end, column, middle))
            block, row, column = block + 1, end, middle
        blocks[block].append((kind, row, last_row, column, last_column))
    return blocks


def count_rows(utterances: Sequence[UtteranceScore], metric: str) -> np.ndarray:
    """[rows, 2]: the errors and the length of each utterance, or of each block of a long one."""
    return np.array([row.fraction(metric) for u in utterances for row in u.blocks or (u.counts,)])


def group_utterances(utterances: Sequence[UtteranceScore]) -> Grouping:
    rows = [len(each.blocks) or 1 for each in utterances]
    return group_rows([each.speaker for each in utterances], rows)


def is_unspaced(utterances: Sequence[UtteranceScore]) -> bool:
    """Whether most of the references' words are characters of a script without spaces."""
    characters = sum(count_unspaced(each.normalized_reference) for each in utterances)
    return 2 * characters > sum(each.counts.reference_words for each in utterances)


@dataclass(frozen=True)
class Translation:
    """From 0 to 100, as sacrebleu gives them, on the text as it was written."""

    bleu: float
    chrf: float
    bleu_signature: str
    chrf_signature: str


def translation_metrics(
    utterances: Sequence[UtteranceScore],
) -> tuple[dict[str, Metric], list[list[Any]]]:
    """sacrebleu's metrics, and its streams of references: None where an utterance has fewer."""
    from sacrebleu.metrics import BLEU, CHRF

    rows = [(each.reference, *each.further_references) for each in utterances]
    streams = [
        [row[index] if index < len(row) else None for row in rows]
        for index in range(max(map(len, rows)))
    ]
    bleu = BLEU(tokenize="char" if is_unspaced(utterances) else "13a", force=True)
    return {"bleu": bleu, "chrf": CHRF()}, streams


def score_translation(utterances: Sequence[UtteranceScore]) -> Translation:
    metrics, references = translation_metrics(utterances)
    hypotheses = [each.hypothesis for each in utterances]
    bleu, chrf = (metric.corpus_score(hypotheses, references).score for metric in metrics.values())
    return Translation(bleu, chrf, *(str(metric.get_signature()) for metric in metrics.values()))
