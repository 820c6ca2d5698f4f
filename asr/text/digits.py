"""Numbers written in digits, in any language: 1,250.5, 3-5, 10:30, 1/2 and 412-268-0144."""

import re
import unicodedata
from dataclasses import dataclass

from asr.text.words import digits, either

NUMERAL = r"\d+(?:[-‐‑–—.,:/⁄']\d+)*"
SLASH = "/"
# From this many digits on, an unbroken number is taken for a phone number or a code. Each of its
# digits is a word, so that one wrong digit is one error and ten are ten.
CODE_LENGTH = 7

_DASH = re.compile("[-‐‑–—]")
_DIGIT = re.compile(r"\d")
_DATE = re.compile(r"\d{4}-\d\d?-\d\d?|\d\d?-\d\d?-\d{4}")
_PHONE = re.compile(r"(?<![\d.,-])\(?(\d{3})\)?[ .-](\d{3})[ .-](\d{4})(?![.,-]?\d)")
_SPACED_DASH = re.compile(r"(?<=\d) [-–] (?=\d)")
_SPACED_THOUSANDS = re.compile(r"(?<![\d.,:-])(?<!\d )[1-9]\d{0,2}(?:[ \xa0\u202f\u2009]\d{3})+\b")


def has_digits(text: str) -> bool:
    return _DIGIT.search(text) is not None


def each_digit(number: str) -> list[str]:
    return [digits(digit) for digit in number]


@dataclass(frozen=True)
class Notation:
    decimal_mark: str | None  # None where the language, and so the mark, is unknown
    range_word: str  # stands for the dash of 3-5

    def close_gaps(self, text: str) -> str:
        """Make one written word of each number that has spaces in it."""
        if not has_digits(text):
            return text
        text = _SPACED_DASH.sub("-", _PHONE.sub(r" \1-\2-\3", text))
        if self.decimal_mark == ".":
            return text
        return _SPACED_THOUSANDS.sub(lambda match: "'".join(match[0].split()), text)

    def words(self, numeral: str) -> list[str]:
        """The words of a match of `NUMERAL`."""
        numeral = _DIGIT.sub(lambda match: str(unicodedata.decimal(match[0])), numeral)
        groups = _DASH.split(numeral.replace("⁄", SLASH))
        if len(groups) == 1:
            return self._group(groups[0])
        parts = [self._group(group) for group in groups]
        in_a_row = [word for part in parts for word in part]
        as_range = [*parts[0], self.range_word, *parts[1]]
        joined = "".join(groups)
        if joined.isdecimal() and len(joined) >= CODE_LENGTH and _is_code(groups):
            return either(each_digit(joined), in_a_row, *[as_range] * (len(groups) == 2))
        if len(groups) > 2:
            return in_a_row
        # 3-5 is most often "three to five", and 2-1 "two one".
        if (len(parts[0][0]), parts[0][0]) < (len(parts[1][0]), parts[1][0]) or "." in numeral:
            return either(as_range, in_a_row)
        return either(in_a_row, as_range)

    def _group(self, text: str) -> list[str]:
        if SLASH in text:
            parts = [self._group(part) for part in text.split(SLASH)]
            words = [word for part in parts for word in (SLASH, *part)][1:]
            return either(words, [word for word in words if word != SLASH])  # 24/7
        if ":" in text:
            return self._time(text.split(":"))
        return self._number(text)

    def _time(self, parts: list[str]) -> list[str]:
        hour = self._number(parts[0].lstrip("0") or "0")
        rest = [word for part in parts[1:] for word in self._number(part)]
        if len(parts) > 2:
            return hour + rest
        dotted = [f"{hour[0]}.{parts[1]}"]
        if parts[1] == "00":
            return either(hour, [*hour, "oclock"], hour + rest, dotted)
        if len(parts[1]) == 2:
            return either(hour + rest, dotted)
        return either(hour + rest, [*hour, self.range_word, *rest])  # a ratio

    def _number(self, text: str) -> list[str]:
        if text.isdecimal():
            if len(text) >= CODE_LENGTH or (len(text) > 1 and text[0] == "0"):
                value = text.lstrip("0") if len(text) == 2 else text  # 05 in a date is 5
                return either(each_digit(text), [value or "0"])
            return [digits(text)]
        if self.decimal_mark is None:  # 1.250 may be either
            return either(*(Notation(mark, self.range_word)._number(text) for mark in ",."))
        separator = "," if self.decimal_mark == "." else "."
        # Groups of two before the last are how India writes thousands.
        grouped = rf"([1-9]\d{{0,2}}(?:[{separator}']\d{{2,3}})*[{separator}']\d{{3}}|\d+)"
        if match := re.fullmatch(rf"{grouped}(?:[.,](\d+))?", text):
            whole = re.sub(r"\D", "", match[1])
            if self.decimal_mark == "." and match[2] and text[match.end(1)] == ",":
                return [digits(whole), digits(match[2])]  # a list without its space
            number = [digits(f"{whole}.{match[2]}" if match[2] else whole)]
            return either(number, text.split("'")) if "'" in text else number  # 2 500 mg
        return [word for part in re.split(r"\D", text) for word in self._number(part)]


def _is_code(groups: list[str]) -> bool:
    """Whether digits with dashes are a phone number or the like, and no range or date."""
    if len(groups) > 2:
        return not _DATE.fullmatch("-".join(groups))
    low, high = groups
    return not ((len(low) == len(high) and low < high) or low[-1] == high[-1] == "0")
