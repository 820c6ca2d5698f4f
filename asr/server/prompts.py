"""The vocabulary in a prompt, which may be a list, a sentence or an earlier transcript.

Favouring everyday words makes a transcript worse, so only names and rare words are taken.
"""

from collections import Counter
from functools import cache
from itertools import chain, groupby

import regex
import wordfreq

from asr.diagnosis.lexicon import is_foreign, may_have_a_term
from asr.server.limits import LONGEST_TERM
from asr.text.characters import count_unspaced

_LONGEST_ITEM = 3  # words of a list's item; more are a clause
_LONGEST_UNSPACED = 8  # characters of an item in a script without spaces
_COMMONEST = 300  # centibels below 1: words that are one in 1,000 or more tell a text's language
_STOPS = ".?!…。？！"
_SENTENCE_END = regex.compile(r"(?<=[.?!…]) |(?<=[。？！\n])")
_SEPARATOR = regex.compile(r"[;:\t，、；：]|(?<!\d),|,(?!\d)")
_WORD = regex.compile(r"\w(?:\S*\w)?[#+]*")  # with the symbols of AC/DC, Node.js and C++
_COINED = regex.compile(r"^\p{L}+[#+]|\p{L}-?\d|\p{Ll}\p{Lu}")  # C#, B12, iPad
_BULLET = regex.compile(r"^\s*\d{1,3}\) ")


def prompt_terms(prompt: str, language: str | None) -> list[str]:
    """`language` is the speech's, if that is known. The prompt may be in another."""
    language = _language_of(prompt, language or "en")
    terms = (term for each in _SENTENCE_END.split(prompt) for term in _terms(each, language))
    return [term for term in dict.fromkeys(terms) if len(term) <= LONGEST_TERM]


def _terms(sentence: str, language: str) -> list[str]:
    """A short item of a list whole, if any of it is a term, and otherwise each run of terms."""
    items = [_WORD.findall(item) for item in _SEPARATOR.split(_BULLET.sub("", sentence))]
    is_prose = sentence.rstrip().endswith(tuple(_STOPS))
    # In a language that has no list of words, every word would seem rare.
    needs_capital = is_prose and is_foreign(sentence, language)
    terms = []
    for index, words in enumerate(items):
        is_item = len(words) <= _LONGEST_ITEM and (len(items) > 1 or not is_prose)
        found = []
        for place, word in enumerate(words):
            if is_item and not is_prose:
                word = word[0].upper() + word[1:]  # what is listed needn't be rarer than a name
            elif word.istitle() and (index == place == 0 or language == "de"):
                word = word.lower()  # a sentence's opening and a German noun have a capital anyway
            is_unsure = needs_capital and word.islower() and not is_item
            found.append(not is_unsure and _is_term(word, language, is_item))
        if is_item and any(found):
            terms.append(" ".join(words))
            continue
        for is_term, pairs in groupby(zip(found, words, strict=True), key=lambda pair: pair[0]):
            if run := [word for _, word in pairs if is_term]:
                terms += [" ".join(run)] if len(run) <= _LONGEST_ITEM else run
    return terms


def _is_term(word: str, language: str, is_item: bool) -> bool:
    if count_unspaced(word):
        return is_item and len(word) <= _LONGEST_UNSPACED
    return bool(_COINED.search(word)) or may_have_a_term(word, language)


def _language_of(text: str, expected: str) -> str:
    """The one whose commonest words it has most of. One word is too little to go by."""
    words = set(regex.findall(r"\w+", text.lower()))
    counts = Counter({code: len(words & common) for code, common in _commonest_words().items()})
    [(code, most)] = counts.most_common(1)
    return code if most > max(counts[expected], 1) else expected


@cache
def _commonest_words() -> dict[str, frozenset[str]]:
    """Read from wordfreq's files, since its own functions would keep every list in memory."""
    return {
        code: frozenset(chain.from_iterable(wordfreq.read_cBpack(path)[:_COMMONEST]))
        for code, path in wordfreq.available_languages("small").items()
    }
