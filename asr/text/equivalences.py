"""A user's own ways to write the same thing, such as `metformin = Glucophage`."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from os import PathLike
from pathlib import Path

from asr.errors import UsageError
from asr.files import read_text
from asr.text.words import Normalizer, Reading

Groups = tuple[tuple[str, ...], ...]

_LARGEST_GROUP = 100  # phrases


class NameWithEquivalences(str):
    """A normalizer's name that carries equivalences, and so goes wherever a name does."""

    equivalences: Groups
    normalizers: dict[Normalizer, Normalizer]  # those built so far, by the rules that they extend

    def __new__(cls, name: str, equivalences: Groups) -> NameWithEquivalences:
        self = super().__new__(cls, name)
        self.equivalences, self.normalizers = equivalences, {}
        return self

    def __reduce__(self) -> tuple[type, tuple[str, Groups]]:
        return type(self), (str(self), self.equivalences)


def with_equivalences(
    equivalences: str | PathLike[str] | Iterable[Sequence[str]], normalizer: str = "default"
) -> str:
    """A value for any `normalizer=` argument, under which the phrases of each group match.

    `equivalences` is a list of groups, or a file with one group a line: `GP = family doctor`.
    """
    if isinstance(equivalences, str | PathLike):
        lines = enumerate(map(str.strip, read_text(Path(equivalences)).split("\n")), 1)
        groups = {
            f"{equivalences}:{number}": line.split("=")
            for number, line in lines
            if line and not line.startswith("#")
        }
    else:
        groups = {
            f"equivalence {number}": [group] if isinstance(group, str) else list(group)
            for number, group in enumerate(equivalences, 1)
        }
    for place, phrases in groups.items():
        if len(phrases) < 2 or not all(map(str.strip, phrases)):
            raise UsageError(f"{place}: needs two phrases or more, as in `GP = family doctor`")
        if len(phrases) > _LARGEST_GROUP:
            raise UsageError(f"{place}: has more than {_LARGEST_GROUP} phrases")
    tidy = (tuple(" ".join(phrase.split()) for phrase in phrases) for phrases in groups.values())
    return NameWithEquivalences(normalizer, tuple(tidy))


def equivalences_of(normalizer: str) -> Groups:
    return normalizer.equivalences if isinstance(normalizer, NameWithEquivalences) else ()


class EquatingNormalizer(Normalizer):
    """Another normalizer's words, with each phrase of a group as a reading of the others."""

    def __init__(self, rules: Normalizer, groups: Groups) -> None:
        self._rules = rules
        # By first word: a phrase, and another of its group.
        self._pairs: dict[str, list[tuple[list[str], tuple[str, ...]]]] = defaultdict(list)
        for group in groups:
            phrases = [rules.words(phrase) for phrase in group]
            if not all(phrases):
                ignored = group[phrases.index([])]
                raise UsageError(f"{ignored!r} can't be an equivalence: the normalizer ignores it")
            for own in phrases:
                self._pairs[own[0]] += [(own, tuple(other)) for other in phrases if other != own]

    def words(self, text: str) -> list[str]:
        return self._rules.words(text)

    def readings(self, words: list[str], other_has_digits: bool) -> Iterator[Reading]:
        yield from self._rules.readings(words, other_has_digits)
        for start, word in enumerate(words):
            for own, other in self._pairs.get(word, ()):
                if words[start : start + len(own)] == own:
                    yield Reading(start, start + len(own), other)
