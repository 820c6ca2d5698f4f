"""A recording, or a part of one. Light to import."""

from __future__ import annotations

import math
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from asr.errors import UsageError

if TYPE_CHECKING:
    import numpy as np


@dataclass(frozen=True, eq=False)
class Source:
    """A recording, or a part of one."""

    audio: Path | np.ndarray  # a file, or samples at 16 kHz
    start: float = 0.0  # seconds
    end: float | None = None  # seconds; None is the end of the recording
    language: str | None = None  # used where the options name no language
    channel: int | None = None  # from 0; None mixes all channels
    label: str | None = None  # how messages name it, if not by its path

    def __post_init__(self) -> None:
        if not 0 <= self.start < math.inf:
            raise UsageError(f"the start must be 0 or later, not {self.start}")
        if self.end is not None and not self.start < self.end:
            raise UsageError(f"the end ({self.end} s) must come after the start ({self.start} s)")

    @property
    def name(self) -> str:
        return self.label or (str(self.audio) if isinstance(self.audio, Path) else "array")
