"""The one reader of language codes and names."""

from contextlib import suppress
from functools import cache

# Where the speech models, and so our results, use another code than today's standard.
_MODEL_CODES = {"jv": "jw", "nb": "no", "fil": "tl"}
_NO_LANGUAGE = ("und", "mul", "mis", "zxx")
_PLACEHOLDERS = ("", "auto", "n/a", "na", "nan", "none", "null", "unk", "unknown", "-", "?")


@cache
def language_code(text: str | None) -> str | None:
    """`de` for de, de-AT, de_DE, deu, ger, German or Deutsch. None if it names no language."""
    if is_placeholder(text):
        return None
    from langcodes import Language

    name = str(text).strip()
    with suppress(ValueError):
        if (tagged := Language.get(name.split(".")[0])).is_valid():
            return _code(tagged.prefer_macrolanguage().language)
    with suppress(LookupError):
        return _code(Language.find(name).prefer_macrolanguage().language)
    return None


def language_name(code: str | None) -> str:
    """`German` for de, for messages."""
    from langcodes import Language

    return Language.get(code or "und").display_name()


def is_placeholder(text: str | None) -> bool:
    """Whether the text says that the language isn't known, as `N/A` in a table does."""
    return (text or "").strip().lower() in (*_PLACEHOLDERS, *_NO_LANGUAGE)


def _code(language: str | None) -> str | None:
    if language is None or language in _NO_LANGUAGE:
        return None
    return _MODEL_CODES.get(language, language)
