"""What normalizing needs to know about writing systems, whatever the language."""

import unicodedata

import regex

from asr.text.scripts import UNSPACED_SCRIPTS as _UNSPACED

_CHARACTER = regex.compile(rf"[{_UNSPACED}]\p{{M}}*")
_GAP = regex.compile(rf"(?<=[{_UNSPACED}]) | (?=[{_UNSPACED}])")
# A word as written, with its punctuation; or one character of a script without spaces.
WRITTEN_WORD = regex.compile(rf"[{_UNSPACED}][\p{{M}}\p{{P}}]*|[^\s\x1c-\x1f{_UNSPACED}]+")

_APOSTROPHE = regex.compile("[‘’ʼ´`′＇]")
_FRACTION = regex.compile("[¼-¾⅐-⅞]|(?<=\\d)[²³¹⁰⁴-⁹]")
# Invisible characters; Arabic and Hebrew vowel points, which are optional; the dot that İ leaves.
_OPTIONAL = regex.compile(r"[\p{Cf}\ufe00-\ufe0f\u0640\u064b-\u0652\u05b0-\u05bd]|(?<=i)\u0307")
_DOTTED = regex.compile(r"(?<![\w'])\p{L}(?:\.\p{L})+(?![\p{L}\p{M}])")


def fold(word: str) -> str:
    """One form for the ways to type a word: case, apostrophes, widths, U.S.A. and USA."""
    if not word.isascii():
        word = _FRACTION.sub(r" \g<0>", word)  # or 2½ would become 21/2, and 10³ 103
        word = unicodedata.normalize("NFKC", _APOSTROPHE.sub("'", word)).replace("\u200b", " ")
        word = unicodedata.normalize("NFC", _OPTIONAL.sub("", word.casefold()))
    word = word.lower().replace("`", "'")
    return _DOTTED.sub(lambda match: match[0].replace(".", ""), word) if "." in word else word


def bare(word: str) -> str:
    """Only its letters and digits, in one case."""
    return "".join(filter(str.isalnum, word.casefold()))


def space_characters(text: str) -> str:
    """Make a word of each character of Chinese, Japanese, Thai and other unspaced scripts."""
    return text if text.isascii() else " ".join(_CHARACTER.sub(r" \g<0> ", text).split())


def unspace_characters(text: str) -> str:
    """Remove the single spaces beside such characters, which are no part of the writing."""
    return text if text.isascii() else _GAP.sub("", text)


def count_unspaced(text: str) -> int:
    return 0 if text.isascii() else len(_CHARACTER.findall(text))
