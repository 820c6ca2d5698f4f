"""Normalizers: what doesn't count as an error."""

import re
from functools import cache

from whisper_normalizer.basic import BasicTextNormalizer
from whisper_normalizer.english import EnglishNumberNormalizer, EnglishTextNormalizer

from asr.errors import UsageError
from asr.text import NORMALIZERS
from asr.text.characters import space_characters
from asr.text.english import EnglishNormalizer
from asr.text.equivalences import EquatingNormalizer, NameWithEquivalences
from asr.text.languages import is_placeholder, language_code
from asr.text.other_languages import GeneralNormalizer
from asr.text.words import Normalizer

# Raise a version with any change of rules that can move a rate.
VERSIONS = {"default": 2, "whisper": 1, "none": 1}


def get_normalizer(name: str, language: str | None = None) -> Normalizer:
    """The normalizer `default`, `whisper` or `none`, for a language's code, locale or name.

    `und` is any language but English. With no language, text is taken for English.
    """
    rules = _for_language(str(name), language)
    if not isinstance(name, NameWithEquivalences):
        return rules
    if rules not in name.normalizers:
        name.normalizers[rules] = EquatingNormalizer(rules, name.equivalences)
    return name.normalizers[rules]


@cache
def _for_language(name: str, language: str | None) -> Normalizer:
    if name not in NORMALIZERS:
        raise UsageError(f"the normalizer is one of {', '.join(NORMALIZERS)}, not {name!r}")
    unknown = is_placeholder(language) and language != "und"
    return _build(name, None if unknown else language_code(language) or "und")


@cache
def _build(name: str, code: str | None) -> Normalizer:
    if name == "none":
        return Normalizer()
    if code is None or code == "en":
        return _WhisperEnglish() if name == "whisper" else EnglishNormalizer(certain=code == "en")
    return _WhisperBasic() if name == "whisper" else GeneralNormalizer(code)


class _WhisperNumbers(EnglishNumberNormalizer):
    def postprocess(self, text: str) -> str:
        # OpenAI writes 1.5 as "one.5". The library corrects that, but published figures have it.
        return re.sub(r"\b1(s?)\b", r"one\1", super().postprocess(text))


class _WhisperEnglish(Normalizer):
    def __init__(self) -> None:
        self._rewrite = EnglishTextNormalizer(compat="whisper")  # without the library's own rules
        self._rewrite.standardize_numbers = _WhisperNumbers(compat="whisper")

    def words(self, text: str) -> list[str]:
        return self._rewrite(text).split()


class _WhisperBasic(Normalizer):
    """What the Whisper paper uses for languages other than English."""

    def __init__(self) -> None:
        self._rewrite = BasicTextNormalizer()

    def words(self, text: str) -> list[str]:
        return space_characters(self._rewrite(text)).split()
