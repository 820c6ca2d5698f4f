"""Readers of a text file that is one transcript: plain, in labelled turns, or TIMIT's."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import regex

from asr.datasets.conversations import by_channel
from asr.datasets.entries import Entry, Turn, recording_name
from asr.datasets.reading import Reading

_CLOCK = r"\d{1,3}:\d\d(?::\d\d)?(?:[.,]\d+)?"
_RANGE = rf"(?P<start>{_CLOCK})(?: *(?:-->|-|–) *(?P<end>{_CLOCK}))?"
# A bare 10:30 may have been said, so a time needs brackets, seconds, or tabs as Audacity has them.
_TIME = regex.compile(
    rf"[\[(]{_RANGE}[\])]\s*|(?=\d+:\d\d:\d\d){_RANGE}(?:\s+|$)"
    r"|(?P<start>\d+\.\d+)\t(?P<end>\d+\.\d+)(?:\t|$)"
)
_NAME = r"\p{L}[\p{L}\p{M}\d_.'’#-]{0,24}(?: [\p{L}\p{M}\d_.'’#-]{1,24}){0,2}"
_LABEL = regex.compile(
    rf"(?:>> *|- +)?(?:\*\*)?(?:(?P<name>{_NAME})|\[(?P<name>{_NAME})\])"
    rf"(?: *[\[(]{_RANGE}[\])])?(?:\*\*)? ?(?::(?:\*\*)?(?:\s+|$|(?=\p{{L}}))|：\s*)"
    rf"|\[(?P<name>(?i:speaker|spk)[ _]?\w{{1,3}})\]\s*"
    rf"|(?P<name>{_NAME})(?:  +|\t){_RANGE}$"  # a name and a time on a line of their own
)
_MISTYPED_LABEL = regex.compile(rf"(?P<name>{_NAME}); +")
_PLAINLY_A_SPEAKER = re.compile(r"[A-Z]|S\d{1,2}|(?i:speaker|spk)[ _-]?(?:\d+|[A-Z])")
_INLINE_LABEL = re.compile(rf" (?=(?:{_PLAINLY_A_SPEAKER.pattern}): )")
_MOST_NAMES_USED_ONCE = 8  # more labels than this, none of which comes back, are ids or headings
_TIMIT = re.compile(r"(\d+)\s+(\d{4,7})\s+(\S.*)")  # the first and the last sample


def transcript_entry(path: Path, text: str = "") -> Entry:
    """The entry of a file that is one recording's transcript, and is named after it."""
    name = recording_name(path.stem)
    return Entry(
        id=name, reference=text, place=str(path), audio=name, folder=path.parent, named_by_file=True
    )


def read_plain(path: Path, reading: Reading) -> list[Entry]:
    return [transcript_entry(path, " ".join(reading.text(path).split()))]


def is_timit(path: Path, lines: Sequence[str]) -> bool:
    if len(lines) != 1 or not (match := _TIMIT.fullmatch(lines[0])):
        return False
    endings = (".wrd", ".phn", ".WRD", ".PHN")
    return match[1] == "0" or any(path.with_suffix(each).is_file() for each in endings)


def read_timit(path: Path, reading: Reading) -> list[Entry]:
    if match := _TIMIT.fullmatch(" ".join(reading.text(path).split())):
        return [transcript_entry(path, match[3])]
    reading.report(str(path), "a TIMIT transcript is `FIRST_SAMPLE LAST_SAMPLE TEXT`")
    return []


def read_turns(path: Path, reading: Reading) -> list[Entry]:
    lines = [line for _, line in reading.lines(path)]
    return by_channel(transcript_entry(path), split_turns(lines, str(path), reading))


def has_turns(lines: Sequence[str]) -> bool:
    """Whether speakers' labels or times open the lines."""
    lines = _tidied(lines)
    timed = sum(_TIME.match(line) is not None for line in lines)
    return timed > 1 or 2 * timed > len(lines) or bool(find_speakers(lines))


def find_speakers(lines: Sequence[str]) -> set[str]:
    """The names that open lines as speakers' labels, as in `Ann: Hello`.

    A sentence may also start with a word and a colon, so names count only where the lines
    together look like a dialogue.
    """
    labels = [_LABEL.match(_without_time(line)) for line in lines]
    counts = Counter(label["name"] for label in labels if label)
    plain = {name for name in counts if _PLAINLY_A_SPEAKER.fullmatch(name)}
    capitalized = {name for name in counts if not any(word[0].islower() for word in name.split())}
    recurring = {name for name, count in counts.items() if count > 1}
    names = plain | capitalized | recurring
    if not names or (not recurring and len(names) > _MOST_NAMES_USED_ONCE):
        return set()
    labelled = sum(counts[name] for name in names)
    opener = {labels[0]["name"]} & names if labels[0] else set()
    if labelled > 1 and 2 * labelled >= len(lines):
        return names
    # Turns run over several lines here, so a name that is used once needs more in its favour.
    if opener & (plain | recurring) or len(plain | (recurring & capitalized)) > 1:
        return plain | recurring | opener | {name for name in names if name.isupper()}
    return names if opener and labelled > 1 else set()


def take_label(line: str, speakers: set[str]) -> tuple[str | None, str]:
    """The speaker that opens a line, if any, and the rest of the line."""
    label = _label(line, speakers)
    return (label["name"], line[label.end() :]) if label else (None, line)


def split_turns(lines: Sequence[str], place: str, reading: Reading) -> list[Turn]:
    """A turn starts at each label or time, and runs to the next."""
    lines = _tidied(lines)
    speakers = find_speakers(lines)
    heads: list[tuple[float | None, float | None, str | None]] = []  # start, end, speaker
    texts: list[list[str]] = []
    for line in lines:
        time = _TIME.match(line)
        line = line[time.end() :] if time else line
        label = _label(line, speakers)
        line = line[label.end() :] if label else line
        if label and not time:
            time = label if label["start"] else _TIME.match(line)
            line = _without_time(line)
        if time or label or not heads:
            start, _, speaker = heads[-1] if heads else (None, None, None)
            end = reading.seconds(place, time["end"]) if time else None
            start = reading.seconds(place, time["start"]) if time else start
            heads.append((start, end, label["name"] if label else speaker))
            texts.append([])
        texts[-1] += line.split()
    return [Turn(" ".join(text), *head) for head, text in zip(heads, texts, strict=True) if text]


def _label(line: str, speakers: set[str]) -> regex.Match[str] | None:
    if speakers and (mistyped := _MISTYPED_LABEL.match(line)):
        line = f"{mistyped['name']}:{line[mistyped.end('name') + 1 :]}"
    label = _LABEL.match(line) if speakers else None
    return label if label and label["name"] in speakers else None


def _without_time(line: str) -> str:
    return line[time.end() :] if (time := _TIME.match(line)) else line


def _tidied(lines: Sequence[str]) -> Sequence[str]:
    """With ordinary spaces, and `D: Hello. P: Hi.` as a line for each turn."""
    lines = [line.replace("\xa0", " ").replace("\u202f", " ") for line in lines]
    if len(lines) == 1 and _INLINE_LABEL.match(f" {lines[0]}"):
        return _INLINE_LABEL.split(lines[0])
    return lines
