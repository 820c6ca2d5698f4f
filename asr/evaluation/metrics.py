"""Error counts of one utterance, their totals, and the metrics of translation."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import TYPE_CHECKING, Any

from rapidfuzz.distance import Levenshtein, Postfix, Prefix

from asr.datasets.entries import Reference
from asr.evaluation.alignment import Span, align_words, edit_chunks
from asr.text.characters import count_unspaced, unspace_characters
from asr.text.normalizers import get_normalizer

if TYPE_CHECKING:
    from sacrebleu.metrics.base import Metric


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
    reference: Reference, output: Output, normalizer: str, language: str | None
) -> UtteranceScore:
    normalize = get_normalizer(normalizer, language)
    expected = normalize(reference.reference).split()
    found = normalize(output.text).split()
    counts, mistakes = _count(expected, found)
    oracle = None
    if output.alternatives:
        others = (_count(expected, normalize(text).split())[0] for text in output.alternatives)
        oracle = min(counts, *others, key=lambda each: (each.errors, each.character_errors))
    return UtteranceScore(
        id=reference.id,
        reference=reference.reference,
        hypothesis=output.text,
        speaker=reference.speaker,
        language=language,
        normalizer=normalizer,
        normalized_reference=" ".join(expected),
        normalized_hypothesis=" ".join(found),
        counts=counts,
        mistakes=mistakes,
        further_references=reference.further_references,
        oracle=oracle,
        failure=output.failure,
    )


def _count(expected: list[str], found: list[str]) -> tuple[Counts, tuple[tuple[str, str], ...]]:
    characters = unspace_characters(" ".join(expected))
    if expected == found:
        return Counts(0, 0, 0, len(expected), 0, len(characters)), ()
    words, written = len(expected), unspace_characters(" ".join(found))
    # The alignment skips what both sides start and end with; doing it here spares jiwer's checks.
    start = Prefix.similarity(expected, found)
    end = Postfix.similarity(expected[start:], found[start:])
    expected, found = expected[start : words - end], found[start : len(found) - end]
    edits = {"substitute": 0, "delete": 0, "insert": 0}
    runs: list[tuple[list[str], list[str]]] = []
    adjacent = False
    for chunk in edit_chunks(expected, found):
        if chunk.type != "equal":
            lost = expected[chunk.ref_start_idx : chunk.ref_end_idx]
            added = found[chunk.hyp_start_idx : chunk.hyp_end_idx]
            edits[chunk.type] += len(lost) or len(added)
            before = runs.pop() if adjacent else ([], [])
            runs.append((before[0] + lost, before[1] + added))
        adjacent = chunk.type != "equal"
    # This is jiwer's CER without its alignment of characters, which takes most of its time.
    wrong = Levenshtein.distance(characters, written, score_hint=32)
    substitutions, deletions, insertions = edits.values()
    counts = Counts(substitutions, deletions, insertions, words, wrong, len(characters))
    return counts, tuple((" ".join(lost), " ".join(added)) for lost, added in runs)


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
