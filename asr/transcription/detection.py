"""Asking a model which languages a batch of windows is in, and where they change."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from asr.audio.speech import FRAME_SECONDS
from asr.models.interface import Memory, Span
from asr.transcription import languages
from asr.transcription.engine import Engine
from asr.transcription.options import Options
from asr.transcription.repair import may_be_speech
from asr.transcription.results import Stretch
from asr.transcription.windows import Window


def detect_languages(
    engine: Engine, windows: Sequence[Window], options: Options
) -> list[list[Stretch]]:
    """A job for workers: each window's stretches, for a model that is not to write the text."""
    encodings, memory = engine.encode(windows)
    found = find_stretches(engine, memory, windows, options)
    for stretches, encoding in zip(found, encodings, strict=True):
        if len(stretches) == 1:
            stretches[0] = replace(stretches[0], detector_encoding=encoding.to("cpu"))
    return [
        stretches if may_be_speech(window, no_speech) else [replace(s, weight=0) for s in stretches]
        for window, stretches, no_speech in zip(windows, found, memory.no_speech(()), strict=True)
    ]


def find_stretches(
    engine: Engine, memory: Memory, windows: Sequence[Window], options: Options
) -> list[list[Stretch]]:
    """Divide the windows whose language is open where it changes.

    A first look at each phrase, with the rest of its window hidden from the decoder, costs almost
    nothing. Only where those disagree are the phrases encoded one by one.
    """
    detected = weigh_languages(engine, memory, windows, options)
    found = [
        [_stretch(window, 0, len(window.frames), each)]
        for window, each in zip(windows, detected, strict=True)
    ]
    phrases = [
        (item, first, stop)
        for item, window in enumerate(windows)
        if window.languages is None
        and len(detected[item]) > 1
        and len(spans := languages.phrases(window)) > 1
        for first, stop in spans
    ]
    if not phrases:
        return found
    spans_seconds = [Span(item, a * FRAME_SECONDS, b * FRAME_SECONDS) for item, a, b in phrases]
    glimpses = _by_window(
        windows, phrases, _named(engine, memory.languages(spans_seconds), options)
    )
    mixed = {item for item, each in glimpses.items() if languages.disagree(found[item][0], each)}
    phrases = [each for each in phrases if each[0] in mixed]

    parts = [windows[item].part(first, stop) for item, first, stop in phrases]
    alone = []
    for batch in engine.batches([part.seconds for part in parts], options):
        alone += _named(engine, engine.encode(parts[batch])[1].languages(), options)
    for item, stretches in _by_window(windows, phrases, alone).items():
        groups = languages.group_by_language(stretches)
        found[item] = groups if len(groups) > 1 else found[item]
    return found


def weigh_languages(
    engine: Engine, memory: Memory, windows: Sequence[Window], options: Options
) -> list[dict[str, float]]:
    """Each window's probabilities of languages: what the model hears, and what was known before.

    They are empty where nothing is known and the model can't tell.
    """
    known = [window.languages for window in windows]
    if not engine.model.detects_language:
        return [{languages.likeliest(each): 1.0} if each else {} for each in known]
    weighed = []
    for before, heard in zip(known, _named(engine, memory.languages(), options), strict=True):
        scores = languages.log_probabilities(heard)
        combined = {code: before[code] + scores[code] for code in before or () if code in scores}  # type: ignore[index]
        weighed.append(languages.normalized(combined) if combined else heard)
    return weighed


def _named(engine: Engine, rows: np.ndarray, options: Options) -> list[dict[str, float]]:
    """Rows of probabilities as dicts, limited to the languages that the options allow."""
    own = engine.model.languages
    allowed = [code for code in options.languages if code in own] or own
    rows = rows[:, [own.index(code) for code in allowed]].astype(float) + 1e-12
    rows /= rows.sum(1, keepdims=True)
    return [dict(zip(allowed, row, strict=True)) for row in rows.round(6).tolist()]


def _stretch(window: Window, first: int, stop: int, probabilities: dict[str, float]) -> Stretch:
    weight = languages.evidence_weight(window.part(first, stop).speech_seconds)
    return Stretch(first, stop, probabilities, weight)


def _by_window(
    windows: Sequence[Window],
    phrases: Sequence[tuple[int, int, int]],
    probabilities: Sequence[dict[str, float]],
) -> dict[int, list[Stretch]]:
    stretches: dict[int, list[Stretch]] = {}
    for (item, first, stop), each in zip(phrases, probabilities, strict=True):
        stretches.setdefault(item, []).append(_stretch(windows[item], first, stop, each))
    return stretches
