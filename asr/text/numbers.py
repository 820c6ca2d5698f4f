"""English numbers, in words or in digits, as digits.

Each number is one word, so "ten thirty" is `10 30`. That it may also be 1030 is a reading.
"""

from asr.text.words import digits, either, in_digits

_UNDER_TWENTY = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen"
)
_DECADES = "twenty thirty forty fifty sixty seventy eighty ninety"
_UNITS = {word: value for value, word in enumerate(_UNDER_TWENTY.split())}
_TENS = {word: 10 * value for value, word in enumerate(_DECADES.split(), 2)}
_SCALES = {"trillion": 12, "billion": 9, "million": 6, "thousand": 3, "hundred": 2}  # powers of ten
# Sign: the unit, and its hundredth part.
_CURRENCIES = {
    "$": ("dollar", "cents"),
    "€": ("euro", "cents"),
    "£": ("pound", "pence"),
    "¥": ("yen", "sen"),
    "₹": ("rupee", "paise"),
}
_SIGNS = {unit + end: sign for sign, (unit, _) in _CURRENCIES.items() for end in ("", "s")}
_SIGNS |= {sign: sign for sign in _CURRENCIES}

NUMBER_WORDS = frozenset({*_UNITS, *_TENS, *_SCALES})
ORDINAL, PLURAL = "~th", "~s"  # endings, as words of their own after a cardinal
_IRREGULAR = {
    "one": "first",
    "two": "second",
    "three": "third",
    "five": "fifth",
    "eight": "eighth",
    "nine": "ninth",
    "twelve": "twelfth",
}
# The form in which `write_numbers` expects ordinals and decades.
INFLECTED = {
    _IRREGULAR.get(word, word.replace("ty", "tie") + "th"): f"{word} {ORDINAL}"
    for word in NUMBER_WORDS
} | {word.replace("ty", "ties"): f"{word} {PLURAL}" for word in _TENS}
OPENERS = NUMBER_WORDS | {*_CURRENCIES}  # a number starts with one of these, a digit or "a"
_LONGEST = 18  # digits that scale words can multiply


def is_number(word: str) -> bool:
    return word[0].isdecimal() and word[-1].isdecimal()


def write_numbers(words: list[str]) -> list[str]:
    """Replace each number in lower-case words. Sums come as `$ 5`, and 5th as `5 ~th`."""
    reader = _Reader(words)
    written: list[str] = []
    resume = 0
    for index, word in enumerate(words):
        if index < resume:
            continue
        if (
            word in OPENERS
            or word[0].isdecimal()
            or (word == "a" and index + 1 < len(words) and words[index + 1] in _SCALES)
        ):
            reader.position = index
            if amount := reader.amount():
                written += amount
                resume = reader.position
                continue
        written.append(word)
    return written


def ordinal(number: str) -> str:
    endings = {} if number[-2:-1] == "1" else {"1": "st", "2": "nd", "3": "rd"}
    return number + endings.get(number[-1], "th")


class _Reader:
    """Recursive descent. A method that finds nothing leaves the position where it was."""

    def __init__(self, words: list[str]) -> None:
        self.words = words
        self.position = 0

    def peek(self, ahead: int = 0) -> str:
        index = self.position + ahead
        return self.words[index] if index < len(self.words) else ""

    def take(self, *expected: str) -> bool:
        found = tuple(self.words[self.position : self.position + len(expected)]) == expected
        self.position += len(expected) * found
        return found

    def amount(self) -> list[str]:
        """A number with its ending or its currency."""
        sign = self.peek() if self.peek() in _CURRENCIES else None
        self.position += sign is not None
        start = self.position
        number = self.decimal()
        if not number:
            return []
        said = self.words[start : self.position]
        ending = ORDINAL if self.take(ORDINAL) else PLURAL if self.take(PLURAL) else ""
        if ending:
            number = ordinal(number) if ending == ORDINAL else number + "s"
        if in_digits(said[0]):
            number = said[0] if number == said[0] else digits(number)
        elif len(said) == 2 and said[0] in _TENS and said[1] in _UNITS:
            # "A twenty second delay", and "twenty, one" where the comma isn't written.
            last = str(_UNITS[said[1]])
            parts = [str(_TENS[said[0]]), ordinal(last) if ending == ORDINAL else last]
            number = either([number], parts)[0]
        elif said[1:2] == ["hundred"] and len(number) == 3 and number.isdecimal():
            # The "eight hundred five" of a phone number that goes on with 555.
            number = either([number], f"{number[0]}00{number[1:].lstrip('0')}")[0]
        opens_next = self.peek() in _CURRENCIES and self.peek(1)[:1].isdecimal()  # in 2020 $5 was
        if not (sign or ending or opens_next) and self.peek() in _SIGNS:
            sign = _SIGNS[self.peek()]
            self.position += 1
        return self.money(number, sign) if sign else [number]

    def money(self, number: str, sign: str) -> list[str]:
        unit, part = _CURRENCIES[sign]
        whole, _, cents = number.partition(".")
        if len(cents) != 2:
            whole, start = number, self.position
            self.take("and")
            cents = self.small()
            if not (cents and (self.take(part) or self.take(part.rstrip("s")))):
                self.position, cents = start, ""
        cents = cents.lstrip("0")
        # "$5 bill" is said "five dollar bill", so the number alone decides the plural.
        words = [whole, unit if whole == "1" or unit == "yen" else unit + "s"]
        if not cents:
            return either(words, ["a", unit]) if whole == "1" else words
        if whole == "0":
            return [cents, part]
        return either([*words, cents, part], [*words, cents], [whole, cents])

    def decimal(self) -> str:
        whole = self.cardinal(_SCALES["trillion"] + 1)
        if not whole or "." in whole:
            whole, _, fraction = whole.partition(".")
        else:
            fraction = self.fraction()
        if not fraction:
            return whole
        if power := _SCALES.get(self.peek()):  # 2.5 million
            self.position += 1
            whole, fraction = whole + fraction[:power].ljust(power, "0"), fraction[power:]
            whole = whole.lstrip("0") or "0"
        return f"{whole}.{fraction}" if fraction else whole

    def fraction(self) -> str:
        """The digits that "point oh five" or "and a half" put after the decimal point."""
        start, found = self.position, ""
        # "A million and a half" isn't 1000000.5.
        if self.words[start - 1] not in _SCALES and self.take("and", "a", "half"):
            return "5"
        if self.take("point"):
            while part := "0" if self.take("oh") else self.small():
                found += part
                if in_digits(part):
                    break
        if not found.isdecimal() or self.peek() == ORDINAL:
            self.position, found = start, ""
        return found

    def cardinal(self, limit: int) -> str:
        """One number whose scale words are all below 10 ** limit."""
        if self.peek() == "a" and 0 < _SCALES.get(self.peek(1), 0) < limit:
            self.position += 1
        number = self.small()
        previous = 0
        while (
            previous < (power := _SCALES.get(self.peek(), 0)) < limit
            and len(number) < _LONGEST
            and "." not in number
        ):
            self.position += 1
            value, previous = int(number or 1) * 10**power, power
            start = self.position
            self.take("and")
            # In "two hundred 50 mg tablets", what was written apart stays apart.
            apart = self.peek() == "a" or self.peek() in _SCALES or in_digits(self.peek())
            rest = "" if apart else self.cardinal(power)
            # In "one hundred and two hundred", the second number is not part of the first.
            if 0 < len(rest) <= power and int(rest) and _SCALES.get(self.peek()) != power:
                value += int(rest)
            else:
                self.position = start
            number = str(value)
        return number

    def small(self) -> str:
        """A number in digits, or one under a hundred in words."""
        word = self.peek()
        if in_digits(word):
            self.position += 1
            return word
        value = _UNITS.get(word, _TENS.get(word))
        if value is None:
            return ""
        self.position += 1
        if word in _TENS and 0 < _UNITS.get(self.peek(), 0) < 10:
            value += _UNITS[self.peek()]
            self.position += 1
        return str(value)
