"""Writing a vocabulary's terms with their symbols where the model spelled those out."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate

from asr.text.terms import spoken_form
from asr.transcription.results import DecodedWindow
from asr.transcripts.transcript import Word


class SymbolWriter:
    """With C# in the vocabulary, "C sharp" becomes one word, "C#"."""

    def __init__(self, vocabulary: Sequence[str]) -> None:
        self._terms = []
        for term in vocabulary:
            if (spoken := spoken_form(term)) != term:
                words = r"[ -]".join(map(re.escape, spoken.split()))
                self._terms.append((re.compile(rf"(?<![\w']){words}(?!\w)", re.IGNORECASE), term))

    def __call__(self, window: DecodedWindow) -> DecodedWindow:
        words, texts = list(window.words), [each.text for each in window.alternatives]
        for pattern, term in self._terms:
            texts = [term.join(pattern.split(text)) for text in texts]
            for match in reversed(list(pattern.finditer("".join(word.word for word in words)))):
                _put(words, match, term)
        pairs = zip(window.alternatives, texts, strict=True)
        alternatives = tuple(replace(each, text=text) for each, text in pairs)
        return replace(window, words=tuple(words), alternatives=alternatives)


def _put(words: list[Word], match: re.Match[str], term: str) -> None:
    """Replace the words that a match in their joined text touches with one."""
    starts = [0, *accumulate(len(word.word) for word in words)]
    first, last = (bisect_right(starts, at) - 1 for at in (match.start(), match.end() - 1))
    before = words[first].word[: match.start() - starts[first]]
    after = words[last].word[match.end() - starts[last] :]
    probability = min(word.probability for word in words[first : last + 1])
    words[first : last + 1] = [
        Word(before + term + after, words[first].start, words[last].end, probability)
    ]
