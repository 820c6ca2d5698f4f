"""Normalizers: what doesn't count as an error."""

import functools
import re
from collections.abc import Callable

import regex
from whisper_normalizer.basic import BasicTextNormalizer
from whisper_normalizer.english import EnglishTextNormalizer

from asr.errors import UsageError
from asr.text import NORMALIZERS
from asr.text.characters import fold, space_characters
from asr.text.english import EnglishNormalizer
from asr.text.words import Normalizer

Rewrite = Callable[[str], str]

# Only known annotations go. Any other text in brackets was said, or wrongly written.
_ANNOTATION = re.compile(
    r"[<\[] ?(?:/?s|unk|sil|silence|(?:(?:spoken|vocalized)[-_ ])?noise|laugh(?:s|ter)?|music"
    r"|applause|cough|breath|inaudible|unintelligible|crosstalk|blank_audio) ?[>\]]",
    re.IGNORECASE,
)
_WORD = regex.compile(r"[\p{L}\p{M}\p{N}]+|[\p{Sc}%&+=@°]")
_ALIASES = {"eng": "en", "english": "en", "chinese": "zh", "cmn": "zh", "zho": "zh", "yue": "zh"}


@functools.cache
def get_normalizer(name: str, language: str | None = None) -> Normalizer:
    """The normalizer `default`, `whisper` or `none`, for a code or a locale such as `zh-CN`.

    With no language, text is taken for English, without the rules that lose foreign words.
    """
    if name not in NORMALIZERS:
        raise UsageError(f"the normalizer is one of {', '.join(NORMALIZERS)}, not {name!r}")
    code = re.search("[a-z]+", fold(language or ""))
    return _build(name, _ALIASES.get(code[0], code[0]) if code else None)


@functools.cache
def _build(name: str, language: str | None) -> Normalizer:
    english = language in ("en", None)
    if name == "none":
        return Normalizer()
    if name == "whisper":
        return _Rewriter(_whisper_english() if english else _whisper_basic())
    rules = EnglishNormalizer(certain=language == "en") if english else _general(language)
    return _Rewriter(lambda text: rules(_ANNOTATION.sub(" ", text)))


class _Rewriter(Normalizer):
    def __init__(self, rewrite: Rewrite) -> None:
        self._rewrite = rewrite

    def words(self, text: str) -> list[str]:
        return self._rewrite(text).split()


def _whisper_english() -> Rewrite:
    normalizer = EnglishTextNormalizer()
    for addition in ("cause", "kinda", "sorta", "dunno"):  # the library's own, not OpenAI's
        normalizer.replacers.pop(rf"\b{addition}\b", None)
    return normalizer


def _whisper_basic() -> Rewrite:
    """What the Whisper paper uses for languages other than English."""
    normalizer = BasicTextNormalizer()
    return lambda text: space_characters(normalizer(text))


def _general(language: str | None) -> Rewrite:
    """Case and punctuation go. Accents and vowel signs stay, since they tell words apart."""
    letters = str.maketrans({"I": "ı"} if language in ("tr", "az") else {})
    simplify: Rewrite = str
    if language == "zh":
        # Speech doesn't say which script to use, and Whisper writes either.
        from opencc import OpenCC

        simplify = OpenCC("t2s").convert

    @functools.cache
    def written_word(word: str) -> str:
        word = fold(word.translate(letters)).replace("ё", "е").replace("œ", "oe")
        return space_characters(simplify(" ".join(_WORD.findall(word))))

    return lambda text: " ".join(filter(None, map(written_word, text.split())))
