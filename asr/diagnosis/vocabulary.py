"""A vocabulary of the terms that were missed: its file, and its folds for a fair trial."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import count
from pathlib import Path

from xxhash import xxh3_64_hexdigest

from asr.datasets.test_sets import Utterance
from asr.diagnosis.lexicon import Lexicon
from asr.diagnosis.results import UnknownWord
from asr.errors import AsrError
from asr.files import cache_folder, write_text
from asr.text.characters import fold

_MOST_TERMS = 500
_FOLDS = 5


def missed_terms(missed: Iterable[str], lexicon: Lexicon) -> tuple[UnknownWord, ...]:
    """Each term once, the most often missed first."""
    spellings: dict[str, str] = {}
    counts = Counter(spellings.setdefault(fold(word), word) for word in missed)
    return tuple(
        UnknownWord(word, times, max(times, lexicon.occurrences[fold(word)]))
        for word, times in counts.most_common(_MOST_TERMS)
    )


def held_out_vocabularies(
    utterances: Sequence[Utterance], missed: Sequence[Sequence[str]], terms: Sequence[str]
) -> list[tuple[str, ...]] | None:
    """For each utterance, those of the terms that were missed in other folds of the recordings.

    `missed` has each utterance's own. None if there is only one recording.
    """
    numbers: dict[object, int] = {}
    # Parts of one file are one recording. Audio that is held in memory has no path.
    recordings = (each.source.path or id(each.source.audio) for each in utterances)
    folds = [numbers.setdefault(each, len(numbers)) % _FOLDS for each in recordings]
    if len(numbers) < 2:
        return None
    lists = {}
    for held_out in set(folds):
        others = (words for own, words in zip(folds, missed, strict=True) if own != held_out)
        known = {fold(word) for words in others for word in words}
        lists[held_out] = tuple(term for term in terms if fold(term) in known)
    return [lists[each] for each in folds]


def write_vocabulary(terms: Sequence[str]) -> Path | None:
    """Write the list where no other file is replaced, not even an edited copy of it.

    None if the cache folder can't be written: the diagnosis is worth having without the file.
    """
    text = "".join(f'"{term}"\n' if "," in term or ";" in term else f"{term}\n" for term in terms)
    name = f"terms-{xxh3_64_hexdigest(text.encode())[:8]}"
    for copy in count(1):
        path = cache_folder() / "vocabularies" / f"{name}{f'-{copy}' * (copy > 1)}.txt"
        try:
            if not path.exists():
                write_text(path, text)
            if path.read_bytes() == text.encode():
                return path.absolute()
        except AsrError, OSError:
            break
    return None
