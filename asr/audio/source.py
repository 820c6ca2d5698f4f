"""A recording, or a part of one. Light to import."""

import io
import math
import os
from contextlib import suppress
from dataclasses import dataclass
from numbers import Integral, Real
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from asr.audio import SAMPLE_RATE
from asr.audio.shared_file import SharedFile
from asr.errors import UsageError

if TYPE_CHECKING:
    from numpy.typing import NDArray

type Audio = (
    str | os.PathLike[str] | bytes | bytearray | memoryview | IO[bytes] | io.IOBase | NDArray[Any]
)
LOWEST_RATE, HIGHEST_RATE = 1_000, 3_072_000  # hertz


@dataclass(frozen=True, eq=False)
class Source:
    """A recording, or a part of one. It can be read any number of times.

    `audio` is a path, the bytes of a file, a binary file object, or an array of samples. It is
    kept as a Path, bytes, a SharedFile or a NumPy array.
    """

    audio: Audio | SharedFile
    start: float = 0.0  # seconds
    end: float | None = None  # seconds; None is the end of the recording
    language: str | None = None  # used where the options name no language
    channel: int | None = None  # from 0; None mixes all channels
    label: str | None = None  # how messages name it, if not by its path
    track: int | None = None  # from 1; None finds the speech on all audio tracks
    sample_rate: int = SAMPLE_RATE  # hertz, of an array; a file states its own

    def __post_init__(self) -> None:
        object.__setattr__(self, "audio", _stored_form(self.audio))
        self._convert("start", Real, float, "a number of seconds", optional=False)
        self._convert("end", Real, float, "a number of seconds")
        self._convert("language", str, str, "a string")
        self._convert("channel", Integral, int, "a whole number")
        self._convert("label", str, str, "a string")
        self._convert("track", Integral, int, "a whole number")
        if not 0 <= self.start < math.inf:
            raise UsageError(f"the start must be 0 or later, not {self.start:g}")
        if self.end is not None and not self.start < self.end:
            raise UsageError(
                f"the end ({self.end:g} s) must come after the start ({self.start:g} s)"
            )
        if self.channel is not None and self.channel < 0:
            raise UsageError(f"channels are counted from 0, so there is none at {self.channel}")
        if self.track is not None and self.track < 1:
            raise UsageError(f"tracks are counted from 1, so there is no track {self.track}")
        rate = checked_rate(self.sample_rate)
        object.__setattr__(self, "sample_rate", rate)
        if rate != SAMPLE_RATE and isinstance(self.audio, Path | bytes | SharedFile):
            raise UsageError("sample_rate is only for arrays; a file states its own rate")

    def _convert(
        self, field: str, accepted: type, kept: type, wanted: str, optional: bool = True
    ) -> None:
        value = getattr(self, field)
        if value is None and optional:
            return
        if isinstance(value, bool) or not isinstance(value, accepted):
            raise UsageError(f"{field} must be {wanted}, not {value!r}")
        object.__setattr__(self, field, kept(value))

    @property
    def path(self) -> Path | None:
        """The recording's file, if it was given as a path."""
        return self.audio if isinstance(self.audio, Path) else None

    @property
    def name(self) -> str:
        if self.label:
            return self.label
        if isinstance(self.audio, SharedFile):
            return self.audio.name
        return str(self.path or ("bytes" if isinstance(self.audio, bytes) else "array"))

    def __repr__(self) -> str:
        return f"Source({self.name!r}, start={self.start}, end={self.end})"


def checked_rate(rate: float) -> int:
    if not (isinstance(rate, Real) and LOWEST_RATE <= rate <= HIGHEST_RATE):
        raise UsageError(
            f"sample_rate is in hertz, from {LOWEST_RATE:,} to {HIGHEST_RATE:,}, not {rate!r}"
        )
    return round(rate)


def _stored_form(audio: Any) -> Path | bytes | SharedFile | NDArray[Any]:
    if isinstance(audio, SharedFile):
        return audio
    if isinstance(audio, str | os.PathLike):
        path = Path(os.fsdecode(audio))
        with suppress(OSError):  # reading it will name the cause
            if path.is_fifo():
                return SharedFile(path)
        return path
    if isinstance(audio, bytes | bytearray | memoryview):
        return bytes(audio)
    if hasattr(audio, "read"):
        return SharedFile(audio)
    if hasattr(audio, "__array__") or hasattr(audio, "__len__"):
        return _checked_array(audio)
    raise UsageError(
        f"audio is a path, bytes, a binary file object or an array, not {type(audio).__name__}"
    )


def _checked_array(audio: Any) -> NDArray[Any]:
    import numpy as np

    wanted = "an array of audio holds floats or signed integers, as [samples] or in two dimensions"
    try:
        array = np.asarray(audio)
    except (TypeError, ValueError, RuntimeError) as error:  # ragged lists, tensors on a GPU
        raise UsageError(f"{wanted}: {error}") from error
    if array.ndim not in (1, 2) or array.dtype.kind not in "fi":
        raise UsageError(f"{wanted}; this {type(audio).__name__} has {array.dtype} {array.shape}")
    return array
