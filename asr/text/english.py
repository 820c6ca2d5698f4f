"""The default normalizer's rules for English: one form for the ways to write the same speech."""

import functools
import re
from collections.abc import Iterable
from itertools import islice

import regex
from whisper_normalizer.basic import remove_symbols_and_diacritics
from whisper_normalizer.english import EnglishSpellingNormalizer

from asr.text.characters import fold, space_characters
from asr.text.numbers import INFLECTED, NUMBER_WORDS, ORDINAL, PLURAL, write_numbers

_FILLERS = {"uh", "um", "umm", "uhm", "erm", "hm", "hmm", "mmm", "mhm"}
ABBREVIATIONS = {
    "mr": "mister",
    "mrs": "missus",
    "dr": "doctor",
    "st": "saint",
    "prof": "professor",
    "capt": "captain",
    "col": "colonel",
    "lt": "lieutenant",
    "sgt": "sergeant",
    "gov": "governor",
    "rev": "reverend",
    "jr": "junior",
    "sr": "senior",
    "esq": "esquire",
    "vs": "versus",
    "etc": "et cetera",
    "etcetera": "et cetera",
    "ok": "okay",
    "alright": "all right",
    "%": "percent",
    "&": "and",
    "+": "plus",
    "=": "equals",
    "@": "at",
    "°": "degrees",
    "¢": "cents",
}
# Entries that are wrong in Whisper's table of British spellings.
_MENDED_SPELLINGS = {
    "archaeology": "archeology",
    "flyer": "flier",
    "philtre": "philter",
    "philtres": "philters",
    "pummelled": "pummeled",
    "pummelling": "pummeling",
    "snowploughs": "snowplows",
}
_AUXILIARIES = "does did is are was were has have had could should would do"
_CONTRACTIONS = {
    "won't": "will not",
    "can't": "can not",
    "cannot": "can not",
    "shan't": "shall not",
    "ain't": "aint",
    "let's": "let us",
    "y'all": "you all",
    "ma'am": "madam",
    "gonna": "going to",
    "wanna": "want to",
    "gotta": "got to",
    "kinda": "kind of",
    "sorta": "sort of",
    "woulda": "would have",
    "coulda": "could have",
    "shoulda": "should have",
} | {f"{verb}nt": f"{verb} not" for verb in _AUXILIARIES.split()}
_CLITICS = {"n't": "not", "'re": "are", "'ll": "will", "'ve": "have", "'m": "am"}
_CLITIC = re.compile(rf"(.+)({'|'.join(_CLITICS)})")
# After these 's and 'd are verbs, and the next word says which. After a noun, 's is possessive.
_PRONOUN = re.compile("(i|you|he|she|it|we|they|that|there|here|what|who|where|how)('[sd])")
_PERFECT = re.compile(r"'s(?= (?:been|got|gone) )|'d(?= (?:been|got|gone|done|better) )")

_WORD = regex.compile(
    r"""
      (?P<fraction> \d+ (?:[/⁄]\d+)+ )
    | (?P<minus> (?<![\w%-]) [-−] (?=\p{Sc}?\d) )
    | (?P<point> (?<![\p{L}.]) \. (?=\d) )
    | (?P<digits> \d+ ) (?: (?: (?P<ordinal>st|nd|rd|th) | '?(?P<plural>s) ) (?!\p{L}) )?
    | [\p{L}\p{M}\p{Nl}]+ (?:'[\p{L}\p{M}]+)*
    | [\p{Sc}%&+=@°]
    """,
    regex.VERBOSE,
)
# Thousands separators, and the minutes of 10:00.
_UNSPOKEN = re.compile(r"(?<=\d)(?:,(?=\d{3}(?!\d))|:00(?![\d:]))")
_ACCENTED = regex.compile(r"\p{Latin}\p{M}*")
_NUMERIC = "#"  # marks a word that holds a number, so that most texts skip the parser

# These patterns run on words joined and surrounded by single spaces.
_MM = re.compile(r"(?:(?:(?<=\d)|(?<= one))( )| )mm(?= )")
_LETTERS = re.compile(r" [a-z](?: [a-z])+(?= )")
_LETTER_WORDS = re.compile(r"(?!ai$|io$)[aio]+")  # "am I a fool" spells nothing
_COMPOUND = re.compile(
    r" (?:to (?:day|morrow|night)s?|good bye|e mails?|per cent|o clock"
    r"|co (?:operat|ordinat|exist)\w+|(?:re|pre|non|anti|semi) [a-z]{3,})(?= )"
)

# Frequent in English, and rare as words of other languages.
_FREQUENT = "the and of that you it with this his she they have what not are from my yes"
_MARKERS = NUMBER_WORDS - {"ten", "six", "million"} | set(_FREQUENT.split())
_SAMPLE = 20_000  # words


class EnglishNormalizer:
    """With `certain` false, it leaves out the rules that would lose words of other languages."""

    def __init__(self, certain: bool) -> None:
        self._certain = certain
        self._spellings = EnglishSpellingNormalizer().mapping | _MENDED_SPELLINGS
        self._fillers = _FILLERS if certain else _FILLERS - {"um"}  # German, Portuguese
        self._written_word = functools.cache(self._normalize_written_word)

    def __call__(self, text: str) -> str:
        text = " ".join(filter(None, map(self._written_word, text.split())))
        if _NUMERIC in text:
            text = " ".join(write_numbers(text.replace(_NUMERIC, "").split()))
        text = f" {text} "
        if " mm " in text:  # a unit after a number, and a filler elsewhere
            text = _MM.sub(lambda match: " millimeters" if match[1] else "", text)
        if "'" in text:
            text = _PERFECT.sub(lambda match: "has" if match[0] == "'s" else "had", text)
            text = text.replace("'s", "is").replace("'d", "would")
        text = _COMPOUND.sub(lambda match: " " + match[0].replace(" ", ""), text)
        text = _LETTERS.sub(self._acronym, text)
        return text.replace(" o ", " oh ").replace(" o ", " oh ").strip()  # matches can overlap

    def _normalize_written_word(self, written: str) -> str:
        """All that needs no context, done once for each distinct word."""
        written = fold(written)
        if self._certain and not written.isascii():
            written = _ACCENTED.sub(lambda match: remove_symbols_and_diacritics(match[0]), written)
        written = space_characters(_UNSPOKEN.sub("", written))
        words = " ".join(map(self._part, _WORD.finditer(written))).split()
        numeric = any(word in NUMBER_WORDS or word.isdecimal() for word in words)
        return " ".join(words) + _NUMERIC * numeric

    def _part(self, match: regex.Match) -> str:
        if match["digits"]:
            ending = ORDINAL if match["ordinal"] else PLURAL if match["plural"] else ""
            return f"{match['digits']} {ending}"
        if match["point"]:
            return "point" if match.string[: match.start()][-1:].isdecimal() else "0 point"
        if match["fraction"]:
            return match[0].replace("⁄", "/")
        return "minus" if match["minus"] else self._word(match[0])

    def _word(self, word: str) -> str:
        if word in self._fillers:
            return ""
        if known := _CONTRACTIONS.get(word) or ABBREVIATIONS.get(word) or INFLECTED.get(word):
            return known
        if "'" in word:
            if match := _PRONOUN.fullmatch(word):
                return f"{match[1]} {match[2]}"
            if match := _CLITIC.fullmatch(word):
                return f"{self._word(match[1])} {_CLITICS[match[2]]}"
            if word.endswith("'s"):  # boy's, boys' and boys sound alike
                word = self._spellings.get(word[:-2], word[:-2]) + "s"
            word = word.replace("'", "")
        return self._spellings.get(word, word)

    def _acronym(self, match: re.Match[str]) -> str:
        """U S A, U-S-A and U.S.A. can all equal USA only if spelled letters make one word."""
        letters = match[0].replace(" ", "")
        if _LETTER_WORDS.fullmatch(letters):
            return match[0]
        return " " + (ABBREVIATIONS.get(letters) or self._spellings.get(letters, letters))


def guess_language(references: Iterable[str]) -> str | None:
    """`en`, `und` for any other language, or None where the text is too short to tell."""
    words = list(islice((word for text in references for word in text.lower().split()), _SAMPLE))
    share = sum(word.strip(".,?!") in _MARKERS for word in words) / max(len(words), 1)
    if share >= 0.08:
        return "en"
    return "und" if share < 0.02 and len(words) >= 200 else None
