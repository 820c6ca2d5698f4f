"""Diagnosing a test set or one recording."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Unpack

from asr.audio.source import Audio, Source
from asr.datasets.conversations import join
from asr.datasets.single import entries_for, single_recording
from asr.datasets.test_sets import TestSet, as_test_set
from asr.datasets.transcripts import Transcripts, read_transcript
from asr.diagnosis.other_models import evaluate_models
from asr.diagnosis.results import Diagnosis
from asr.diagnosis.study import Study
from asr.errors import AudioError, UsageError
from asr.evaluation.overlaps import arrange
from asr.evaluation.scoring import output_languages
from asr.models.auto import AUTO
from asr.text.normalizers import get_normalizer
from asr.transcription.options import OptionArguments, Options, Progress
from asr.transcription.recognizer import Recognizer, as_source, check_recognizer


def diagnose(
    recognizer: Recognizer,
    test_set: TestSet | str | Path,
    *,
    format: str | None = None,
    split: str | None = None,
    normalizer: str = "default",
    try_models: Sequence[str] = (),
    drawings: bool = False,
    progress: Progress | None = None,
    **options: Unpack[OptionArguments],
) -> Diagnosis:
    """Transcribe a test set, give each error a verdict and a cause, and measure cures.

    `try_models` names other models to measure as cures; "exact" is this one without its
    shortcuts. `drawings` also records the beam around each error.
    """
    check_recognizer(recognizer)
    test_set = as_test_set(test_set, recognizer.check(**options).task, format, split)
    others = evaluate_models(recognizer, try_models, test_set, normalizer, progress, options)
    study = Study(recognizer, test_set, normalizer, options)
    study.examine(drawings, progress)
    return replace(
        study.diagnosis(others), arguments=_arguments(recognizer, options, test_set.path)
    )


def diagnose_audio(
    recognizer: Recognizer,
    audio: Audio | Source,
    reference: str | Path | Transcripts,
    hypothesis: str | Path | Transcripts | None = None,
    *,
    normalizer: str = "default",
    try_models: Sequence[str] = (),
    drawings: bool = False,
    progress: Progress | None = None,
    **options: Unpack[OptionArguments],
) -> Diagnosis:
    """Diagnose one recording. With `hypothesis`, say which of the two texts the model prefers.

    Each text is a string of words, or the Path of a transcript in any format.
    """
    check_recognizer(recognizer)
    if hypothesis is not None and try_models:
        raise UsageError("other models are tried against our own transcript, not a given one")
    source, given = as_source(audio), None
    test_set = single_recording(source, read_transcript(reference), whole=hypothesis is not None)
    if hypothesis is not None:
        [judged] = join(entries_for(source, read_transcript(hypothesis, "hypothesis")), mix=True)
        checked = recognizer.check(**options)
        [language] = output_languages(test_set, checked.task, checked.fixed_language)
        [utterance], rules = test_set.utterances, get_normalizer(normalizer, language)
        said, given = arrange(utterance, judged.reference, judged.turns, rules)
        arranged = replace(utterance, reference=said, turns=(), ignored=())
        test_set = replace(test_set, utterances=(arranged,))
    others = evaluate_models(recognizer, try_models, test_set, normalizer, progress, options)
    study = Study(recognizer, test_set, normalizer, options, given)
    study.examine(drawings, progress)
    result = study.diagnosis(others)
    if failures := result.evaluation.failures:
        raise AudioError(f"{test_set.path}: {failures[0].failure}")
    named = reference.name if isinstance(reference, Transcripts) else reference
    arguments = _arguments(recognizer, options, source.name, "--reference", named)
    return replace(result, arguments=arguments)


def _arguments(
    recognizer: Recognizer, options: OptionArguments, *inputs: object
) -> tuple[str, ...]:
    """The nearest command line to a call from Python, for the advice to build on."""
    settings, defaults = recognizer.settings(**options), asdict(Options()) | {"model": AUTO}
    words = [str(each) for each in inputs]
    for name in ("model", "language", "task", "beam_size", "alpha"):
        if settings[name] != defaults[name]:
            words += [f"--{name.replace('_', '-')}", str(settings[name])]
    return tuple(words)
