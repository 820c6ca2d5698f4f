"""A transcript as OpenAI's responses and stream events."""

import json
import math
import zlib
from collections.abc import Iterator, Sequence
from string import ascii_uppercase
from typing import Any

from langcodes import Language
from starlette.responses import JSONResponse, PlainTextResponse, Response

from asr.server.fields import Fields
from asr.text.scripts import join_texts, separator
from asr.transcripts.transcript import Segment, Transcript
from asr.transcripts.writers import render

Json = dict[str, Any]

_LEAST_PROBABILITY = 1e-6  # a word's is rounded, and JSON has no infinity
_LONGEST_WARNINGS = 2000  # characters in their header; proxies refuse long ones
# Where Whisper's name for a language, which clients look up, is not today's usual one.
_LANGUAGE_NAMES = {"bn": "bengali", "my": "myanmar", "nn": "nynorsk", "tl": "tagalog"}


def response(transcript: Transcript, fields: Fields) -> Response:
    kind = fields.response_format
    if kind.endswith("json"):
        write = {"json": _plain, "verbose_json": _verbose, "diarized_json": _diarized}[kind]
        usage = {"type": "duration", "seconds": transcript.duration}
        return JSONResponse(write(transcript, fields) | {"usage": usage})
    is_one_line = kind == "text" and not fields.speakers
    text = (
        _text(transcript) + "\n" if is_one_line else render(transcript, kind.replace("text", "txt"))
    )
    warnings = json.dumps("; ".join(transcript.warnings))[1:-1][:_LONGEST_WARNINGS].strip()
    headers = {"Asr-Warnings": warnings} if warnings else None
    return PlainTextResponse(
        text, headers=headers, media_type="text/vtt" if kind == "vtt" else None
    )


class Events:
    """A stream's events. Its deltas add up to the text of its last event."""

    def __init__(self, fields: Fields) -> None:
        self._fields, self._before = fields, ""
        self._letters = _Letters(fields)

    def of_segment(self, segment: Segment) -> Iterator[Json]:
        delta = separator(self._before, segment.text) + segment.text
        self._before = segment.text or self._before
        event = {"type": "transcript.text.delta", "delta": delta}
        if self._fields.response_format == "diarized_json":
            spoken = _spoken(segment, self._letters)
            yield from (event | {"segment_id": spoken["id"]}, spoken)
        else:
            yield event | _logprobs([segment], self._fields)

    def last(self, transcript: Transcript) -> Json:
        return {"type": "transcript.text.done"} | _plain(transcript, self._fields)


class _Letters:
    """OpenAI's labels: A, B and so on, unless the request named the speakers."""

    def __init__(self, fields: Fields) -> None:
        self._names = {" ".join(name.split()) for name in (fields.speakers or "").split(",")}
        self._numbers: dict[str | None, int] = {}

    def __call__(self, speaker: str | None) -> str:
        if speaker is not None and speaker in self._names:
            return speaker
        rounds, letter = divmod(self._numbers.setdefault(speaker, len(self._numbers)), 26)
        return ascii_uppercase[letter] * (rounds + 1)


def _text(transcript: Transcript) -> str:
    return join_texts([segment.text for segment in transcript.segments])


def _common(transcript: Transcript) -> Json:
    warnings = {"warnings": transcript.warnings} if transcript.warnings else {}
    return {"text": _text(transcript), **warnings}


def _plain(transcript: Transcript, fields: Fields) -> Json:
    codes = dict.fromkeys(each.language for each in transcript.segments if each.language)
    languages = {"languages": [{"code": code} for code in codes]}
    return _common(transcript) | languages | _logprobs(transcript.segments, fields)


def _logprobs(segments: Sequence[Segment], fields: Fields) -> Json:
    """One for each word, where OpenAI has one for each token."""
    if not fields.include:
        return {}
    logprobs = [
        {
            "token": word.word,
            "logprob": math.log(max(word.probability, _LEAST_PROBABILITY)),
            "bytes": list(word.word.encode()),
        }
        for segment in segments
        for word in segment.words
    ]
    return {"logprobs": logprobs}


def _verbose(transcript: Transcript, fields: Fields) -> Json:
    task = transcript.settings["task"]
    verbose = _common(transcript) | {
        "task": task,
        "language": _language_name("en" if task == "translate" else transcript.language),
        "duration": transcript.duration,
        "segments": [_timed(segment) for segment in transcript.segments],
    }
    if "word" in fields.timestamp_granularities:
        verbose["words"] = [
            {"word": word.word.strip(), "start": word.start, "end": word.end}
            for segment in transcript.segments
            for word in segment.words
        ]
    return verbose


def _language_name(code: str | None) -> str:
    if code is None:
        return "unknown"
    return _LANGUAGE_NAMES.get(code) or Language.get(code).language_name().lower()


def _timed(segment: Segment) -> Json:
    encoded = segment.text.encode()
    return {
        "id": segment.id,
        "start": segment.start,
        "end": segment.end,
        # As from Whisper, with the space that clients rely on when they join segments.
        "text": separator(segment.text[:1], segment.text) + segment.text,
        "avg_logprob": segment.avg_logprob,
        "compression_ratio": len(encoded) / len(zlib.compress(encoded)),
        # Clients require these. What is no speech has been dropped, and a sentence has no tokens
        # of its own.
        **{"no_speech_prob": 0.0, "temperature": 0.0, "seek": 0, "tokens": []},
        **({"speaker": segment.speaker} if segment.speaker else {}),
    }


def _diarized(transcript: Transcript, fields: Fields) -> Json:
    letters = _Letters(fields)
    return _common(transcript) | {
        "task": transcript.settings["task"],
        "duration": transcript.duration,
        "segments": [_spoken(segment, letters) for segment in transcript.segments],
    }


def _spoken(segment: Segment, letters: _Letters) -> Json:
    return {
        "type": "transcript.text.segment",
        "id": f"seg_{segment.id}",
        "start": segment.start,
        "end": segment.end,
        "text": segment.text,
        "speaker": letters(segment.speaker),
    }
