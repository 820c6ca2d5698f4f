"""What is done to the entries of every format: corpus tags, labels, names and languages."""

import re
from dataclasses import replace
from unicodedata import normalize

from asr.datasets.conversations import with_turns
from asr.datasets.entries import Entry
from asr.datasets.reading import COLOUR, Reading
from asr.datasets.texts import find_speakers, split_turns
from asr.text.languages import is_placeholder, language_code
from asr.text.markup import plain_text

# GigaSpeech's tags for punctuation, and for segments without speech.
_TAGS = {"COMMA": ",", "PERIOD": ".", "QUESTIONMARK": "?", "EXCLAMATIONPOINT": "!"}
_TAG = re.compile(rf" ?<({'|'.join(_TAGS)}|SIL|MUSIC|NOISE|OTHER)>")


def clean(entries: list[Entry], reading: Reading) -> list[Entry]:
    languages = {each: _language(each, reading) for each in {e.language: 0 for e in entries}}
    cleaned = []
    for entry in entries:
        if (text := _text(entry.reference, reading)) != entry.reference:
            turns = tuple(replace(turn, text=_text(turn.text, reading)) for turn in entry.turns)
            entry = replace(entry, reference=text, turns=turns)
        if "\n" in text:
            lines = [line.strip() for line in text.split("\n") if line.strip()]
            if find_speakers(lines):
                entry = _with_labels_read(entry, lines, reading)
        if languages[entry.language] != entry.language:
            entry = replace(entry, language=languages[entry.language])
        if not f"{entry.id}{entry.speaker}{entry.recording}".isascii():
            entry = _with_composed_names(entry)
        cleaned.append(entry)
    speakers = {turn.speaker for entry in cleaned for turn in entry.turns}
    _note_lookalikes("speakers", speakers | {entry.speaker for entry in cleaned}, reading)
    _note_lookalikes("recordings", {entry.recording for entry in cleaned}, reading)
    return cleaned


def _with_composed_names(entry: Entry) -> Entry:
    """macOS writes é in a file's name as e and an accent, and a list of ids has it as one."""
    speaker, recording = (
        name and normalize("NFC", name) for name in (entry.speaker, entry.recording)
    )
    return replace(entry, id=normalize("NFC", entry.id), speaker=speaker, recording=recording)


def _note_lookalikes(kind: str, names: set[str | None], reading: Reading) -> None:
    seen: dict[str, str] = {}
    for name in sorted(filter(None, names)):
        if (first := seen.setdefault(normalize("NFKC", name).casefold().strip(". "), name)) != name:
            reading.note(f"{first!r} and {name!r} were read as two {kind}; is one mistyped?")
            return


def _text(text: str, reading: Reading) -> str:
    if not text.isprintable():  # JSON can hold these as escapes
        text = COLOUR.sub("", text).replace("\0", "")
    if "<" in text:
        text = _TAG.sub(lambda tag: _TAGS.get(tag[1], ""), text).strip()
    # Only a reference may offer alternatives.
    return plain_text(text) if reading.role == "hypothesis" and "{" in text else text


def _with_labels_read(entry: Entry, lines: list[str], reading: Reading) -> Entry:
    reading.note("Names that open the lines of a text were read as speakers, not as words")
    read = with_turns(entry, split_turns(lines, entry.place, reading))
    return replace(read, speaker=entry.speaker or read.speaker)


def _language(written: str | None, reading: Reading) -> str | None:
    """A language's code. A locale such as zh-CN is kept as it is."""
    if written is None or is_placeholder(written):
        return None
    if (code := language_code(written)) is None:
        reading.note(f"The language {written!r} is not known, so its rows are read as having none")
    return written if re.split("[-_]", written)[0] == code else code
