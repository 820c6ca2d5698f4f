"""Which part of a corpus is read: train, dev or test."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from asr.errors import UsageError

# In order of precedence: Kaldi's `train_dev` is a dev part.
_WORDS = {
    "test": {"test", "tests", "testing", "testset", "tst", "eval", "evaluation"},
    "dev": {"dev", "devel", "development", "devset", "val", "valid", "validation"},
    "train": {"train", "training", "trainset"},
}
_FILLERS = {"clean", "other", "set", "data", "split", "manifest", "metadata", "all", "of"}

Where = tuple[str, ...]  # the folders down to a manifest and its name, or the value of a column


@dataclass(frozen=True)
class Split:
    """The part that a reader is asked for."""

    name: str | None = None  # as the user gave it
    default: str = "test"  # the kind that is read where there are several and none is named
    flag: str = "--split"  # how the user names one
    is_output: bool = False  # a system's output needn't have the parts that its references have

    def choose(self, places: Collection[Where], corpus: Path) -> set[Where] | None:
        """The places to read. None if they have no parts to choose from."""
        labels = _labels(places)
        kinds = {place: kind_of(label) for place, label in labels.items()}
        if self.name:
            exact = {place for place in places if self.name.lower() in map(str.lower, place)}
            if self.name.lower() not in _WORDS and exact:
                return exact
            named = {place for place in places if _fits(self.name, place, labels[place])}
            return named or None
        if not any(kinds.values()):
            return None
        chosen = {place for place, kind in kinds.items() if kind == self.default}
        # Beside test.tsv, Common Voice has validated.tsv and others, which repeat its rows.
        folders = {place[:-1] for place in chosen}
        if chosen and all(kind or place[:-1] in folders for place, kind in kinds.items()):
            return chosen
        if self.is_output or (len(set(kinds.values())) == 1 and self.default != "train"):
            return set(places)
        doubt = "which part is meant?" if chosen else f"it has no {self.default} part."
        raise UsageError(
            f"{corpus}: {doubt} It has {listing(places)}. Name one with {self.flag}, or give `all`"
        )

    def check_unsplit(self, path: Path) -> None:
        """For a set without parts: its own name must not contradict what was asked for."""
        names = [path.absolute().parent.name, path.name.partition(".")[0]]
        if self.name and self.name != "all" and not self.is_output:
            if not any(_fits(self.name, (name,), name) for name in names):
                raise UsageError(f"{path} has no part named {self.name!r}")
        elif self.default == "train" and not self.name and _is_test_part(path):
            raise UsageError(
                f"{path} is a test part, by its name. To train on it all the same, set "
                f'{self.flag} to "all"'
            )


def kind_of(name: str) -> str | None:
    words = set(_words(name))
    return next((kind for kind, own in _WORDS.items() if words & own), None)


def listing(places: Collection[Where], among: Collection[Where] = ()) -> str:
    """The parts' names, for a message."""
    labels = _labels(among or places)
    names = sorted({labels[place] or "what has no part's name" for place in places})
    return ", ".join(names[:12]) + ", and more" * (len(names) > 12)


def _labels(places: Collection[Where]) -> dict[Where, str]:
    """The name of the part that each place is in: the outermost that says train, dev or test.

    A name that all places share, as in `asr_test/train` and `asr_test/dev`, is tried last.
    """
    shared = 0
    for names in zip(*places, strict=False):
        if len(set(names)) > 1:
            break
        shared += 1

    def label(place: Where) -> str:
        names = [name for name in place[shared:] + place[:shared] if name]
        return next(filter(kind_of, names), names[0] if names else "")

    return {place: label(place) for place in places}


def _fits(name: str, place: Where, label: str) -> bool:
    """Whether a place is in the part that a user named, as `test-clean` is in `test`."""
    if any(name.lower() in words for words in _WORDS.values()):
        return kind_of(label) == kind_of(name)
    pattern = re.compile(rf"(?<![a-z\d]){re.escape(name.lower())}(?![a-z\d])")
    return any(pattern.search(each.lower()) for each in place)


def _is_test_part(path: Path) -> bool:
    """Whether a set's own name is such as test-clean, an4_test.csv or test/text.

    A name that only has the word in it, such as `test_of_new_microphones`, is not.
    """
    path = path.absolute()
    own = path.name if path.is_dir() else path.name.partition(".")[0]
    if path.is_dir() or kind_of(own):
        words = [word for word in _words(own) if word not in _FILLERS][-1:]
    else:
        words = [word for word in _words(path.parent.name) if word not in _FILLERS]
    return bool(words) and all(kind_of(word) == "test" for word in words)


def _words(name: str) -> Sequence[str]:
    return re.findall("[a-z]+", name.lower())
