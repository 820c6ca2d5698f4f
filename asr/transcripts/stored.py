"""What a transcript's JSON may hold. Nearly every key may be missing, and others are ignored."""

import json
import re
from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from asr.errors import AsrError
from asr.files import check_nesting
from asr.transcripts.transcript import Alternative
from asr.transcripts.writers import FORMAT_VERSION

_LATEST = 1e9  # seconds
_SPACE = re.compile(r"\s*")
Seconds = Annotated[float, Field(ge=0, le=_LATEST)]


class _Object(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _null_is_missing(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            raise ValueError("it should be a JSON object")
        # NaN, which differs from itself, is how Python's own JSON writes a missing number.
        return {key: each for key, each in given.items() if each is not None and each == each}


class _Timed(_Object):
    start: Seconds | None = None
    end: Seconds | None = None
    speaker: str | None = None

    @model_validator(mode="after")
    def _in_order(self) -> _Timed:
        if self.start is not None and self.end is not None and self.end < self.start:
            raise ValueError(f"it ends at {self.end:g} s, before its start at {self.start:g} s")
        return self


class StoredWord(_Timed):
    word: str
    probability: float = Field(1.0, ge=0, le=1)
    alternatives: tuple[str, ...] = ()


class StoredSegment(_Timed):
    text: str | None = None
    words: tuple[StoredWord, ...] = ()
    avg_logprob: float = 0.0
    channel: str | None = None
    language: str | None = None
    checksum: str | None = None


class StoredTranscript(_Object):
    segments: tuple[StoredSegment, ...]
    file: str | None = None
    text: str | None = None
    language: str | None = None
    language_probability: float | None = None
    start: Seconds = 0.0
    duration: Seconds = 0.0
    model: str | None = None
    n_best: tuple[Alternative, ...] = ()
    warnings: tuple[str, ...] = ()
    settings: dict[str, Any] = {}
    checksum: str | None = None


def parse(text: str, name: str) -> Iterator[tuple[str, StoredTranscript]]:
    """Each transcript of a JSON text or of JSON Lines, with its place for messages."""
    documents = list(_documents(text, name))
    if not documents:
        raise AsrError(f"{name}: it is empty")
    for number, document in enumerate(documents, 1):
        place = f"{name}: transcript {number}" if len(documents) > 1 else name
        if not isinstance(document, dict) or "segments" not in document:
            raise AsrError(f"{place}: not a transcript, since it has no `segments`")
        if isinstance(version := document.get("format_version"), int) and version > FORMAT_VERSION:
            raise AsrError(f"{place}: format version {version} needs a newer asr")
        try:
            yield place, StoredTranscript.model_validate(document)
        except ValidationError as error:
            first = error.errors()[0]
            keys = "".join(f"[{k}]" if isinstance(k, int) else f".{k}" for k in first["loc"])
            cause = first["msg"].removeprefix("Value error, ")
            raise AsrError(f"{place}: {keys[1:]}: {cause[0].lower()}{cause[1:]}") from error


def _documents(text: str, name: str) -> Iterator[Any]:
    check_nesting(text, name)
    decoder, position = json.JSONDecoder(), 0
    while (space := _SPACE.match(text, position)) and space.end() < len(text):
        try:
            document, position = decoder.raw_decode(text, space.end())
        except json.JSONDecodeError as error:
            hint = "; `asr align` gives times to other formats" * (error.pos == 0 or position > 0)
            place = f"{name}:{error.lineno}:{error.colno}"
            raise AsrError(f"{place}: not valid JSON: {error.msg}{hint}") from error
        except ValueError as error:
            raise AsrError(f"{name}: not valid JSON: a number is too long") from error
        yield from document if isinstance(document, list) else [document]
