"""The ways to write the same words: the model must not be blamed for a reference's typography."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import accumulate, islice, pairwise

import regex
from rapidfuzz.distance import Levenshtein
from whisper_normalizer.english import EnglishNumberNormalizer

from asr.alignment.placement import Edit, splice
from asr.models.tokenizer import Tokenizer
from asr.search.forcing import Tokens
from asr.text.alignment import align_words, texts_agree
from asr.text.characters import count_unspaced
from asr.text.english_words import ABBREVIATIONS, REPLACEMENTS
from asr.text.languages import language_code
from asr.text.spelled_numbers import spell_number
from asr.text.words import Normalizer
from asr.transcription.word_times import group_words

_MARKS = ("", ",", ".", "?", "!")
_UNSPACED_MARKS = ("", ",", "，", "。", "、", "?", " ")
_PARTS = regex.compile(r"([\p{P}--[%&@']]*)(.*?)([\p{P}--[%&@]]*)", regex.V1 | regex.DOTALL)
_NEAR = 12  # characters: about two words
_READINGS = 8  # of one word; each is scored in every case and with every mark
_SAYINGS = 4  # of one number
_TO_DIGITS = EnglishNumberNormalizer(compat="whisper")


def carry_edits(edits: Sequence[Edit], text: str, other: str) -> Sequence[Edit]:
    """The same edits in another form of their text, such as one with other punctuation."""
    if text == other:
        return edits
    places = [len(other)] * (len(text) + 1)
    for block in Levenshtein.opcodes(text, other):
        for offset in range(block.src_end - block.src_start):
            places[block.src_start + offset] = min(block.dest_start + offset, block.dest_end)
    places[0] = 0
    return [Edit(places[edit.start], places[edit.end], edit.reference) for edit in edits]


@dataclass(frozen=True)
class _Unit:
    """A word of the hypothesis, or all the words of one of its errors."""

    first: int  # tokens
    stop: int
    edits: tuple[int, ...]


@dataclass(frozen=True)
class _Word:
    forms: tuple[Tokens, ...]
    marks: tuple[Tokens, ...] = ((),)  # the punctuation that may follow it


class Speller:
    """Builds lattices that keep a hypothesis's tokens, except in and beside chosen errors.

    Nothing here depends on whether a reference is in upper or lower case.
    """

    def __init__(
        self,
        tokenizer: Tokenizer,
        tokens: Tokens,
        edits: Sequence[Edit],
        normalizer: Normalizer,
        language: str | None,
    ) -> None:
        self._tokenizer, self._tokens, self._edits = tokenizer, tokens, edits
        self._normalizer, self._language = normalizer, language
        self._pieces = tokenizer.pieces(tokens)
        self._offsets = [0, *accumulate(map(len, self._pieces))]
        self.text = "".join(self._pieces)
        self._units = self._find_units()
        # Edits that share a token can only be corrected together.
        self.groups = [unit.edits for unit in self._units if unit.edits]

    def means(self, text: str, corrected: Collection[int]) -> bool:
        """Whether a text is, to the normalizer, the hypothesis with these edits made."""
        wanted = splice(self.text, [self._edits[index] for index in sorted(corrected)])
        return texts_agree(wanted, text, self._normalizer)

    def near(self, earlier: Collection[int], later: Collection[int]) -> bool:
        """Whether two errors are close enough for one to cause the other."""
        return self._edits[min(later)].start - self._edits[max(earlier)].end <= _NEAR

    def slots(
        self, corrected: Collection[int], respelled: Collection[int] = (), plain: bool = False
    ) -> list[list[Tokens]]:
        """Slots for `Lattice`. The `respelled` edits stay wrong, but get the same freedom.

        `plain` gives up punctuation and other forms, which can change what words normalize to.
        """
        free = [any(i in corrected or i in respelled for i in unit.edits) for unit in self._units]
        words: list[_Word] = []
        for index, unit in enumerate(self._units):
            start, end = self._offsets[unit.first], self._offsets[unit.stop]
            if any(edit in corrected for edit in unit.edits):
                words += self._free_words(self._corrected_text(unit), own=False, plain=plain)
            elif any(free[max(0, index - 1) : index + 2]) and not plain:
                words += self._free_words(self.text[start:end], own=True, plain=False)
            elif unit.stop > unit.first:
                words.append(_Word((self._tokens[unit.first : unit.stop],)))
        # Punctuation is chosen with the word after it, so that paths meet only at a word's end.
        slots, marks = [], _Word(()).marks
        for word in [*words, _Word(((),))]:
            slots.append(list(dict.fromkeys(mark + form for mark in marks for form in word.forms)))
            marks = word.marks
        return slots

    def _find_units(self) -> list[_Unit]:
        offsets, count = self._offsets, len(self._pieces)
        cuts = [*(word.start for word in group_words(self._pieces)), count]
        wrong: list[_Unit] = []
        for index, edit in enumerate(self._edits):
            start = edit.start
            end = start + len(self.text[start : edit.end].rstrip())
            if count_unspaced(self.text[max(0, start - 1) : edit.end + 1] + edit.reference):
                start, end = start - 1, edit.end + 1  # its tokens may join with its neighbours'
            first = max((cut for cut in cuts if offsets[cut] <= start), default=0)
            stop = min((cut for cut in cuts if offsets[cut] >= end), default=count)
            if wrong and first < wrong[-1].stop:
                wrong[-1] = _Unit(wrong[-1].first, stop, (*wrong[-1].edits, index))
            else:
                wrong.append(_Unit(first, stop, (index,)))
        right = [
            _Unit(first, stop, ())
            for first, stop in pairwise(cuts)
            if stop > first and not any(unit.first <= first < unit.stop for unit in wrong)
        ]
        return sorted(wrong + right, key=lambda unit: (unit.first, unit.stop))

    def _corrected_text(self, unit: _Unit) -> str:
        start, end = self._offsets[unit.first], self._offsets[unit.stop]
        edits = [self._edits[index] for index in unit.edits]
        shifted = [Edit(max(0, e.start - start), e.end - start, e.reference) for e in edits]
        return splice(self.text[start:end], shifted)

    def _free_words(self, text: str, own: bool, plain: bool) -> Iterator[_Word]:
        """`own` text is the model's, whose spelling is always among the choices."""
        encode, normalize = self._tokenizer.encode, self._normalizer
        if count_unspaced(text):
            yield self._unspaced_word(text, own)
            return
        for written in text.split() if plain else _groups(text, normalize):
            before, core, after = _PARTS.fullmatch(written).groups()  # type: ignore[union-attr]
            forms = _cases(core) if plain else _forms(core, normalize, self._language)
            forms = [form for form in forms if texts_agree(written, form, normalize)]
            marks = [mark for mark in _MARKS if texts_agree(written, core + mark, normalize)]
            if not forms:  # its punctuation counts
                yield _Word((encode(f" {written}"),))
                continue
            spaced = [f" {form}" for form in forms]
            if own:
                spaced.append(f" {before}{core}")
            elif not plain and normalize(f"well-{core}") == normalize(f"well {core}"):
                spaced.append(f"-{core.lower()}")
            if not normalize(written) and not own:  # a dash or a filler, which needn't be written
                spaced.append("")
            marks = [""] if plain else [*marks, after]
            yield _Word(tuple(map(encode, spaced)), tuple(map(encode, dict.fromkeys(marks))))

    def _unspaced_word(self, text: str, own: bool) -> _Word:
        bare = regex.sub(r"\p{P}", "", text).strip()
        forms = [text.rstrip(), text.strip(), bare, f" {bare}"]
        if language_code(self._language) in ("zh", "yue"):
            forms += [convert(form) for convert in _chinese_scripts() for form in forms]
        forms = [form for form in forms if texts_agree(text, form, self._normalizer)]
        marks = [m for m in _UNSPACED_MARKS if texts_agree(text, text + m, self._normalizer)]
        encode = self._tokenizer.encode
        return _Word(tuple(map(encode, dict.fromkeys(forms))), tuple(map(encode, marks)))


def _groups(text: str, normalizer: Normalizer) -> list[str]:
    """The words, with those that normalize as one, such as "ten thirty", kept together."""
    words = text.split()
    if len(words) < 2:
        return words
    groups = [span.texts(text, text)[0] for span in align_words(text, text, normalizer)]
    # What the normalizer drops comes attached to a neighbour, and is a word of its own here.
    apart = (all(not normalizer(word) for word in group.split()[1:]) for group in groups)
    return [
        word
        for group, split in zip(groups, apart, strict=True)
        for word in (group.split() if split else [group])
    ]


def _cases(word: str) -> list[str]:
    lower = word.lower()
    forms = [lower, lower.capitalize(), " ".join(map(str.capitalize, lower.split())), word.upper()]
    return list(dict.fromkeys([*forms, word]))  # as written matters only for the likes of iPhone


def _forms(word: str, normalizer: Normalizer, language: str | None) -> list[str]:
    """Candidates for writing a word or a number. The caller keeps those that mean the same."""
    word = word.replace("’", "'")
    lower = word.lower()
    # Whisper can't write a colon, a slash or a bracket.
    others = [regex.sub(r"[\p{P}--[']]+", joint, lower, flags=regex.V1) for joint in (" ", ".", "")]
    others += [joint.join(lower.split()) for joint in ("-", ", ", "")]
    others += [_TO_DIGITS(lower), normalizer(lower)]  # 21 and color, for example
    others += [short for short, long in REPLACEMENTS.items() if long == others[-1]]
    others += [short for short, names in ABBREVIATIONS.items() if lower in names]
    words = normalizer.words(lower)
    for reading in islice(normalizer.readings(words, other_has_digits=True), _READINGS):
        others.append(" ".join([*words[: reading.start], *reading.words, *words[reading.end :]]))
    if re.search(r"\d", lower):
        others += [_spell_numbers(lower, language, choice) for choice in range(_SAYINGS)]
    return list(dict.fromkeys(form for each in [word, *others] if each for form in _cases(each)))


def _spell_numbers(text: str, language: str | None, choice: int) -> str:
    """`choice` picks among the ways to say each number, of which 0 is the usual one."""

    def words(number: re.Match[str]) -> str:
        forms = spell_number(number[1], language_code(language) or "en", ordinal=bool(number[2]))
        return f" {forms[choice % len(forms)]} " if forms else number[0]

    return " ".join(re.sub(r"(\d+)(st|nd|rd|th)?:?", words, text.replace(",", "")).split())


@cache
def _chinese_scripts() -> list[Callable[[str], str]]:
    from opencc import OpenCC

    return [OpenCC("s2t").convert, OpenCC("t2s").convert]
