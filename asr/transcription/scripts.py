"""Writing systems that put no spaces between words."""

import re

# Thai, Lao, Burmese, Khmer, kana and Han.
UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]")
_WIDE_PUNCTUATION = re.compile("[\u3000-\u303f\uff00-\uffef]")


def separator(before: str, after: str) -> str:
    """What goes between two runs of text: a space, unless the script uses none."""
    edges = before[-1:], after[:1]
    unspaced = all(UNSPACED.match(edge) or _WIDE_PUNCTUATION.match(edge) for edge in edges)
    return "" if unspaced or not all(edges) else " "


def join_texts(texts: list[str]) -> str:
    texts = [text for text in texts if text]
    return "".join(
        separator(before, text) + text for before, text in zip(["", *texts], texts, strict=False)
    )
