"""Writing systems that put no spaces between words."""

import regex

# The inside of a character class.
UNSPACED_SCRIPTS = (
    r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"
)
UNSPACED = regex.compile(f"[{UNSPACED_SCRIPTS}]")
_WIDE_PUNCTUATION = regex.compile("[\u3000-\u303f・\uff00-\uffef]")


def separator(before: str, after: str) -> str:
    """What goes between two runs of text: a space, unless the script uses none."""
    edges = before[-1:], after[:1]
    unspaced = all(UNSPACED.match(edge) or _WIDE_PUNCTUATION.match(edge) for edge in edges)
    return "" if unspaced or not all(edges) else " "


def join_texts(texts: list[str]) -> str:
    texts = [text for text in texts if text]
    if (spaced := " ".join(texts)).isascii():
        return spaced
    return "".join(
        separator(before, text) + text for before, text in zip(["", *texts], texts, strict=False)
    )
