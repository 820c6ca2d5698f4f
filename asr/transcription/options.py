"""How to transcribe. Light to import: the command line reads its defaults here."""

import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from difflib import get_close_matches
from numbers import Integral, Real
from typing import Any, TypedDict

from asr.errors import UsageError
from asr.text.languages import language_code

MAX_BEAM_SIZE = 3000

Progress = Callable[[float, float], None]  # (done, total)


class OptionArguments(TypedDict, total=False):
    """The keyword arguments of every call that decodes."""

    language: str | Sequence[str] | None
    task: str
    beam_size: int
    alpha: float
    vocabulary: Iterable[str]
    n_best: int
    speech_detection: bool
    refine_times: bool


@dataclass(frozen=True)
class Options:
    """Settings of one run, checked and in one form."""

    language: str | None = None  # one code fixes it, several with commas limit its detection
    task: str = "transcribe"
    beam_size: int = 5
    alpha: float = 0.7
    vocabulary: tuple[str, ...] = ()
    n_best: int = 1
    speech_detection: bool = True
    refine_times: bool = True  # Parakeet's word times are rougher without, and it is faster

    @classmethod
    def from_arguments(cls, arguments: Mapping[str, Any]) -> Options:
        names = [field.name for field in fields(cls)]
        for name in arguments.keys() - names:
            similar = get_close_matches(name, names, 1)
            hint = (
                f"did you mean {similar[0]}?"
                if similar
                else f"the decoding options are {', '.join(names)}"
            )
            raise UsageError(f"there is no option {name!r}; {hint}")
        return cls(**arguments)

    def __post_init__(self) -> None:
        object.__setattr__(self, "vocabulary", _terms(self.vocabulary))
        object.__setattr__(self, "language", ",".join(_language_codes(self.language)) or None)
        if self.task not in ("transcribe", "translate"):
            raise UsageError(f"the task is transcribe or translate, not {self.task!r}")
        for name, what in (("beam_size", "the beam size"), ("n_best", "n-best")):
            value = getattr(self, name)
            if not (isinstance(value, Integral) and 1 <= int(value) <= MAX_BEAM_SIZE):
                raise UsageError(f"{what} is from 1 to {MAX_BEAM_SIZE}, not {value!r}")
            object.__setattr__(self, name, int(value))
        if not (isinstance(self.alpha, Real) and 0 <= self.alpha <= 2):
            raise UsageError(f"alpha is from 0 to 2, not {self.alpha!r}")
        object.__setattr__(self, "alpha", float(self.alpha))

    @property
    def languages(self) -> tuple[str, ...]:
        """Those that the speech may be in. None are listed where it may be in any."""
        return tuple(self.language.split(",")) if self.language else ()

    @property
    def fixed_language(self) -> str | None:
        return self.language if len(self.languages) == 1 else None

    @property
    def width(self) -> int:
        """Of the beam that is searched: an N-best list needs at least N."""
        return max(self.beam_size, self.n_best)


def _terms(vocabulary: Any) -> tuple[str, ...]:
    listed = isinstance(vocabulary, Iterable) and not isinstance(vocabulary, str)
    terms = list(vocabulary) if listed else [None] * (vocabulary is not None)
    if not all(isinstance(term, str) for term in terms):
        raise UsageError("the vocabulary is a list of terms, each a string")
    cleaned = (" ".join(unicodedata.normalize("NFC", str(term)).split()) for term in terms)
    return tuple(dict.fromkeys(filter(None, cleaned)))


def _language_codes(given: Any) -> list[str]:
    names = given if isinstance(given, list | tuple) else str(given or "").split(",")
    codes = []
    for name in (str(each).strip() for each in names):
        if name.lower() in ("", "auto"):
            continue
        if (code := language_code(name)) is None:
            raise UsageError(f"there is no language {name!r}; give a code such as de, or a name")
        codes.append(code)
    return list(dict.fromkeys(codes))
