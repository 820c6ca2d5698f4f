"""What a user asks for with `--speakers`. Light to import: the command line checks it here."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral

from asr.errors import UsageError

MAX_SPEAKERS = 100  # that can be asked for

type Speakers = int | str | Sequence[str]  # "auto", their number, or their names
type SpeakerModelPath = str | os.PathLike[str] | None  # None is the downloaded model


@dataclass(frozen=True)
class SpeakerRequest:
    count: int | None = None  # None where it is to be found
    names: tuple[str, ...] = ()

    @classmethod
    def parse(cls, given: Speakers) -> SpeakerRequest:
        if isinstance(given, str):
            if given.strip().lower() == "auto":
                return cls()
            if not re.fullmatch(r"[-+\d\s.]*", given):
                return cls.parse(given.split(","))
            if re.fullmatch(r"\s*\d{1,9}\s*", given):
                return cls.parse(int(given))
        elif isinstance(given, Integral) and not isinstance(given, bool):
            if 1 <= (count := int(given)) <= MAX_SPEAKERS:
                return cls(count)
        elif isinstance(given, Sequence) and all(isinstance(name, str) for name in given):
            names = tuple(" ".join(name.split()) for name in given)
            if not all(names) or len(set(names)) < len(names):
                raise UsageError("each speaker needs a name of their own")
            if 1 <= len(names) <= MAX_SPEAKERS:
                return cls(len(names), names)
        raise UsageError(
            f"speakers are auto, a number from 1 to {MAX_SPEAKERS}, or names such as Ann,Ben; "
            f"not {given!r}"
        )

    def name(self, voice: int) -> str:
        """Voices are counted from 0, in the order of their first words."""
        return self.names[voice] if self.names else f"Speaker {voice + 1}"

    @property
    def setting(self) -> int | str | list[str]:
        """As a transcript's settings record it."""
        return list(self.names) or self.count or "auto"
