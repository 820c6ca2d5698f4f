"""How much a server takes on. Light to import: the command line reads its defaults here."""

import math
from dataclasses import dataclass
from numbers import Real

from asr.errors import UsageError

MAX_WIDTH = 32  # of the beam that a request asks for
MAX_PROMPT = 100_000  # characters
MAX_TERMS, LONGEST_TERM = 2000, 100  # of a request's vocabulary; characters
STALLED_SECONDS = 60.0  # for which an upload may send nothing
# A long recording holds up to 100 MB while it is decoded, so only some are decoded at once.
LONG_SECONDS, LONG_AT_ONCE = 600.0, 8


@dataclass(frozen=True)
class Limits:
    """Those that a user can set."""

    upload_mb: float = 10_000  # millions of bytes in a request
    hours: float = 24  # of one recording
    requests: int = 64  # that are being uploaded, waiting or running

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if not (isinstance(value, Real) and 0 < float(value) < math.inf):
                raise UsageError(f"max_{name} must be a number above 0, not {value!r}")
