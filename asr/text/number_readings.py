"""The other readings of English numbers, once `write_numbers` has put them in digits."""

from collections.abc import Iterator

from asr.text.digits import CODE_LENGTH, SLASH
from asr.text.english_words import FRACTIONS, MONTHS
from asr.text.numbers import is_number, ordinal
from asr.text.words import Reading, in_digits

_REPEATS = {"double": 2, "triple": 3}
_SLASH_NAMES = (("over",), ("out", "of"), ("slash",), ("of",), ("by",))
_DECIMALS = {("1", "2"): "5", ("1", "4"): "25", ("3", "4"): "75"}


def number_readings(words: list[str], other_has_digits: bool) -> Iterator[Reading]:
    padded = [*words, " ", " "]  # so that index -1 and those past the end hold no word
    for index, word in enumerate(words):
        before, after = padded[index - 1], padded[index + 1]
        if word == SLASH:
            yield from _slash(padded, index)
        elif word == "oh" and any(is_number(each) for each in (before, after, padded[index + 2])):
            yield Reading(index, index + 1, ("0",))
        elif is_number(word):
            if word.startswith("0."):
                yield Reading(index, index + 1, ("point", *word[2:]))
                yield Reading(index, index + 1, ("point", word[2:]))
            elif in_digits(word) and (before in MONTHS or after in MONTHS):
                yield Reading(index, index + 1, (ordinal(word),))
        if other_has_digits and _spoken_digits(padded, index)[0]:
            yield from _in_a_row(padded, index)


def _spoken_digits(words: list[str], index: int) -> tuple[str, int]:
    """The digits that the words at an index give a longer number, and the index after them."""
    word = words[index]
    if word in _REPEATS and len(digit := _spoken_digits(words, index + 1)[0]) == 1:
        return digit * _REPEATS[word], index + 2
    if word == "oh":
        return "0", index + 1
    return (word if word[0].isdecimal() and not in_digits(word) else ""), index + 1


def _in_a_row(words: list[str], start: int) -> Iterator[Reading]:
    """What numbers in words may be in digits: "nineteen oh five", "ten thirty", "double four"."""
    first, end = _spoken_digits(words, start)
    if len(first) > 1 and first.isdecimal():  # a part of a phone number
        yield Reading(start, end, tuple(first), needs_digits=True)
    if end - start > 1:
        yield Reading(start, end, (first,), needs_digits=True)
    rest = ""
    while (first + rest).isdecimal() and len(first + rest) < CODE_LENGTH:
        part, end = _spoken_digits(words, end)
        if not (part and (is_number(part) or part.endswith("0s"))):  # "one second" isn't 12nd
            return
        rest += part
        yield Reading(start, end, (first + rest,), needs_digits=True)
        if len(rest) == 2:  # a time or a price
            yield Reading(start, end, (f"{first}.{rest}",), needs_digits=True)


def _slash(words: list[str], index: int) -> Iterator[Reading]:
    yield from (Reading(index, index + 1, name) for name in _SLASH_NAMES)
    whole, top, bottom = words[index - 2], words[index - 1], words[index + 1]
    if index == 0 or not is_number(bottom):
        return
    names = FRACTIONS.get(bottom, [])
    for name in [*names, ordinal(bottom)]:
        forms = [(top, name), ("a", name), (name,)] if top == "1" else [(top, name)]
        for form in forms:
            yield Reading(index - 1, index + 2, form)
            if is_number(whole):
                yield Reading(index - 1, index + 2, ("and", *form))
    if whole.isdecimal() and (top, bottom) in _DECIMALS:
        yield Reading(index - 2, index + 2, (f"{whole}.{_DECIMALS[top, bottom]}",))
