"""What opens under a row. It is packed, so that a browser spends no time on it until then."""

import json
import math
import zlib
from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from itertools import zip_longest
from typing import Any

from asr.audio.source import Source
from asr.diagnosis.results import Diagnosis, Error, Scored, WindowDiagnosis
from asr.errors import AudioError
from asr.evaluation.results import Evaluation
from asr.reports.html.passages import Mistake, Passage, mistakes, passages
from asr.reports.verdicts import evidence
from asr.text.alignment import Span
from asr.transcription.options import Progress


@dataclass
class Details:
    packed: dict[str, str] = field(default_factory=dict)  # base64, by the id of its element
    passages: int = 0  # that have a recording
    over_limit: int = 0  # of those, the ones whose audio there was no room for


def gather_details(
    evaluation: Evaluation,
    diagnosis: Diagnosis | None,
    alignments: dict[int, list[Span]],
    audio_seconds: float,
    progress: Progress | None,
) -> Details:
    """`alignments` has the wrong utterances, by their index."""
    found: dict[int, list[Passage]] = {}
    sources: dict[int, Source] = {}
    for index, score in enumerate(evaluation.utterances):
        errors: Sequence[Error | Mistake] = ()
        if recording := evaluation.recordings.get(score.id):
            sources[index] = recording.source
        if diagnosis:
            errors = diagnosis.utterances[index].errors
        elif recording and index in alignments:
            errors = list(mistakes(score, alignments[index], recording))
        if errors:
            found[index] = passages(errors, recording)

    recorded = {(i, n): each for i in found if i in sources for n, each in enumerate(found[i])}
    chosen = _within(recorded, audio_seconds)
    details = Details(passages=len(recorded), over_limit=len(recorded) - len(chosen))
    for done, (index, own) in enumerate(found.items(), 1):
        silence = "The recording couldn't be read."
        if index in sources:
            silence = "This audio is over the page's limit."
            wanted = {f"clip-{index}-{n}": p for n, p in enumerate(own) if (index, n) in chosen}
            try:
                details.packed |= _audio(sources[index], wanted)
            except AudioError as error:
                silence = f"The recording couldn't be read again: {error}."
        windows = diagnosis.utterances[index].windows if diagnosis else ()
        views = [_passage(each, windows) | {"silence": silence} for each in own]
        details.packed[f"details-{index}"] = _pack(views)
        if progress:
            progress(done, len(found))
    return details


def _within(recorded: dict[tuple[int, int], Passage], seconds: float) -> set[tuple[int, int]]:
    """The passages that get audio: those with search faults, and then those with most errors."""

    def need(key: tuple[int, int]) -> tuple[bool, int]:
        errors = recorded[key].errors
        return any(isinstance(e, Error) and e.fault == "search" for e in errors), len(errors)

    chosen = set()
    for key in sorted(recorded, key=need, reverse=True):
        if (length := recorded[key].end - recorded[key].start) <= seconds:
            seconds -= length
            chosen.add(key)
    return chosen


def _audio(source: Source, wanted: dict[str, Passage]) -> dict[str, str]:
    from asr.reports.html.clips import clips  # `asr score` has no need of a codec

    encoded = zip(wanted, clips(source, list(wanted.values())), strict=True)
    return {name: b64encode(clip).decode() for name, clip in encoded if clip}


def _passage(passage: Passage, windows: Sequence[WindowDiagnosis]) -> dict[str, Any]:
    judged = [error for error in passage.errors if isinstance(error, Error)]
    own = dict.fromkeys(error.window for error in judged if error.window is not None)
    return _fields(passage) | {
        "windows": [windows[index] for index in own],
        "errors": list(map(_judged, judged)) or passage.errors,
    }


def _judged(error: Error) -> dict[str, Any]:
    columns = _columns(error.mended, error.rival) if error.mended and error.rival else []
    return _fields(error) | {"evidence": evidence(error), "columns": columns}


def _columns(first: Scored, second: Scored) -> list[tuple[int | None, int | None, bool]]:
    """Two texts' tokens side by side: an index into each, and whether they are the same."""
    above, below = ([token.text for token in each.tokens] for each in (first, second))
    return [
        (one, other, kind == "equal")
        for kind, *ends in SequenceMatcher(None, above, below, autojunk=False).get_opcodes()
        for one, other in zip_longest(range(*ends[:2]), range(*ends[2:]))
    ]


def _fields(result: object) -> dict[str, Any]:
    """A dataclass for JSON, which has no infinity. Long fractions would be most of its size."""
    return {
        name: (round(value, 4) if math.isfinite(value) else None)
        if isinstance(value, float)
        else value
        for name, value in vars(result).items()
    }


def _pack(value: object) -> str:
    return b64encode(zlib.compress(json.dumps(value, default=_fields).encode())).decode()
