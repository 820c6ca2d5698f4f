"""The formats, their readers, and the one function that tells which a file is in."""

import re
from collections.abc import Callable, Collection, Sequence
from pathlib import Path

from asr.audio.folders import is_recording
from asr.datasets import FORMATS, corpora, nist, tables, texts
from asr.datasets.columns import AUDIO_COLUMNS
from asr.datasets.entries import Entry
from asr.datasets.json_files import read_json
from asr.datasets.lhotse import read_lhotse
from asr.datasets.parquet import read_parquet
from asr.datasets.reading import Reading, opening, suffix_of
from asr.datasets.subtitles import TIMING, read_subtitles
from asr.datasets.textgrid import read_textgrid
from asr.errors import UsageError

# By the name that results show. `--format` takes it in lower case.
READERS: dict[str, Callable[[Path, Reading], list[Entry]]] = {
    "LibriSpeech": corpora.read_librispeech,
    "Kaldi": corpora.read_kaldi,
    "Sphinx": corpora.read_trn,
    "Common Voice": tables.read_table,
    "CSV": tables.read_table,
    "TSV": tables.read_table,
    "NeMo": read_json,
    "JSON": read_json,
    "lhotse": read_lhotse,
    "Parquet": read_parquet,
    "STM": nist.read_stm,
    "CTM": nist.read_ctm,
    "SegLST": nist.read_seglst,
    "SRT": read_subtitles,
    "VTT": read_subtitles,
    "TextGrid": read_textgrid,
    "ids": corpora.read_id_lines,
    "trn": corpora.read_trn,
    "lines": corpora.read_lines,
    "plain": texts.read_plain,
    "turns": texts.read_turns,
    "TIMIT": texts.read_timit,
}
SUFFIXES = {
    **{f".{name.lower()}": name for name in ("STM", "CTM", "SegLST", "SRT", "VTT", "TextGrid")},
    **{".parquet": "Parquet", ".trn": "trn", ".transcription": "Sphinx", ".fileids": "Sphinx"},
}
JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
KALDI_FILES = ("text", "wav.scp", "segments", "utt2spk")
_SAMPLED = 1000  # lines
_TIMES = r"-?\d+\.\d+\s+\d+\.\d+"
_STM_LINE = re.compile(rf"\S+\s+\w{{1,2}}\s+\S+\s+(?:{_TIMES}|0\s+\d+\.\d+)(?:\s.*)?")
_CTM_LINE = re.compile(rf"\S+\s+\w{{1,2}}\s+{_TIMES}\s+\S+(?:\s+\S+){{0,3}}")
_ID_LIKE = re.compile(r"\S*[\d_/]\S*")
# What no word looks like: a_b, a/1, 007, a long number, 1-2-3, or utt12.
_SURELY_ID = re.compile(
    r"\S*(?:_|[a-z][^\w\s-]\d|(?<![\d.,:])0\d(?![:.])|\d{7}|\d-\d+-\d)\S*"
    r"|(?:u|utt|utterance|id|seg|segment|rec|file|clip|audio|sample|test)-?\d+"
)
_SPOKEN_NUMBER = re.compile(r"[\W\d]+(?:st|nd|rd|th|'?s|[ap]\.?m)?\W*")
_LINES_THAT_SETTLE = 5  # so many lines in a row don't start with numbers by chance


def format_named(name: str | None) -> str | None:
    """`Common Voice` for the `common-voice` that a user gave."""
    if name is None:
        return None
    names = {each.lower().replace(" ", "-"): each for each in ("pairs", *READERS)}
    if (key := str(name).lower().replace(" ", "-")) not in names:
        raise UsageError(f"the format is one of {', '.join(FORMATS)}, not {name!r}")
    return names[key]


def main_file(path: Path, format: str) -> Path:
    """The file with the text, where another file of the same set was named."""
    if format == "Kaldi" and path.name in KALDI_FILES:
        return path.with_name("text")
    if format == "Sphinx" and path.suffix.lower() == ".fileids":
        return path.with_suffix(".transcription")
    if format == "lhotse" and "supervisions" not in path.name:
        other = path.with_name(path.name.replace("recordings", "supervisions"))
        return other if other.is_file() else path
    return path


def detect_format(
    path: Path, reading: Reading, *, one_transcript: bool = False, ids: Collection[str] = ()
) -> str:
    """The format of a file, from its name and then from what it holds.

    With `one_transcript`, a text file is known to be of one recording. `ids` are those of the
    references that the file will be matched with.
    """
    name, suffix = path.name.lower(), suffix_of(path)
    if name.endswith(".trans.txt"):
        return "LibriSpeech"
    if name in KALDI_FILES:
        return "Kaldi"
    if suffix in SUFFIXES:
        return SUFFIXES[suffix]
    if suffix in (".xlsx", ".xls", ".ods"):
        raise UsageError(f"{path}: save it as CSV in UTF-8")
    if suffix in (".html", ".htm", ".rtf", ".doc", ".docx", ".odt", ".pdf"):
        raise UsageError(f"{path}: save its words as plain text in UTF-8")
    if suffix == ".rttm":
        raise UsageError(f"{path}: RTTM says who spoke when, and has no words to score")
    if is_recording(path):
        raise UsageError(f"{path}: this is a recording; name its transcript, or its folder")
    if suffix in JSON_SUFFIXES:
        return _json_format(opening(path))
    if suffix == ".csv" or (suffix == ".tsv" and not _lacks_header(path, reading)):
        return "Common Voice" if "client_id" in opening(path) else suffix[1:].upper()
    lines = [line for line in map(str.strip, reading.text(path).split("\n")) if line]
    if timed := _timed_format(lines):
        return timed
    if texts.is_timit(path, lines):
        return "TIMIT"
    if not one_transcript and (keyed := _keyed_format(lines[:_SAMPLED], ids)):
        return keyed
    return "turns" if texts.has_turns(lines) else "plain"


def names_audio(path: Path, reading: Reading) -> bool:
    """Tells a manifest from the other tables in a folder, such as results and transcripts."""
    if suffix_of(path) in JSON_SUFFIXES:
        text = opening(path)
        if _json_format(text) in ("lhotse", "SegLST"):
            return main_file(path, "lhotse") == path
        keys = _json_keys(text)
        wanted = {*AUDIO_COLUMNS, (reading.columns.audio_column or "").lower()}
        results = {"normalizer", "segments", "settings", "format_version", "systeminfo"}
        return bool(keys & wanted) and keys.isdisjoint(results)
    if suffix_of(path) not in (".csv", ".tsv"):
        return False
    header = tables.find_header(opening(path).splitlines(), reading)
    return header is not None and (
        bool(reading.columns.audio_column) or not set(header[2]).isdisjoint(AUDIO_COLUMNS)
    )


def may_be_id(word: str) -> bool:
    """Whether the first word of a text with one line could be its id, as `B12` could."""
    return bool(_ID_LIKE.fullmatch(word)) and not _SPOKEN_NUMBER.fullmatch(word[:40])


def _json_keys(text: str) -> set[str]:
    return set(re.findall(r'"([^"]+)"\s*:', text))


def _json_format(text: str) -> str:
    keys = _json_keys(text)
    if "audio_filepath" in keys:
        return "NeMo"
    if "supervisions" in keys or {"sources", "sampling_rate"} <= keys:
        return "lhotse"
    if {"id", "recording_id", "start", "duration"} <= keys and keys.isdisjoint(AUDIO_COLUMNS):
        return "lhotse"
    return "SegLST" if {"session_id", "words"} <= keys else "JSON"


def _lacks_header(path: Path, reading: Reading) -> bool:
    """A .tsv of ids and texts with no header is `ID TEXT` lines."""
    if reading.needs_audio or tables.find_header(opening(path).splitlines(), reading):
        return False
    lines = [line for _, line in reading.lines(path)]
    return not tables.find_header(lines, reading) and all(line.count("\t") < 2 for line in lines)


def _timed_format(lines: Sequence[str]) -> str | None:
    """A timed format that was saved under another ending, such as .txt."""
    if not lines:
        return None
    if lines[0].startswith("WEBVTT"):
        return "VTT"
    if lines[0].startswith('File type = "ooTextFile'):
        return "TextGrid"
    if any(TIMING.fullmatch(line) for line in lines[:3]):
        return "SRT"
    sample = [line for line in lines[:_SAMPLED] if not line.startswith(";;")]
    for format, pattern in (("CTM", _CTM_LINE), ("STM", _STM_LINE)):
        if _most([pattern.fullmatch(line) for line in sample]):
            return format
    return None


def _keyed_format(lines: Sequence[str], ids: Collection[str]) -> str | None:
    """`ids` or `trn`, if each line has an id."""
    lines = [line for line in lines if not line.startswith(";;")]
    starts = [line.split(maxsplit=1)[0] for line in lines]
    ends = [match[2] if (match := corpora.TRN_LINE.fullmatch(line)) else "" for line in lines]
    if _most([end in ids for end in ends]):
        return "trn"
    if _most([start in ids for start in starts]):
        return "ids"
    if texts.has_turns(lines):
        return None
    if _most([_SURELY_ID.fullmatch(end) or may_be_id(end) for end in ends]):
        return "trn"
    if len(lines) > 1 and all(ends) and len(set(ends)) > 1:
        return "trn"
    if _most([re.match(r"\S+\t", line) or _SURELY_ID.fullmatch(line.split()[0]) for line in lines]):
        return "ids"
    if len(lines) < 2:
        return None
    if starts == [str(n) for n in range(int(starts[0] == "1"), len(lines) + (starts[0] == "1"))]:
        return "ids"
    if _most([may_be_id(start) for start in starts]):
        return "ids"
    numbered = all(_ID_LIKE.fullmatch(start) or len(start) == 1 for start in starts)
    return "ids" if numbered and len(lines) >= _LINES_THAT_SETTLE else None


def _most(flags: Sequence[object]) -> bool:
    return 2 * sum(map(bool, flags)) > len(flags)
