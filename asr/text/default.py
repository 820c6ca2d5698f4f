"""What the default normalizer does alike in every language."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, lru_cache
from itertools import chain, groupby

from asr.text.annotations import remove_notes, split_at_fragments
from asr.text.digits import CODE_LENGTH, Notation
from asr.text.words import Normalizer, Reading, either, in_digits

_CACHED_WORDS = 2**18


class DefaultNormalizer(Normalizer):
    """A language adds the rules for one written word, for words in context, and for readings."""

    def __init__(self, notation: Notation, whole_words: frozenset[str] = frozenset()) -> None:
        self._notation, self._whole_words = notation, whole_words
        self._written_word = lru_cache(_CACHED_WORDS)(self._normalize_written_word)

    def _normalize_written_word(self, written: str) -> Sequence[str]:
        """All that needs no context, done once for each distinct word."""
        raise NotImplementedError

    def words(self, text: str) -> list[str]:
        text = self._notation.close_gaps(remove_notes(text))
        first, *rest = split_at_fragments(text, self._whole_words)
        words = self._split(first)
        dropped = []
        for fragment, part in zip(rest[::2], rest[1::2], strict=True):
            dropped.append((len(words), self._split(fragment)))
            words += self._split(part)
        return allow_dropped(words, dropped)

    def _split(self, text: str) -> list[str]:
        return list(chain.from_iterable(map(self._written_word, text.split())))

    def readings(self, words: list[str], other_has_digits: bool) -> Iterator[Reading]:
        yield from super().readings(words, other_has_digits)
        if other_has_digits:
            yield from _spaced_codes(words)


def allow_dropped(words: list[str], dropped: list[tuple[int, list[str]]]) -> list[str]:
    """Let words that were dropped at these positions still match the same words in another text.

    The "I-" of "I- I think" needn't be written, but a system that writes "I" has not erred.
    """
    for position, extra in dropped:
        if extra and position > 0:
            before = words[position - 1]
            words[position - 1] = either([before], [before, *extra])[0]
        if extra and position < len(words):
            after = words[position]
            words[position] = either([after], [*extra, after])[0]
    return words


def _spaced_codes(words: list[str]) -> Iterator[Reading]:
    """The groups of "020 7946 0958" are also their digits, as in 02079460958."""
    for is_number, run in groupby(enumerate(words), lambda item: in_digits(item[1])):
        numbers = list(run) if is_number else []
        if sum(len(number) for _, number in numbers) >= CODE_LENGTH:
            for index, number in numbers:
                if len(number) > 1 and number.isdecimal():
                    yield Reading(index, index + 1, tuple(number), needs_digits=True)


@cache
def simplified_chinese() -> Callable[[str], str]:
    """Speech doesn't say which script to use, and Whisper writes either."""
    from opencc import OpenCC

    return OpenCC("t2s").convert
