"""The reader of lhotse's manifests: cuts, or supervisions with their recordings beside them."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Any

from asr.datasets.conversations import channel_letters
from asr.datasets.corpora import decoded_file
from asr.datasets.entries import Entry
from asr.datasets.reading import Reading
from asr.errors import AsrError

_KEEP_TIMES = {"Resample", "Volume"}  # transforms after which the file's own times still hold


def read_lhotse(path: Path, reading: Reading) -> list[Entry]:
    """An entry for each supervision. The package itself isn't used, since it imports torch."""
    recordings: dict[str, Any] | None = None
    entries: list[Entry] = []
    seen = set()  # a supervision that crosses the edge of a cut is listed in the next cut too
    for place, row in reading.json_rows(path):
        if "tracks" in row:
            reading.report(place, "mixed cuts aren't read; save their audio with `save_audios`")
            continue
        is_cut = "supervisions" in row
        if reading.needs_audio and not is_cut and recordings is None:
            recordings = _recordings(path, reading)
        try:
            for supervision in row["supervisions"] if is_cut else [row]:
                entry = _entry(place, supervision, row["start"] if is_cut else 0, path.parent)
                if (key := (entry.id, entry.start, entry.reference)) in seen:
                    continue
                seen.add(key)
                if reading.needs_audio:
                    recording = row.get("recording") or (recordings or {}).get(
                        entry.recording or ""
                    )
                    entry = _with_audio(entry, _channels(supervision), recording, reading)
                entries.append(entry)
        except KeyError as error:
            reading.report(place, f"not a cut or a supervision of lhotse's: it has no {error}")
        except AttributeError, TypeError, ValueError, OverflowError:
            reading.report(place, "a text, time or channel is of the wrong kind")
    return entries


def _recordings(path: Path, reading: Reading) -> dict[str, Any]:
    listing = path.with_name(path.name.replace("supervisions", "recordings"))
    if listing == path or not listing.is_file():
        raise AsrError(
            f"{path}: its recordings aren't beside it, under the same name with `recordings` in "
            "place of `supervisions`"
        )
    return {str(row.get("id")): row for _, row in reading.json_rows(listing)}


def _channels(supervision: dict[str, Any]) -> list[int]:
    channel = supervision.get("channel", 0)
    return list(map(int, channel if isinstance(channel, list) else [channel]))


def _letter(channels: list[int]) -> str | None:
    label = str(channels[0]) if len(channels) == 1 else None
    return channel_letters([label], first=0)[label]


def _entry(place: str, supervision: dict[str, Any], offset: float, folder: Path) -> Entry:
    start = float(offset) + float(supervision["start"])
    if not math.isfinite(end := start + float(supervision["duration"])):
        raise ValueError
    speaker, language = supervision.get("speaker"), supervision.get("language")
    return Entry(
        id=str(supervision["id"]),
        reference=supervision["text"].strip(),
        speaker=None if speaker is None else str(speaker),
        language=None if language is None else str(language),
        place=place,
        folder=folder,
        recording=str(supervision["recording_id"]),
        start=max(round(start, 6), 0.0),
        end=round(end, 6),
        channel=_letter(_channels(supervision)),
    )


def _with_audio(
    entry: Entry, channels: list[int], recording: dict[str, Any] | None, reading: Reading
) -> Entry:
    if recording is None:
        reading.report(entry.place, f"the recording {entry.recording!r} is not listed")
        return entry
    if changes := {each["name"] for each in recording.get("transforms") or []} - _KEEP_TIMES:
        reading.report(entry.place, f"the transform {min(changes)} isn't applied; save the audio")
    sources = [each for each in recording["sources"] if set(channels) <= set(each["channels"])]
    if not sources:
        reading.report(entry.place, f"no one file of {entry.recording!r} has channels {channels}")
        return entry
    source = sources[0]
    audio, channel = str(source["source"]), None
    if source["type"] == "command":
        audio, channel = decoded_file(f"{audio} |")
    if len(source["channels"]) > 1:
        channel = _letter([source["channels"].index(each) for each in channels])
    return replace(entry, audio=audio, channel=channel)
