"""The default normalizer's rules for English: one form for the ways to write the same speech."""

import re
import string
from collections.abc import Iterator

import regex
from whisper_normalizer.basic import remove_symbols_and_diacritics
from whisper_normalizer.english import EnglishSpellingNormalizer

from asr.text import english_words as tables
from asr.text.characters import fold, space_characters
from asr.text.default import DefaultNormalizer, allow_dropped, simplified_chinese
from asr.text.digits import NUMERAL, SLASH, Notation, has_digits
from asr.text.number_readings import number_readings
from asr.text.numbers import (
    INFLECTED,
    NUMBER_WORDS,
    OPENERS,
    ORDINAL,
    PLURAL,
    is_number,
    write_numbers,
)
from asr.text.spelled_numbers import spell_number
from asr.text.words import Reading, any_in_digits, either, in_digits

# A hesitation means nothing, and is dropped. "Mm-hmm" and "uh-uh" mean yes and no, and are words.
_YES, _NO = "mhm", "uhuh"
_HESITATIONS = {"uh": "u+h+", "um": "u+h*m+|e+r+m+|e+h+m+", "er": "e+r+", "hm": "h+m+"}
_HESITATIONS |= {"mm": "mm+", "ah": "a+h+", "eh": "e+h+"}
_ANSWERS = {
    _YES: "m+-?h+m+|u+h+-?h+u+h+|[um]m+-?hum+|um-hm+",
    _NO: "n?u+h+-?u+h+|huh-uh|h?m+-mm+|unh-unh",
}
_SOUND = re.compile(
    "|".join(f"(?P<{name}>{forms})" for name, forms in (_ANSWERS | _HESITATIONS).items())
)
_SPACED_ANSWERS = {("mm", "hm"): _YES, ("uh", "huh"): _YES, ("um", "hum"): _YES}
_NEGATIONS = frozenset({"no", "not", "never", "none", "cannot"})

_WORD = regex.compile(
    rf"""
      (?P<minus> (?<![\w%)-]) [-−–] (?=\p{{Sc}}?\.?\d) )
    | (?P<numeral> (?: (?<![\p{{L}}.]) \. )? {NUMERAL} )
      (?: (?: (?P<ordinal>st|nd|rd|th) | '?(?P<plural>s) ) (?!\p{{L}}) )?
    | (?P<clipped> (?<!\w) '(?:cause|em)\b | \p{{L}}{{2,}}in'(?!\w) )
    | (?P<hash> \# )
    | (?P<to> (?<=[\d%]) [-–] (?=\p{{Sc}}\d) | (?<=%) [-–] (?=\d) )
    | [\p{{L}}\p{{M}}\p{{Nl}}]+ (?:'[\p{{L}}\p{{M}}]+)*
    | [\p{{Sc}}%&+=@°±×♯♭] | (?<![-<>]) [<>≤≥] (?=\d|$)
    """,
    regex.VERBOSE,
)
_CLITIC = re.compile(rf"(.+)({'|'.join(tables.CLITICS)})")
_PRONOUNS = {"i", "you", "he", "she", "it", "we", "they", "that", "there", "here", "who"}
_QUESTIONS = {"what", "where", "how", "when", "why"}
_ACCENTED = regex.compile(r"\p{Latin}\p{M}*")
_HYPHENATED = regex.compile(r"\p{L}[\p{L}']*(?:[-‐‑][\p{L}']+)+")
_DOTTED = re.compile(r"[a-z]+(?:\.[a-z]+)+")
_SHORT_SUM = re.compile(r"^([$£€][\d.]+)(k|m|bn|b)\b")
_SHORT_SCALES = {"k": "thousand", "m": "million", "b": "billion", "bn": "billion"}
_PER = regex.compile(r"(?<=(?<![a-z])([a-z]+))/(?=([a-z]+))")
# Capitals in the middle of a sentence: the ER, and a grade or a blood type such as B-.
_CAPITALS = re.compile(r"(?<=[a-z] )(?:ER\b|(AB|[A-DO])-(?![\w-])(?! (?i:\1)))")
_LONGEST_SPELLING = 20  # letters
_PUNCTUATION = string.punctuation + "“”„«»…–—"
# A text too short to show its language may have numbers in these, but not as these English words.
_LIKELY_LANGUAGES = ("de", "fr", "es", "it", "pt", "nl", "ru", "zh", "ja")
_FALSE_FRIENDS = {"once", "due", "elf", "cent", "cents", "mil", "un", "um", "otto", "doze"}


class EnglishNormalizer(DefaultNormalizer):
    """With `certain` false it allows for another language: it keeps accents, for one."""

    def __init__(self, certain: bool) -> None:
        super().__init__(Notation(".", "to"), NUMBER_WORDS | _NEGATIONS)
        self._certain = certain
        self._spellings = EnglishSpellingNormalizer().mapping | tables.SPELLINGS
        self._units = {
            unit: [tuple(self.words(name + end)) for name in names for end in ("", "s")]
            for unit, names in tables.UNITS.items()
        }
        # The words whose readings depend on their neighbours.
        self._in_context = {*tables.UNITS, *tables.PREFIXES, *string.ascii_lowercase, "oh"}
        self._in_context.update(*tables.COMPOUNDS.values())

    def words(self, text: str) -> list[str]:
        if "ER" in text or "-" in text:
            text = _CAPITALS.sub(lambda match: f"{match[1]} minus" if match[1] else "E.R.", text)
        words = super().words(text)
        if not _HESITATIONS.keys().isdisjoint(words):
            words = _without_hesitations(words)
        if not OPENERS.isdisjoint(words) or any_in_digits(words):
            words = write_numbers(words)
        return words

    def _normalize_written_word(self, written: str) -> list[str]:
        if written.rstrip(".,?!") in ("E.R", "e.r"):
            return [_Acronym("er")]
        written = fold(written)
        if not written.isascii():
            if self._certain:
                written = _ACCENTED.sub(lambda m: remove_symbols_and_diacritics(m[0]), written)
            if regex.search(r"\p{Han}", written):
                written = simplified_chinese()(written)
            written = space_characters(written)
        core = written.strip(_PUNCTUATION)
        if (sound := _SOUND.fullmatch(core)) and sound.lastgroup in _ANSWERS:
            return [sound.lastgroup]
        written = _SHORT_SUM.sub(lambda m: f"{m[1]} {_SHORT_SCALES[m[2]]}", written)
        if SLASH in written:  # mg/kg
            written = _PER.sub(lambda m: " per " if m[1] in tables.UNITS else SLASH, written)
        words = [word for match in _WORD.finditer(written) for word in self._part(match)]
        if len(words) > 1 and _HYPHENATED.fullmatch(core):  # Wi-Fi
            return either(words, self._word(regex.sub("[-‐‑]", "", core)))
        if len(words) > 1 and _DOTTED.fullmatch(core):  # Ph.D. and example.com
            spoken = [part for word in words for part in ("dot", word)][1:]
            return either(words, ["".join(words)], spoken)
        return either(words, ["number"]) if written == "no." else words

    def _part(self, match: regex.Match) -> list[str]:
        if numeral := match["numeral"]:
            words = self._notation.words("0" + numeral if numeral[0] == "." else numeral)
            return words + ([ORDINAL] if match["ordinal"] else [PLURAL] if match["plural"] else [])
        if clipped := match["clipped"]:  # 'cause, 'em and goin', unless it is a quotation mark
            whole = {"'cause": "because", "'em": "them"}.get(clipped, clipped[:-1] + "g")
            return either(self._word(clipped.strip("'")), self._word(whole))
        if match["hash"]:
            if match.string[max(match.start() - 1, 0) : match.start()].isalpha():
                return ["sharp"]
            return either(["number"], ["hash"], ["hashtag"], ["pound"])
        if match["minus"] or match["to"]:
            return self._word("minus" if match["minus"] else "to")
        return self._word(match[0])

    def _word(self, word: str) -> list[str]:
        if (sound := _SOUND.fullmatch(word)) and word != "err":
            return [str(sound.lastgroup)]
        if known := tables.REPLACEMENTS.get(word) or INFLECTED.get(word):
            return known.split()
        if names := tables.ABBREVIATIONS.get(word):
            return either([word], *(name.split() for name in names))
        if match := _CLITIC.fullmatch(word):
            return [*self._word(match[1]), tables.CLITICS[match[2]]]
        stem, ending = word[:-2], word[-2:]
        question = stem in _QUESTIONS
        if ending == "'d":
            return [*self._word(stem), *either(["would"], ["had"], *[["did"]] * question)]
        if ending == "'s":
            if question or stem in _PRONOUNS:
                return [stem, *either(["is"], ["has"], *[["does"]] * question)]
            # boy's, boys' and boys sound alike, and so does the "boy's" of "the boy's gone".
            noun = self._word(stem)
            own = [self._spellings.get(stem, stem).replace("'", "") + "s"]
            return either(own, [*noun, "is"], [*noun, "has"])
        word = word.replace("'", "")
        return ["oh" if word == "o" else self._spellings.get(word, word)]

    def readings(self, words: list[str], other_has_digits: bool) -> Iterator[Reading]:
        for reading in super().readings(words, other_has_digits):
            if _fits(reading, words):
                yield reading
        for index, word in enumerate(words):
            if word in self._in_context:
                yield from self._word_readings(words, index)
        if "oh" in words or has_digits(" ".join(words)):
            yield from number_readings(words, other_has_digits)
            if not self._certain:
                yield from self._foreign_numbers(words)

    def _foreign_numbers(self, words: list[str]) -> Iterator[Reading]:
        for index, word in enumerate(words):
            for language in _LIKELY_LANGUAGES if in_digits(word) else ():
                for text in set(spell_number(word, language)) - _FALSE_FRIENDS:
                    yield Reading(index, index + 1, tuple(self._split(text)))

    def _word_readings(self, words: list[str], index: int) -> Iterator[Reading]:
        word, before = words[index], words[index - 1] if index else " "
        after = words[index + 1] if index + 1 < len(words) else ""
        if word in self._units and (len(word) > 1 or is_number(before) or before == "per"):
            yield from (Reading(index, index + 1, name) for name in self._units[word])
        if before == "degrees":
            yield from (Reading(index, index + 1, (n,)) for n in tables.TEMPERATURES.get(word, ()))
        if word in tables.COMPOUNDS.get(before, ()):
            joined = "oclock" if before == "oh" else before + word
            yield Reading(index - 1, index + 1, tuple(self._word(joined)))
        if word in tables.PREFIXES and after:
            yield Reading(index, index + 2, tuple(self._word(word + after)))
        if len(after) == 1 or after == "oh":
            yield from self._spelled(words, index)

    def _spelled(self, words: list[str], start: int) -> Iterator[Reading]:
        """Letters in a row may be one word: U S A is USA."""
        letters = ""
        for end, word in enumerate(words[start : start + _LONGEST_SPELLING], start + 1):
            if word != "oh" and not (len(word) == 1 and word.isalpha()):
                return
            letters += word[0]
            if len(letters) > 1:
                yield Reading(start, end, tuple(self._word(letters)))


def _fits(reading: Reading, words: list[str]) -> bool:
    """Whether the next word allows a reading that was given to a word alone."""
    following = words[reading.end] if reading.end < len(words) else None
    if words[reading.start] == "no" and reading.words == ("number",):
        return following is not None and is_number(following)
    if len(reading.words) > 1 and reading.words[-1] in ("is", "has"):
        return following is not None  # "It is John's" can't be "It is John is"
    return True


class _Acronym(str):
    """A word that is spelled like a hesitation, and isn't one."""


def _without_hesitations(words: list[str]) -> list[str]:
    if words in (["uh", "uh"], ["mm", "mm"]):
        return [_NO]
    kept: list[str] = []
    dropped = []
    index = 0
    while index < len(words):
        word = words[index]
        if word not in _HESITATIONS:
            kept.append(word)
            index += 1
            continue
        pair = tuple(words[index : index + 2])
        after_number = bool(kept) and (kept[-1] in NUMBER_WORDS or is_number(kept[-1]))
        if pair in _SPACED_ANSWERS:
            kept.append(_SPACED_ANSWERS[pair])
            index += 1
        elif type(word) is _Acronym or (word == "mm" and after_number):
            kept.append(word)
        elif pair in (("uh", "uh"), ("mm", "mm")):
            dropped.append((len(kept), [_NO]))
        elif word == "er":  # in a text without capitals, it may be the emergency room
            dropped.append((len(kept), [word]))
        index += 1
    return allow_dropped(kept, dropped)
