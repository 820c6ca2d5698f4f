"""The default normalizer for every language but English.

Case and punctuation go. Accents and vowel signs stay, since they tell words apart. A number stays
as it was written, and its other forms are readings: so "ein" matches 1, but never "eine".
"""

import re
from collections.abc import Iterator
from functools import lru_cache

import regex
from text_to_num import alpha2digit

from asr.text.characters import fold, space_characters
from asr.text.default import DefaultNormalizer, simplified_chinese
from asr.text.digits import NUMERAL, Notation, has_digits
from asr.text.spelled_numbers import MINUS, RANGE, sign_names, spell_number
from asr.text.words import Reading, digits, either, in_digits

_DECIMAL_POINT = "am ar bn gu he hi ja km kn ko lo ml mr ms mt my ne pa si sw ta te th tl ur yue zh"
_PARSED = ("de", "fr", "es", "pt", "it", "nl", "da")  # whose number words text2num reads
_SPELLED_IF_UNKNOWN = ("ru", "hi", "ar")  # beside those, tried where the language isn't known
_BARE_ORDINALS = ("ru", "uk", "be", "pl", "bg")  # "5 мая" is read "the fifth of May"
_LONGEST_NUMBER = 12  # words

_FILLERS = {
    "de": "ä+h+m*|ö+h+m*|e+h+m+",
    "fr": "h?e+u+h+|heu",
    "es": "e+h+m*",
    "it": "e+h+m+",
    "nl": "e+h+m*",
    "ru": "э+м*",
    "zh": "呃",
    "und": "ä+h+m*|e+u+h+|e+h+m+|э+м*",
}
_WORD = regex.compile(
    rf"""
      (?P<minus> (?<![\w%)-]) [-−–] (?=\p{{Sc}}?\d) | (?<=\p{{Han}}) [-−] (?=\d) )
    | (?P<numeral> {NUMERAL} )
      (?: (?P<dot> \.$ )
        | -? (?P<ending> er|re|ère|ème|e|de|ste|te|o|a|[а-я]{{1,2}}(?<=-..?) ) \b )?
    | [\p{{L}}\p{{M}}\p{{Nl}}\p{{No}}]+
    | [\p{{Sc}}%&+=@°\#±×] | [<>≤≥] (?=\d|$)
    """,
    regex.VERBOSE,
)
_HYPHENATED = regex.compile(r"\W*[\p{L}\p{M}]+(?:[-‐‑][\p{L}\p{M}]+)+\W*")
_SIGN_FIRST = regex.compile(rf"(\p{{Sc}})({NUMERAL})")


class GeneralNormalizer(DefaultNormalizer):
    """`language` is a code, or `und` for any language but English."""

    def __init__(self, language: str) -> None:
        unknown = language == "und"
        mark = None if unknown else "." if language in _DECIMAL_POINT.split() else ","
        super().__init__(Notation(mark, RANGE))
        self._language = language
        self._parsed = [each for each in _PARSED if unknown or each == language]
        self._spelled = (*_PARSED, *_SPELLED_IF_UNKNOWN) if unknown else (language,)
        self._letters = str.maketrans({"I": "ı"} if language in ("tr", "az") else {})
        self._filler = re.compile(f"h+m+|mmm+|u+h+m+|uh+|{_FILLERS.get(language, '')}")
        self._spellings = lru_cache(2**16)(self._spell)

    def _normalize_written_word(self, written: str) -> list[str]:
        written = fold(written.translate(self._letters)).replace("ё", "е").replace("œ", "oe")
        if self._language != "ja" and regex.search(r"\p{Han}", written):
            written = simplified_chinese()(written)
        written = _SIGN_FIRST.sub(r"\2\1", written)  # €5 is said "five euros"
        words = [word for match in _WORD.finditer(written) for word in self._part(match)]
        if len(words) > 1 and _HYPHENATED.fullmatch(written):
            return either(words, ["".join(words)])
        return words

    def _part(self, match: regex.Match) -> list[str]:
        if match["minus"]:
            return [MINUS]
        if not match["numeral"]:
            words = space_characters(match[0]).split()
            return [word for word in words if not self._filler.fullmatch(word)]
        words = self._notation.words(match["numeral"])
        ending = match["ending"]
        if len(words) > 1 or not (ending or match["dot"]):
            return [*words, ending] if ending else words
        ordinals = self._spellings(words[0], True)
        if ending:
            return either([digits(words[0] + ending)], [words[0], ending], *ordinals)
        return either(words, *ordinals)

    def readings(self, words: list[str], other_has_digits: bool) -> Iterator[Reading]:
        for reading in super().readings(words, other_has_digits):
            yield reading
            if len(reading.words) == 1 and reading.words[0].isdecimal():  # 1000000, or 05
                for spelled in self._spellings(reading.words[0], False):
                    yield Reading(reading.start, reading.end, spelled)
        for index, word in enumerate(words):
            if in_digits(word):
                yield from self._number_readings(words, index)
            else:
                for name in (n for each in self._spelled for n in sign_names(word, each)):
                    yield Reading(index, index + 1, tuple(self._split(name)))
        if other_has_digits:
            for language in self._parsed:
                yield from self._in_digits(words, language)

    def _number_readings(self, words: list[str], index: int) -> Iterator[Reading]:
        number = words[index]
        forms = self._spellings(number, False)
        if self._language in (*_BARE_ORDINALS, "und"):
            forms += self._spellings(number, True)
        yield from (Reading(index, index + 1, form) for form in forms)
        if words[index + 2 : index + 3] == ["uhr"] and in_digits(minutes := words[index + 1]):
            # 10:30 Uhr is said "zehn Uhr dreißig".
            for hour in (*forms, (number,)):
                for rest in (*self._spellings(minutes, False), (minutes,)):
                    yield Reading(index, index + 3, (*hour, "uhr", *rest))
        if self._language in ("zh", "yue") and words[index + 1 : index + 2] == ["%"]:
            yield from (Reading(index, index + 2, (*"百分之", *f)) for f in (*forms, (number,)))

    def _spell(self, number: str, ordinal: bool) -> tuple[tuple[str, ...], ...]:
        texts = {text for each in self._spelled for text in spell_number(number, each, ordinal)}
        texts |= {text.replace(" ", "") for text in texts}
        return tuple(sorted({tuple(self._split(text)) for text in texts} - {()}))

    def _in_digits(self, words: list[str], language: str) -> Iterator[Reading]:
        """Every run of words that is one number, however it is spaced or abridged."""
        for start, word in enumerate(words):
            if has_digits(word) or not has_digits(alpha2digit(word, language, 0)):
                continue
            for end in range(start + 1, min(start + _LONGEST_NUMBER, len(words)) + 1):
                number = alpha2digit(" ".join(words[start:end]), language, 0).replace(",", ".")
                if re.fullmatch(r"\d+(\.\d+|[a-zè]+)?", number) and not in_digits(words[end - 1]):
                    yield Reading(start, end, (number,), needs_digits=True)
                    if number[0] == "0" and number.isdecimal():
                        yield Reading(start, end, tuple(number), needs_digits=True)
