"""The reader of Praat's TextGrid files. Each tier of speech is a speaker."""

import re
from itertools import combinations
from pathlib import Path

from asr.datasets.conversations import by_channel
from asr.datasets.entries import Entry, Turn
from asr.datasets.reading import Reading
from asr.datasets.texts import transcript_entry
from asr.errors import AsrError, UsageError, printable

_NOT_SPEECH = re.compile(
    r"(?<![a-z])(phon(e|eme|etic)|syllable|tone|note|comment|translation|gloss|noise|event)s?"
    r"(?![a-z])",
    re.IGNORECASE,
)
_WORD_TIER = re.compile(r"(^|\s*[-_ ]\s*)words?$", re.IGNORECASE)  # as in "Ann - words"
_TAG = re.compile(r"</?UNSURE>|<[A-Z_]+/>")  # transcribers' marks of doubt, and of unclear speech
_DECLARED = re.compile(r"^\s*intervals: size = (\d+)", re.MULTILINE)


def read_textgrid(path: Path, reading: Reading) -> list[Entry]:
    tiers = _tiers(path, reading)
    listing = printable(", ".join(tiers))
    if chosen := list(reading.columns.text_columns):
        if missing := [name for name in chosen if name not in tiers]:
            raise UsageError(f"{path}: no tier {missing[0]!r}; there are {listing}")
    else:
        chosen = [name for name in tiers if not _NOT_SPEECH.search(name)]
        if left_out := [name for name in tiers if name not in chosen and tiers[name]]:
            reading.note(f"Tiers not read as speech: {', '.join(left_out)}")
        if (tiers and not chosen) or any(
            _same_speech(tiers[one], tiers[other]) for one, other in combinations(chosen, 2)
        ):
            raise UsageError(
                f"{path}: which of the tiers {listing} are speakers? Name each with --text-column"
            )
    return by_channel(transcript_entry(path), [turn for name in chosen for turn in tiers[name]])


def _tiers(path: Path, reading: Reading) -> dict[str, list[Turn]]:
    """The intervals that have text, by tier."""
    from praatio.utilities.errors import PraatioException
    from praatio.utilities.textgrid_io import parseTextgridStr

    # praatio finds values by counting lines, and expects just one blank line, the third.
    lines = [f"{line}\n" for _, line in reading.lines(path)]
    text = "".join([*lines[:2], "\n", *lines[2:]])
    try:
        if not text.startswith("File type"):
            raise ValueError
        grid = parseTextgridStr(text, includeEmptyIntervals=True)
    except (PraatioException, ValueError, IndexError) as error:
        raise AsrError(f"{path}: not a whole TextGrid; save it from Praat as text") from error
    found = [tier for tier in grid["tiers"] if tier["class"] == "IntervalTier"]
    if sum(map(int, _DECLARED.findall(text))) > sum(len(tier["entries"]) for tier in found):
        raise AsrError(f"{path}: it has fewer intervals than it declares, so it was cut short")
    tiers: dict[str, list[Turn]] = {}
    for tier in found:
        turns = tiers.setdefault(tier["name"], [])
        speaker = _WORD_TIER.sub("", tier["name"]) or None
        for start, end, label in tier["entries"]:
            words = _TAG.sub(" ", label).split()
            if words and (span := reading.span(f"{path}: tier {tier['name']}", start, end)):
                turns.append(Turn(" ".join(words), *span, speaker))
    return tiers


def _same_speech(one: list[Turn], other: list[Turn]) -> bool:
    """Whether two tiers share most of their boundaries, as those of sentences and words do."""
    coarse, fine = sorted((one, other), key=len)
    starts, ends = {turn.start for turn in fine}, {turn.end for turn in fine}
    return 2 * sum(turn.start in starts and turn.end in ends for turn in coarse) > len(coarse)
