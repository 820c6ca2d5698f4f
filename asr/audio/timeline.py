"""Placing a track's decoded frames in time.

Frames follow each other sample by sample. Their timestamps are too coarse to place them, and
only show where audio is missing, or where a new clock begins.
"""

from dataclasses import dataclass

from asr.audio.damage import MISSING, UNDECODABLE, Damage
from asr.audio.source import HIGHEST_RATE, LOWEST_RATE
from asr.errors import AudioError

_JITTER = 0.1  # seconds that a timestamp may be off
_EXACT = 0.002  # seconds; the same where timestamps count samples, or audio is known to be lost
_LONGEST_GAP = 86_400.0  # seconds; a larger jump is a new clock
_LONGEST_BROADCAST_GAP = 3_600.0  # seconds; each broadcast's clock begins at some arbitrary time

# Formats that are a plain list of frames, whose timestamps FFmpeg makes up.
UNTIMED_FORMATS = {"mp3", "aac", "loas", "ac3", "eac3", "dts", "amr"}


@dataclass
class Timeline:
    """All that is needed to place the next frame, so that a copy can go on from there."""

    format: str
    shift: float  # seconds to add to a timestamp
    rate: int = 1  # hertz
    position: int = 0  # of the next frame, in samples at `rate`
    drift: float = 0.0  # seconds by which the last timestamp was later than its frame's position
    lost: float | None = None  # about how many seconds failed to decode since the last frame

    def __post_init__(self) -> None:
        self.tolerance = _EXACT if self.format == "flac" else _JITTER

    @property
    def seconds(self) -> float:
        return self.position / self.rate

    def change_rate(self, rate: int) -> None:
        if not LOWEST_RATE <= rate <= HIGHEST_RATE:
            raise AudioError(f"its sample rate of {rate:,} Hz can't be right")
        self.position, self.rate = round(self.seconds * rate), rate

    def follow(self, timestamp: float | None) -> Damage | None:
        """Move to the next frame's place. Returns the damage before it, if there is any."""
        before, lost, self.lost = self.seconds, self.lost, None
        if timestamp is None:
            late = lost or 0.0
        else:
            late = timestamp + self.shift - before
            is_broadcast = self.format in ("mpegts", "mpeg")
            longest = _LONGEST_BROADCAST_GAP if is_broadcast else _LONGEST_GAP
            if not -self.tolerance <= late <= longest:
                self.shift -= late
                late = 0.0
        # Two clocks that slowly drift apart also leave a gap, but nothing was lost in it.
        is_sudden = late - self.drift > self.tolerance
        if late > (self.tolerance if lost is None else _EXACT):
            self.position += round(late * self.rate)
            late = 0.0
        self.drift = late
        if lost is not None:
            return Damage(UNDECODABLE, before, self.seconds)
        return (
            Damage(MISSING, before, self.seconds) if is_sudden and self.seconds > before else None
        )
