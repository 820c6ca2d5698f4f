"""Which language's rules suit references that come without one."""

from collections.abc import Iterable
from itertools import islice

import regex

from asr.text.characters import WRITTEN_WORD
from asr.text.numbers import NUMBER_WORDS

# Frequent in English, and rare as words of other languages; and the other way round.
_FREQUENT = "the and of that you it with this his she they have what not are from my yes"
_ENGLISH = NUMBER_WORDS - {"ten", "six", "million"} | set(_FREQUENT.split())
_FREQUENT_ABROAD = """
    und ist nicht das ich sie ein eine einen sind wir auf für mit auch es zu dem sich geht habe
    les une est pas je vous nous dans avec sont qui que el los las una por para está del che non
    della sono não uma você het een niet zijn och att det ikke jest nie się
"""
_FOREIGN = frozenset(_FREQUENT_ABROAD.split())
_SAMPLE = 20_000  # words
_SCRIPTS = {"ja": r"[\p{Hiragana}\p{Katakana}]", "zh": r"\p{Han}", "th": r"\p{Thai}"}
_NOT_LATIN = regex.compile(r"[\p{L}--\p{Latin}]", regex.V1)


def guess_language(references: Iterable[str]) -> str | None:
    """`en`, `zh`, `ja`, `th`, `und` for any other, or None where the text is too short to tell."""
    found = (word[0] for text in references for word in WRITTEN_WORD.finditer(text.lower()))
    words = [word.strip(".,?!") for word in islice(found, _SAMPLE)]
    size, sample = max(len(words), 1), "".join(words)
    characters = {code: len(regex.findall(script, sample)) for code, script in _SCRIPTS.items()}
    if 3 * sum(characters.values()) > size:
        # Japanese is written in both, and Chinese hardly ever has kana.
        characters["ja"] *= 10
        return max(characters, key=lambda code: characters[code])
    english = sum(word in _ENGLISH for word in words) / size
    if english >= 0.08:
        return "en"
    foreign = sum(word in _FOREIGN or bool(_NOT_LATIN.match(word)) for word in words) / size
    return "und" if english < 0.02 and (foreign >= 0.1 or size >= 200) else None
