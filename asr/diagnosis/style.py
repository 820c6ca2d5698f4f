"""Errors that are a matter of how verbatim a transcript is, or of how a word is spelled."""

from collections.abc import Sequence

from asr.diagnosis.context import InContext
from asr.diagnosis.lexicon import is_everyday
from asr.text.normalizers import get_normalizer

_LONGEST_REPEAT = 6  # words


def _phrases(text: str) -> list[tuple[str, ...]]:
    return [tuple(phrase.split()) for phrase in text.split(",")]


# Words that speakers fill pauses and open turns with. Hesitations such as "um" are not among them,
# since the default normalizer drops those.
_DISCOURSE_WORDS = {
    "en": _phrases(
        """you know, i mean, i guess, kind of, sort of, all right, like, so, well, okay, yeah, yep,
        yup, right, oh, ah, just, actually, basically, anyway, mhm, uh huh"""
    ),
    "de": _phrases("also, halt, eben, naja, na ja, ne, genau, okay, ach"),
    "fr": _phrases("tu vois, en fait, du coup, ben, bah, bon, voilà, hein, quoi, ouais"),
    "es": _phrases("o sea, pues, bueno, vale, eh, sabes"),
}
# Spoken forms that transcribers write out, or leave as they were said.
_VARIANTS = {
    "en": {
        **dict.fromkeys(["yeah", "yep", "yup", "yea"], "yes"),
        **dict.fromkeys(["nope", "nah"], "no"),
        **dict.fromkeys(["cause", "cuz", "coz"], "because"),
        **{"em": "them", "till": "until", "ya": "you", "o": "oh", "towards": "toward"},
    }
}


def style_evidence(located: InContext, language: str | None) -> str | None:
    """A sentence on why the two texts say the same, or None if they don't."""
    # The default rules apply whatever the scoring's are: what they ignore is style.
    normalizer, error = get_normalizer("default", language), located.error
    said, written = (
        normalizer.words(located.phrase(text)) for text in (error.reference, error.hypothesis)
    )
    if said == written:
        return "The words differ only in their form, which the default normalizer ignores."
    if "".join(said).replace("'", "") == "".join(written).replace("'", ""):
        return "The letters are the same, and only spaces or apostrophes differ."
    variants = _VARIANTS.get(language or "", {})
    if [variants.get(word, word) for word in said] == [variants.get(w, w) for w in written]:
        return "These are two ways to write the same spoken word."

    if _without_repeats(said, language) == _without_repeats(written, language):
        side = "reference" if len(said) > len(written) else "output"
        return f"Only the {side} has this repeat or false start."
    fillers = _DISCOURSE_WORDS.get(language or "", [])
    # In "okay, and when did it start?", the "and" only opens the turn.
    openings = [(*filler, "and") for filler in fillers if language == "en"]
    for phrases in (fillers, openings + fillers):
        one, other = _without(said, phrases), _without(written, phrases)
        if one == other:
            return "The two texts differ only in filler words."
        if _without_repeats(one, language) == _without_repeats(other, language):
            return "The two texts differ only in filler words and repeats."
    return None


def _without(words: Sequence[str], phrases: Sequence[tuple[str, ...]]) -> list[str]:
    kept: list[str] = []
    index = 0
    while index < len(words):
        size = next((len(p) for p in phrases if tuple(words[index : index + len(p)]) == p), 0)
        kept += [] if size else [words[index]]
        index += size or 1
    return kept


def _without_repeats(words: list[str], language: str | None) -> list[str]:
    """Keep the last try at a phrase. An earlier one may break off inside its last word."""
    kept: list[str] = []
    for word in reversed(words):
        kept.insert(0, word)
        for size in range(1, min(_LONGEST_REPEAT, len(kept) // 2) + 1):
            if _is_false_start(kept[:size], kept[size : 2 * size], language):
                del kept[:size]
                break
    return kept


def _is_false_start(first: list[str], second: list[str], language: str | None) -> bool:
    if first[:-1] != second[:-1] or first[-1].isdigit():  # "5 5" may be part of a number
        return False
    # In "in india" the first is a word of its own, but "whe" before "when" is not.
    is_fragment = second[-1].startswith(first[-1]) and not is_everyday(first[-1], language)
    return first[-1] == second[-1] or is_fragment
