"""Choosing each error's cause: the first, in a fixed order, for which there is evidence."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from asr.diagnosis.context import InContext
from asr.diagnosis.lexicon import Lexicon, is_inflection, unmatched_words, words_of, zipf
from asr.diagnosis.other_models import EXACT
from asr.diagnosis.results import Cause, Error
from asr.diagnosis.style import style_evidence
from asr.text.languages import language_name
from asr.text.words import Normalizer

_NEIGHBOURS = 2  # words on each side, by which an error's place is found in another model's text
_WORDS_A_TERM = 4


@dataclass(frozen=True)
class Opinion:
    """What another model wrote for the same utterance."""

    model: str
    words: str  # normalized
    independent: bool  # it is of another family, so it doesn't share the first one's habits


@dataclass(frozen=True)
class CauseFinder:
    """For the errors of one utterance."""

    lexicon: Lexicon
    normalizer: Normalizer
    opinions: Sequence[Opinion] = ()
    searched: bool = True  # the hypothesis is our search's, and not a given one
    translated: bool = False

    def __call__(self, located: InContext, boundary: str | None = None) -> Error:
        """The error with its cause. `boundary` is any evidence that a cut is to blame."""
        cause, evidence = self._cause(located, boundary)
        return replace(located.error, cause=cause, evidence=evidence)

    def terms(self, located: InContext) -> list[str]:
        """The names and rare words of an error's reference that weren't written."""
        error, language = located.error, located.language
        written = words_of(error.hypothesis)
        return [
            word
            for word in unmatched_words(error.reference, error.hypothesis)
            if self.lexicon.is_term(word, language)
            # A vocabulary can't help where the model knew the word, and missed only its ending.
            if self.lexicon.is_name(word, language)
            or not any(is_inflection(word, each, language) for each in written)
        ]

    def _cause(self, located: InContext, boundary: str | None) -> tuple[Cause, str]:
        error = located.error
        if error.fault == "search" and self.searched:
            return "search", "The model scores the reference higher, but the search didn't find it."
        right = self._writers(located, error.reference)
        if any(each.model == EXACT for each in right):
            return "search", "It is right with --exact, so it was lost to a shortcut for speed."
        if self.searched and not self.translated and located.spoken not in (None, located.language):
            return (
                "hearing",
                f"The language was detected as {language_name(located.spoken)}. "
                "Give --language to prevent that.",
            )
        if boundary:
            return "window", boundary
        if style := style_evidence(located, located.language):
            return "style", style
        if typo := self._typo(located):
            return "reference", typo
        terms = self.terms(located)
        # One rare word doesn't explain a whole sentence that is wrong.
        if terms and len(error.reference.split()) <= _WORDS_A_TERM * len(terms):
            return "term", self._why_a_term(terms[0], located.language)
        same = [each for each in self._writers(located, error.hypothesis) if each.independent]
        # All models tend to leave out the same words, so agreeing on a deletion proves little.
        if same and error.hypothesis and not right:
            return "reference", f"An independent model, {same[0].model}, wrote the same words."
        if right:
            return "hearing", f"No other cause fits, and {right[0].model} got it right."
        return "hearing", _model_preference(error)

    def _typo(self, located: InContext) -> str | None:
        error = located.error
        for word in unmatched_words(error.reference, error.hypothesis):
            for meant in unmatched_words(error.hypothesis, error.reference):
                if self.lexicon.is_typo(word, meant, located.language):
                    return f'"{word}" looks like a typo for "{meant}", a far more common word.'
        return None

    def _why_a_term(self, word: str, language: str | None) -> str:
        if self.lexicon.is_name(word, language):
            return f'"{word}" is a name.'
        if not (frequency := zipf(word, language)):
            return f'"{word}" is too rare to be on the list of its language\'s words.'
        words = round(10 ** (9 - frequency), -int(9 - frequency))  # to one significant digit
        return f'"{word}" is rare: about one word in {words:,.0f}.'

    def _writers(self, located: InContext, text: str) -> list[Opinion]:
        return [
            each
            for each in self.opinions
            if located.is_in(each.words, text, self.normalizer, _NEIGHBOURS)
        ]


def _model_preference(error: Error) -> str:
    if error.mended is None or error.rival is None:
        return "No other cause fits."
    if (nats := error.rival.logprob - error.mended.logprob) <= 0:
        scores = "scores higher" if error.fault == "search" else "doesn't score higher"
        return f"No other cause fits. The reference is at least as likely, and {scores}."
    return f"No other cause fits, and the model prefers its own words by {nats:.2f} in log P."
