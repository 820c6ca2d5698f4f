"""English numbers, in words or in digits, as one string of digits.

Digits don't say how they were spoken: 1030 may be "ten thirty", "one oh three oh" or "a thousand
and thirty". So numbers that follow each other are joined, which gives all of these one form.
"""

_UNDER_TWENTY = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen"
)
_DECADES = "twenty thirty forty fifty sixty seventy eighty ninety"
_UNITS = {word: value for value, word in enumerate(_UNDER_TWENTY.split())}
_TENS = {word: 10 * value for value, word in enumerate(_DECADES.split(), 2)}
_SCALES = {"trillion": 12, "billion": 9, "million": 6, "thousand": 3, "hundred": 2}  # powers of ten
_DIGITS = {word for word, value in _UNITS.items() if value < 10}
_ZEROS = {"oh", "o"}
_REPEATS = {"double": 2, "triple": 3}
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
_OPENERS = NUMBER_WORDS | {"a", *_ZEROS, *_REPEATS, *_CURRENCIES}


def write_numbers(words: list[str]) -> list[str]:
    """Replace each number in lower-case words. Decimals come as `3 point 5`, sums as `$ 5`."""
    reader = _Reader(words)
    written: list[str] = []
    resume = 0
    for index, word in enumerate(words):
        if index < resume:
            continue
        if word in _OPENERS or word.isdecimal():
            if word == "a" and _SCALES.keys().isdisjoint(words[index + 1 : index + 2]):
                written.append(word)  # the common case, without the cost of the descent
                continue
            reader.position = index
            if amount := reader.amount():
                written += amount
                resume = reader.position
                continue
        written.append(word)
    return written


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
        number = self.decimal()
        if not number:
            return []
        if self.take(ORDINAL):
            endings = {} if number[-2:-1] == "1" else {"1": "st", "2": "nd", "3": "rd"}
            return [number + endings.get(number[-1], "th")]
        if self.take(PLURAL):
            return [number + "s"]
        opens_next = self.peek() in _CURRENCIES and self.peek(1).isdecimal()  # in 2020 $5 bought
        if not sign and self.peek() in _SIGNS and not opens_next:
            sign = _SIGNS[self.peek()]
            self.position += 1
        return self.money(number, sign) if sign else [_readable(number)]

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
        words = [_readable(whole), unit if whole == "1" or unit == "yen" else unit + "s"]
        if not cents:
            return words
        return [*(words if whole != "0" else []), _readable(cents), part]

    def decimal(self) -> str:
        whole = self.run(_SCALES["trillion"] + 1)
        if not whole:
            return ""
        start = self.position
        if self.take("and", "a", "half"):
            fraction = "5"
            if self.words[start - 1] in _SCALES:  # "a million and a half" isn't 1000000.5
                fraction = ""
        else:
            fraction = self.run(0) if self.take("point") else ""
        if not fraction:
            self.position = start
            return whole
        if power := _SCALES.get(self.peek()):  # 2.5 million
            self.position += 1
            whole, fraction = whole + fraction[:power].ljust(power, "0"), fraction[power:]
            whole = whole.lstrip("0") or "0"
        return f"{whole}.{fraction}" if fraction else whole

    def run(self, limit: int) -> str:
        """Numbers in a row, joined. `limit` is 0 after a decimal point."""
        digits = ""
        while True:
            start, word = self.position, self.peek()
            if word in _ZEROS:
                # "Oh, one more" and "just one, oh well" hold no zero.
                beside = sum(self.peek(ahead) in _DIGITS | _ZEROS for ahead in (1, 2))
                followed = self.peek(1) in _DIGITS | _ZEROS
                leading = beside == 2 and not {self.peek(1), self.peek(2)} <= _ZEROS
                if not (leading or not limit or len(digits) > 2 or (digits and followed)):
                    return digits
                self.position += 1
                part = "0"
            elif word in _REPEATS and self.peek(1) in _DIGITS | _ZEROS:
                part = str(_UNITS.get(self.peek(1), 0)) * _REPEATS[word]
                self.position += 2
            elif digits and word == "a":
                return digits
            else:
                part = self.cardinal(limit)
            if not part or (digits and self.peek() == ORDINAL):  # "one second" isn't 12th
                self.position = start
                return digits
            digits += part

    def cardinal(self, limit: int) -> str:
        """One number whose scale words are all below 10 ** limit."""
        if self.peek() == "a" and 0 < _SCALES.get(self.peek(1), 0) < limit:
            self.position += 1
        digits = self.small()
        previous = 0
        while previous < (power := _SCALES.get(self.peek(), 0)) < limit and len(digits) < 20:
            self.position += 1
            value, previous = int(digits or 1) * 10**power, power
            start = self.position
            self.take("and")
            rest = "" if self.peek() == "a" or self.peek() in _SCALES else self.cardinal(power)
            # In "one hundred and two hundred", the second number is not part of the first.
            if 0 < len(rest) <= power and int(rest) and _SCALES.get(self.peek()) != power:
                value += int(rest)
            else:
                self.position = start
            digits = str(value)
        return digits

    def small(self) -> str:
        """A number in digits, or one under a hundred in words."""
        word = self.peek()
        if word.isdecimal():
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


def _readable(number: str) -> str:
    return "one" if number == "1" else number  # more often a pronoun than a number
