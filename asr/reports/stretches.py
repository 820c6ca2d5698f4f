"""Systems' texts for one reference, side by side: where all are right, and where they aren't."""

from collections.abc import Sequence
from dataclasses import dataclass

from asr.evaluation.metrics import UtteranceScore
from asr.text.alignment import Span
from asr.text.normalizers import get_normalizer


@dataclass(frozen=True)
class Stretch:
    """A part of the reference, which every system has right or in which one has an error."""

    spans: tuple[list[Span], ...]  # of each system
    written: tuple[str, ...]  # by each system, with the space around it
    right: bool
    changed: bool  # the systems wrote different words


def stretches(scores: Sequence[UtteranceScore]) -> list[Stretch]:
    """The reference in order. Right stretches and wrong ones take turns."""
    normalize = get_normalizer(scores[0].normalizer, scores[0].language)
    alignments = [score.align() for score in scores]
    places = [
        [_place(span, score.reference) for span in spans]
        for score, spans in zip(scores, alignments, strict=True)
    ]
    shared = set.intersection(*map(set, places)) - {None}
    # Each system's spans, by the number of shared right words before them and whether they are one.
    groups: dict[tuple[int, bool], tuple[list[Span], ...]] = {}
    for system, spans in enumerate(alignments):
        before = 0
        for span, place in zip(spans, places[system], strict=True):
            key = before, place in shared
            groups.setdefault(key, tuple([] for _ in scores))[system].append(span)
            before += place in shared
    runs: list[tuple[bool, tuple[list[Span], ...]]] = []
    for _, group in sorted(groups.items()):
        right = all(span.correct for spans in group for span in spans)
        if runs and runs[-1][0] == right:
            for earlier, spans in zip(runs[-1][1], group, strict=True):
                earlier += spans
        else:
            runs.append((right, group))
    found = []
    for right, group in runs:
        written = tuple(
            "".join(score.hypothesis[slice(*span.hypothesis)] for span in spans)
            for score, spans in zip(scores, group, strict=True)
        )
        changed = not right and len({tuple(normalize.words(text)) for text in written}) > 1
        found.append(Stretch(group, written, right, changed))
    return found


def _place(span: Span, reference: str) -> tuple[int, int] | None:
    """The characters of a right span's words in the reference, without the space around them."""
    start, end = span.reference
    text = reference[start:end]
    if not span.correct or not text.strip():
        return None
    return end - len(text.lstrip()), start + len(text.rstrip())
