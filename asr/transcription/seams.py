"""The capital and the punctuation where two windows meet.

A model writes each window as if it began and ended a sentence, wherever it was cut.
"""

from dataclasses import replace
from difflib import SequenceMatcher

import regex

from asr.text.characters import WRITTEN_WORD
from asr.transcription.results import DecodedWindow

_CLOSING = regex.compile(r"[.,;:?!…。，、？！।؟،]*$")
_FIRST_LETTER = regex.compile(r"\p{L}")
_COMPARED_WORDS = 8  # on each side


def fix_seam(before: DecodedWindow, after: DecodedWindow) -> tuple[DecodedWindow, DecodedWindow]:
    """Both windows, which have words, with the last and the first of them written in context."""
    if after.seam is not None and (pair := _written_across(before, after)):
        marks, first = _closing(pair[0]), pair[1]
        letter = _FIRST_LETTER.search(first)
        return _closed_with(before, marks), _opened(after, bool(letter and letter[0].isupper()))
    if _closing(before.text) in ("", ",") and after.opens_with_common_word:
        return before, _opened(after, capital=False)
    return before, after


def _written_across(before: DecodedWindow, after: DecodedWindow) -> tuple[str, str] | None:
    """The words on either side of the cut, as the audio around it was transcribed."""
    seam = WRITTEN_WORD.findall(after.seam or "")
    left = WRITTEN_WORD.findall(before.text)[-_COMPARED_WORDS:]
    right = WRITTEN_WORD.findall(after.text)[:_COMPARED_WORDS]
    matcher = SequenceMatcher(None, _bare(left + right), _bare(seam), autojunk=False)
    for own, heard, size in matcher.get_matching_blocks():
        if own < len(left) < own + size:
            cut = heard + len(left) - own
            return seam[cut - 1], seam[cut]
    return None


def _bare(words: list[str]) -> list[str]:
    return [regex.sub(r"\W", "", word).casefold() for word in words]


def _closing(text: str) -> str:
    return text[len(_CLOSING.sub("", text, 1)) :]


def _closed_with(window: DecodedWindow, marks: str) -> DecodedWindow:
    def close(text: str) -> str:
        return _CLOSING.sub("", text, 1) + marks if text else text

    return replace(
        window,
        words=(*window.words[:-1], replace(window.words[-1], word=close(window.words[-1].word))),
        alternatives=tuple(replace(each, text=close(each.text)) for each in window.alternatives),
    )


def _opened(window: DecodedWindow, capital: bool) -> DecodedWindow:
    def begin(text: str) -> str:
        change = str.upper if capital else str.lower
        return regex.sub(r"^\W*\p{L}", lambda letter: change(letter[0]), text)

    return replace(
        window,
        words=(replace(window.words[0], word=begin(window.words[0].word)), *window.words[1:]),
        alternatives=tuple(replace(each, text=begin(each.text)) for each in window.alternatives),
    )
