"""An error with the words around it, which is what its cause is read from."""

from collections.abc import Sequence
from dataclasses import dataclass

from asr.alignment.placement import Edit
from asr.diagnosis.results import Error
from asr.text.characters import WRITTEN_WORD
from asr.text.edit_table import RIGHT
from asr.text.edits import edit_steps
from asr.text.markup import read_reference
from asr.text.scripts import join_texts
from asr.text.words import Normalizer

_CONTEXT = 8  # words on each side; a repeated phrase is seldom longer


@dataclass(frozen=True)
class InContext:
    """An error, and the written words on both its sides."""

    error: Error
    before: tuple[str, ...] = ()
    after: tuple[str, ...] = ()
    window: int | None = None  # an index into all of its utterance's windows
    # How many words lie between it and the start of its window, and the end.
    from_start: int = 0
    from_end: int = 0
    language: str | None = None  # of the reference
    spoken: str | None = None  # the language that its window was decoded in

    def phrase(self, middle: str, words: int = _CONTEXT) -> str:
        """A text for the error's place, between this many of its neighbours on each side."""
        return join_texts([*self.before[-words:], middle, *self.after[:words]])

    def is_in(self, words: str, middle: str, normalizer: Normalizer, neighbours: int) -> bool:
        """Whether another text, as its normalized `words`, has `middle` at the error's place."""
        if not middle and not (self.before and self.after):
            return False  # one neighbour alone doesn't show that nothing stands beside it
        wanted = normalizer(self.phrase(middle, neighbours))
        return bool(wanted) and f" {wanted} " in f" {words} "


def in_context(error: Error, edit: Edit, texts: Sequence[str], window: int) -> InContext:
    """`texts` are those of an utterance's windows, and `edit` is the error's in one of them."""
    earlier = WRITTEN_WORD.findall(texts[window - 1]) if window else []
    later = WRITTEN_WORD.findall(texts[window + 1]) if window + 1 < len(texts) else []
    before = WRITTEN_WORD.findall(texts[window][: edit.start])
    after = WRITTEN_WORD.findall(texts[window][edit.end :])
    sides = (*earlier, *before)[-_CONTEXT:], (*after, *later)[:_CONTEXT]
    return InContext(error, *sides, window, len(before), len(after))


def count_errors(reference: str, hypothesis: str, normalizer: Normalizer) -> int:
    """Substitutions, deletions and insertions, as a score counts them."""
    lattice, words = read_reference(reference, normalizer), normalizer.words(hypothesis)
    return sum(
        max(last_row - row, last_column - column)
        for kind, row, last_row, column, last_column in edit_steps(lattice, words, normalizer)
        if kind not in RIGHT
    )
