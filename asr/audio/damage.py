"""What is wrong with a recording and where, and the warnings that say so."""

from collections.abc import Iterable
from typing import NamedTuple

from asr.audio import clock

_NEAR = 1.0  # seconds; damage of one kind that is closer than this gets one warning
_MOST_WARNINGS = 20

UNDECODABLE = "damaged audio {time} was skipped"
MISSING = "the audio {time} is missing"
INVALID = "samples {time} are not numbers or are far too loud, and were silenced"
UNREADABLE = "nothing after {start} can be read"
CUT_SHORT = "the audio stops at {start}; the rest is cut off or damaged"


class Damage(NamedTuple):
    message: str  # one of the templates above
    start: float  # seconds
    end: float


def add_damage(found: list[Damage], new: Damage) -> None:
    """Append to a list that is in order of time, or extend its last entry."""
    last = found[-1] if found else None
    if last and last.message == new.message and last.start <= new.start <= last.end + _NEAR:
        found[-1] = last._replace(end=max(last.end, new.end))
    else:
        found.append(new)


def describe(found: Iterable[Damage], start: float, end: float) -> list[str]:
    """A warning for each damaged place between two times."""
    merged: list[Damage] = []
    for each in sorted(found, key=lambda each: each.start):
        if each.start < end and (each.end > start or each.start >= start):
            add_damage(merged, each._replace(start=max(each.start, start), end=min(each.end, end)))
    warnings = [
        each.message.format(time=_span(each.start, each.end), start=clock(each.start))
        for each in merged[:_MOST_WARNINGS]
    ]
    if rest := merged[_MOST_WARNINGS:]:
        span = _span(rest[0].start, rest[-1].end)
        warnings.append(f"audio is damaged or missing in {len(rest):,} more places {span}")
    return warnings


def _span(start: float, end: float) -> str:
    return f"at {clock(start)}" if end - start < 0.1 else f"from {clock(start)} to {clock(end)}"
