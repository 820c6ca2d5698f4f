"""Which words are names, rare words or likely typos, from how common they are in their language.

Frequencies are wordfreq's, on the Zipf scale: 3 is once in a million words, and 6 once in 1,000.
"""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache
from statistics import fmean

import regex
from rapidfuzz.distance import OSA

from asr.text.characters import count_unspaced, fold

_RARE = 3.4  # "nausea" is just above it, and "dizziness" below
_RARE_NAME = 4.7  # "John" and "Africa" are above it; no model needs to be told of those
_EVERYDAY = 5.5
_TYPO_ODDS = 1.7  # a word is at least 50 times as common as its common misspellings
_ENDING = 2  # letters
_SENTENCE = 4  # words; fewer may be a list of names
_LONG_WORD = 8  # letters, from which a word that is on no list may have two slips

_WORD = regex.compile(r"\p{L}[\p{L}\p{M}\p{N}]*(?:['’]\p{L}+)*")
_INSIDE_SENTENCE = regex.compile(rf"(?<=[\p{{Ll}},] +){_WORD.pattern}")
_POSSESSIVE = regex.compile(r"['’]s$", regex.IGNORECASE)
_WORDFREQ_CODES = {"no": "nb", "tl": "fil", "hr": "sh", "bs": "sh"}


@cache
def _frequencies(language: str | None) -> dict[str, float]:
    """Empty for a language that has no list."""
    import wordfreq

    code = _WORDFREQ_CODES.get(language or "", language)
    return wordfreq.get_frequency_dict(code) if code in wordfreq.available_languages() else {}


def zipf(word: str, language: str | None) -> float:
    """0 for a word that isn't on the language's list."""
    frequencies = _frequencies(language)
    # The lists part "l'afrique" and some possessives at the apostrophe.
    word = fold(word)
    stem = max(word.split("'"), key=len)
    return 9 + math.log10(frequencies.get(word) or frequencies.get(stem, 1e-9))


def is_everyday(word: str, language: str | None) -> bool:
    """Without a list, any word may be."""
    is_letter = len(word) == 1 and zipf(word, language) < _EVERYDAY + 1  # "w", but not "a"
    return not _frequencies(language) or (zipf(word, language) >= _EVERYDAY and not is_letter)


def words_of(text: str) -> list[str]:
    """As they were written. Scripts without spaces have no words to look up."""
    words = (_POSSESSIVE.sub("", word) for word in _WORD.findall(text))
    return [word for word in words if not count_unspaced(word)]


def unmatched_words(text: str, other: str) -> list[str]:
    present = set(map(fold, words_of(other)))
    return [word for word in words_of(text) if fold(word) not in present]


def is_inflection(word: str, other: str, language: str | None) -> bool:
    """Whether it is a well-known word with an ending, as "fatigued" is of "fatigue"."""
    word, other = fold(word), fold(other)
    has_ending = word.startswith(other) and len(word) - len(other) <= _ENDING < len(other)
    return has_ending and zipf(other, language) >= _RARE


def likeliest_language(text: str, languages: Sequence[str | None]) -> str | None:
    """The one in which the text's words are most common; the first, where that can't be told."""
    known = [each for each in dict.fromkeys(languages) if each not in (None, "und")]
    if len(known) < 2:
        return next(iter(known), None)
    words = words_of(text)
    return max(known, key=lambda language: sum(zipf(word, language) for word in words))


def is_foreign(text: str, language: str | None) -> bool:
    """Whether a sentence has too many rare words to be in this language."""
    frequencies = [zipf(word, language) for word in words_of(text)]
    return len(frequencies) >= _SENTENCE and fmean(frequencies) < _RARE


def may_have_a_term(text: str, language: str | None) -> bool:
    """Whether a word is a name can only be told once all the references have been read."""
    return any(
        zipf(w, language) < (_RARE_NAME if w[0].isupper() else _RARE) for w in words_of(text)
    )


class Lexicon:
    """What a test set's references and outputs say about their own words."""

    def __init__(
        self, references: Sequence[str], spellings: Sequence[str], hypotheses: Iterable[str]
    ) -> None:
        """The model's `spellings` of the references show the names of those that have no case."""
        self.occurrences = Counter(fold(word) for text in references for word in words_of(text))
        self._produced = {fold(word) for text in hypotheses for word in words_of(text)}
        cased = [
            spelling if text.isupper() or text.islower() else text
            for text, spelling in zip(references, spellings, strict=True)
        ]
        inside = (word for text in cased for word in _INSIDE_SENTENCE.findall(text))
        capitalized = {fold(_POSSESSIVE.sub("", word)) for word in inside if word[0].isupper()}
        lower = {fold(word) for text in cased for word in words_of(text) if word.islower()}
        self._names = capitalized - lower

    def is_name(self, word: str, language: str | None) -> bool:
        # German gives every noun a capital.
        is_capitalized = fold(word) in self._names and language not in ("de", "lb")
        return is_capitalized and zipf(word, language) < _RARE_NAME

    def is_term(self, word: str, language: str | None) -> bool:
        is_rare = bool(_frequencies(language)) and zipf(word, language) < _RARE
        return len(word) > 1 and (is_rare or self.is_name(word, language))

    def is_typo(self, word: str, meant: str, language: str | None) -> bool:
        """Whether a reference's word is a slip of the keyboard for the one that the model wrote.

        A word that the references repeat, or that the model also writes, is taken to be meant.
        """
        own, other = zipf(word, language), zipf(meant, language)
        key, wanted = fold(word), fold(meant)
        if self.occurrences[key] > max(1, self.occurrences[wanted]) or key in self._produced:
            return False
        if word.istitle() and self.is_name(word, language) and not self.occurrences[wanted]:
            return False  # Jon is as good a name as John
        slips = 2 if not own and len(word) >= _LONG_WORD else 1
        is_unlikely = other - own >= _TYPO_ODDS and (own < _RARE or other - own >= 2 * _TYPO_ODDS)
        return is_unlikely and OSA.distance(key, wanted) <= slips
