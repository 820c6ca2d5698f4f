"""Diagnosing a test set or one recording."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

from asr.alignment.placement import Placed, place, splice, written_text
from asr.audio.source import Audio, Source
from asr.datasets.conversations import join
from asr.datasets.single import entries_for, single_recording
from asr.datasets.test_sets import TestSet, as_test_set
from asr.datasets.transcripts import Transcripts, read_transcript
from asr.diagnosis.attribution import fault_of
from asr.diagnosis.batch import WindowTask
from asr.diagnosis.examination import Findings, Plan, examine, wider_width
from asr.diagnosis.results import Diagnosis, Error, UnknownWord, UtteranceDiagnosis, WiderBeam
from asr.diagnosis.transcribing import Transcribed, in_batches, transcribe_set
from asr.errors import AudioError
from asr.evaluation.overlaps import arrange
from asr.evaluation.results import Evaluation
from asr.evaluation.scoring import evaluate_transcripts, output_languages
from asr.text.alignment import texts_agree
from asr.text.normalizers import get_normalizer
from asr.text.scripts import join_texts
from asr.transcription.options import OptionArguments, Options, Progress
from asr.transcription.recognizer import Recognizer, as_source
from asr.transcripts.transcript import Failure, Transcript

# Nats by which rounding can move the sum of one text against another's.
_NOISE, _FLOAT32_NOISE = 0.3, 0.01
_UNKNOWN_WORDS = 50


def diagnose(
    recognizer: Recognizer,
    test_set: TestSet | str | Path,
    *,
    format: str | None = None,
    split: str | None = None,
    normalizer: str = "default",
    drawings: bool = False,
    progress: Progress | None = None,
    **options: Unpack[OptionArguments],
) -> Diagnosis:
    """Transcribe a test set, and say whether each error is the search's fault or the model's.

    `drawings` also records the beam around each error.
    """
    test_set = as_test_set(test_set, recognizer.check(**options).task, format, split)
    return _diagnose(recognizer, test_set, None, normalizer, drawings, progress, options)


def diagnose_audio(
    recognizer: Recognizer,
    audio: "Audio | Source",
    reference: str | Path | Transcripts,
    hypothesis: str | Path | Transcripts | None = None,
    *,
    normalizer: str = "default",
    drawings: bool = False,
    progress: Progress | None = None,
    **options: Unpack[OptionArguments],
) -> Diagnosis:
    """Diagnose one recording. With `hypothesis`, say which of the two texts the model prefers.

    Each text is a string of words, or the Path of a transcript in any format.
    """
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
    result = _diagnose(recognizer, test_set, given, normalizer, drawings, progress, options)
    if failures := result.evaluation.failures:
        raise AudioError(f"{test_set.path}: {failures[0].failure}")
    return result


def place_text(transcribed: Transcribed, text: str, own: Sequence[str] = ()) -> list[Placed]:
    """Align a text to the windows' `own` texts, which by default are those that were written."""
    own = own or list(map(written_text, transcribed.windows))
    return place(text, transcribed.windows, own, transcribed.normalizer, transcribed.extent)


def with_text(result: Transcript | Failure, texts: Sequence[str]) -> Transcript | Failure:
    """A result as it would be if its windows had these texts, for scoring."""
    if isinstance(result, Failure):
        return result
    return replace(result, text=join_texts([text.strip() for text in texts]), n_best=())


def score_results(
    test_set: TestSet,
    results: Sequence[Transcript | Failure],
    normalizer: str,
    settings: dict[str, Any],
) -> Evaluation:
    task, language = settings["task"], Options(settings["language"]).fixed_language
    return evaluate_transcripts(
        test_set, results, normalizer=normalizer, settings=settings, task=task, language=language
    )


def _diagnose(
    recognizer: Recognizer,
    test_set: TestSet,
    given: str | None,
    normalizer: str,
    drawings: bool,
    progress: Progress | None,
    options: OptionArguments,
) -> Diagnosis:
    checked, settings = recognizer.check(**options), recognizer.settings(**options)
    plan = Plan(_FLOAT32_NOISE if settings["precision"] == "float32" else _NOISE, drawings)
    width = wider_width(checked.beam_size)
    utterances, results, wider_results = [], [], []
    search_seconds = wider_seconds = 0.0
    for pool in transcribe_set(recognizer, test_set, normalizer, progress, options):
        tasks = [each for transcribed in pool for each in _tasks(transcribed, given)]
        windows = [task.placed.window for task in tasks]
        wider = replace(checked, beam_size=width)
        found = iter(in_batches(recognizer, examine, tasks, windows, wider, checked, plan))
        for transcribed in pool:
            findings = [next(found) for _ in transcribed.windows]
            utterances.append(_conclude(transcribed, findings, given))
            results.append(
                transcribed.result if given is None else with_text(transcribed.result, [given])
            )
            wider_results.append(
                with_text(transcribed.result, [f.wider_text or "" for f in findings])
            )
            wider_seconds += sum(each.wider_seconds for each in findings)
        search_seconds += sum(window.search_seconds for window in windows)

    def score(transcripts: Sequence[Transcript | Failure]) -> Evaluation:
        return score_results(test_set, transcripts, normalizer, settings)

    evaluation, wider_beam = score(results), None
    if given is None and search_seconds and width > checked.beam_size:
        counts = score(wider_results).counts
        cost = wider_seconds / search_seconds
        wider_beam = WiderBeam(width, counts.wer, counts.cer, counts.errors, cost)
    unknown = _unknown_words(evaluation, utterances)
    return Diagnosis(evaluation, tuple(utterances), wider_beam, unknown, given is not None)


def _tasks(transcribed: Transcribed, given: str | None) -> list[WindowTask]:
    placed = place_text(transcribed, transcribed.utterance.reference)
    tasks = [WindowTask(each, transcribed.normalizer_name, transcribed.language) for each in placed]
    if given is None:
        return tasks
    texts = [splice(each.text, each.edits) for each in place_text(transcribed, given)]
    return [replace(each, given=text) for each, text in zip(tasks, texts, strict=True)]


def _conclude(
    transcribed: Transcribed, findings: Sequence[Findings], given: str | None
) -> UtteranceDiagnosis:
    name, reference = transcribed.utterance.id, transcribed.utterance.reference
    text = join_texts([each.text.strip() for each in findings])
    wrong = [each for each in findings if each.diagnosis]
    windows = tuple(each.diagnosis for each in wrong if each.diagnosis)
    errors = [replace(e, window=index) for index, each in enumerate(wrong) for e in each.errors]
    if not findings and not texts_agree(reference, given or "", transcribed.normalizer):
        failed = isinstance(transcribed.result, Failure) and transcribed.result.cause
        reason = failed or "no speech was detected, so nothing was put in a window"
        errors = [Error(reference, given or "", "unscored", *transcribed.extent, reason=reason)]
    if not errors:
        score = logprob = None
        if findings and given is None and isinstance(transcribed.result, Transcript):
            score, logprob = (
                transcribed.result.n_best[0].score,
                transcribed.result.n_best[0].logprob,
            )
        return UtteranceDiagnosis(name, None, text, text, score, score, logprob, logprob)

    scorable = {error.window for error in errors if error.fault != "unscored"}
    pairs = [
        (window.reference, window.hypothesis)
        for index, window in enumerate(windows)
        if window.reference and window.hypothesis and index in scorable
    ]
    if not pairs:
        scores = (None,) * 4
        return UtteranceDiagnosis(name, "unscored", None, text, *scores, tuple(errors), windows)
    right, found = ([pair[side] for pair in pairs] for side in (0, 1))
    sums = sum(each.score for each in right), sum(each.score for each in found)
    raw = sum(each.logprob for each in right), sum(each.logprob for each in found)
    spelled = [
        each.diagnosis.reference.text if each.diagnosis and each.diagnosis.reference else each.text
        for each in findings
    ]
    spelling = join_texts([each.strip() for each in spelled])
    fault = fault_of(*sums)
    return UtteranceDiagnosis(name, fault, spelling, text, *sums, *raw, tuple(errors), windows)


def _unknown_words(
    evaluation: Evaluation, utterances: Sequence[UtteranceDiagnosis]
) -> tuple[UnknownWord, ...]:
    """Words that the model is at fault for more than once, and at least half of the time."""
    said: Counter[str] = Counter()
    missed: Counter[str] = Counter()
    for scores, utterance in zip(evaluation.utterances, utterances, strict=True):
        normalize = get_normalizer(scores.normalizer, scores.language)
        said.update(scores.normalized_reference.split())
        for error in utterance.errors:
            words = normalize(error.reference).split()
            # "shopboy" for "shop boy" is no sign of an unknown word.
            spacing = "".join(words) == "".join(normalize(error.hypothesis).split())
            if error.fault == "model" and error.hypothesis and not spacing:
                missed.update(words)
    counted = (UnknownWord(word, times, said[word]) for word, times in missed.most_common())
    recurring = [w for w in counted if w.missed > 1 and w.missed <= w.occurrences <= 2 * w.missed]
    return tuple(recurring[:_UNKNOWN_WORDS])
