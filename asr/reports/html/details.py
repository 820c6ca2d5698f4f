"""What opens under a row. It is packed, so that a browser spends no time on it until then."""

import math
from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from itertools import zip_longest
from typing import Any

from asr.audio.source import Source
from asr.diagnosis.results import Diagnosis, Error, Scored, WindowDiagnosis
from asr.errors import AudioError
from asr.evaluation.metrics import UtteranceScore
from asr.evaluation.results import Evaluation
from asr.reports.html.passages import MarkedWord, Mistake, Passage, compare_words, passages
from asr.reports.html.rows import searchable
from asr.reports.html.templating import pack
from asr.reports.verdicts import evidence
from asr.transcription.options import Progress


@dataclass
class Details:
    packed: dict[str, str] = field(default_factory=dict)  # base64, by the id of its element
    passages: int = 0  # that have a recording
    over_limit: int = 0  # of those, the ones whose audio there was no room for


def gather_details(
    evaluation: Evaluation,
    diagnosis: Diagnosis | None,
    audio_seconds: float,
    progress: Progress | None,
) -> Details:
    found: dict[int, list[Passage]] = {}  # by the utterance's index
    sources: dict[int, Source] = {}
    for index, score in enumerate(evaluation.utterances):
        errors: Sequence[Error | Mistake] = diagnosis.utterances[index].errors if diagnosis else ()
        recording = evaluation.recordings.get(score.id)
        words: list[MarkedWord] = []
        if recording and (errors or score.counts.errors):
            sources[index] = recording.source
            words, mistakes = compare_words(score, recording)
            errors = errors if diagnosis else mistakes
        if errors:
            found[index] = passages(errors, words, recording)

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
        score = evaluation.utterances[index]
        views = [_passage(each, score, windows) | {"silence": silence} for each in own]
        details.packed[f"details-{index}"] = pack(views, _fields)
        if progress:
            progress(done, len(found))
    return details


def _within(recorded: dict[tuple[int, int], Passage], seconds: float) -> set[tuple[int, int]]:
    """The passages that get audio: those with search faults, and then those with most errors."""

    def need(key: tuple[int, int]) -> tuple[bool, int]:
        errors = recorded[key].errors.values()
        return any(isinstance(e, Error) and e.fault == "search" for e in errors), len(errors)

    chosen = set()
    for key in sorted(recorded, key=need, reverse=True):
        if (length := recorded[key].end - recorded[key].start) <= seconds:
            seconds -= length
            chosen.add(key)
    return chosen


def _audio(source: Source, wanted: dict[str, Passage]) -> dict[str, str]:
    from asr.reports.html.clips import clips  # `asr score` has no need of a codec

    ranges = [(passage.start, passage.end) for passage in wanted.values()]
    encoded = zip(wanted, clips(source, ranges), strict=True)
    return {name: b64encode(clip).decode() for name, clip in encoded if clip}


def _passage(
    passage: Passage, score: UtteranceScore, windows: Sequence[WindowDiagnosis]
) -> dict[str, Any]:
    judged = [error for error in passage.errors.values() if isinstance(error, Error)]
    own = dict.fromkeys(error.window for error in judged if error.window is not None)
    return _fields(passage) | {
        "windows": [windows[index] for index in own],
        "errors": [_error(each, score) | {"number": n} for n, each in passage.errors.items()],
        "words": [_fields(each.word) | {"wrong": each.wrong} for each in passage.words],
    }


def _error(error: Error | Mistake, score: UtteranceScore) -> dict[str, Any]:
    fields = _fields(error) | searchable(score, error.reference, error.hypothesis)
    if isinstance(error, Mistake):
        return fields
    columns = _columns(error.mended, error.rival) if error.mended and error.rival else []
    return fields | {"evidence": [error.evidence, *evidence(error)], "columns": columns}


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
