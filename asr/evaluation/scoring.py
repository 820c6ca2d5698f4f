"""From a test set and a recognizer, or from any system's output, to an `Evaluation`."""

# Without this, `inspect.signature` fails on the types that only a type checker imports.
from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from asr.datasets.entries import Reference, Turn
from asr.datasets.matching import is_scored_by_segment, match
from asr.datasets.test_sets import TestSet, as_test_set, first
from asr.datasets.transcripts import Texts, Transcripts, read_transcripts
from asr.errors import AsrError, UsageError
from asr.evaluation.metrics import Output, UtteranceScore, score_utterance
from asr.evaluation.overlaps import arrange
from asr.evaluation.results import Evaluation, Recording, Speed
from asr.evaluation.speakers import score_speakers
from asr.text.guessing import guess_language
from asr.text.languages import is_placeholder, language_code
from asr.text.normalizers import get_normalizer
from asr.transcription.options import OptionArguments
from asr.transcription.speakers.request import SpeakerModelPath, Speakers
from asr.transcripts.transcript import Failure, Transcript, join_models

if TYPE_CHECKING:
    from asr.transcription.recognizer import Recognizer


def evaluate(
    recognizer: Recognizer,
    test_set: TestSet | str | Path,
    *,
    format: str | None = None,
    split: str | None = None,
    normalizer: str = "default",
    speakers: Speakers | None = None,
    speaker_model: SpeakerModelPath = None,
    resume: bool = False,
    progress: Callable[[float, float], None] | None = None,
    **options: Unpack[OptionArguments],
) -> Evaluation:
    """Transcribe a test set and score it. With `speakers`, their labels are scored too."""
    from asr.transcription.recognizer import check_recognizer  # `score` has no need of torch

    check_recognizer(recognizer)
    options.setdefault("refine_times", speakers is not None)  # only speakers depend on times
    checked = recognizer.check(**options)
    get_normalizer(normalizer)  # a wrong name is refused before the work
    test_set = as_test_set(test_set, checked.task, format, split)
    sources = [utterance.source for utterance in test_set.utterances]
    pending = recognizer.transcribe_many(
        sources,
        speakers=speakers,
        speaker_model=speaker_model,
        resume=resume,
        progress=progress,
        **options,
    )
    started = time.perf_counter()
    results = list(pending)
    seconds = time.perf_counter() - started
    settings = next((each.settings for each in results if isinstance(each, Transcript)), {})
    return evaluate_transcripts(
        test_set,
        results,
        normalizer=normalizer,
        settings=settings | recognizer.settings(**options),
        task=checked.task,
        language=checked.fixed_language,
        seconds=seconds,
    )


def evaluate_transcripts(
    test_set: TestSet,
    results: Iterable[Transcript | Failure],
    *,
    normalizer: str = "default",
    settings: dict[str, Any] | None = None,
    task: str = "transcribe",
    language: str | None = None,
    seconds: float | None = None,
) -> Evaluation:
    """Score results that are in the order of the set. `seconds` is how long they took to decode.

    `language` is that of the speech, for the utterances whose set doesn't name one.
    """
    outputs, warnings, recordings = [], [], {}
    audio_seconds, resumed, models = 0.0, False, []
    turns: list[list[Turn]] = []
    for utterance, result in zip(test_set.utterances, results, strict=True):
        if isinstance(result, Failure):
            outputs.append(Output(failure=result.cause))
            turns.append([])
            continue
        outputs.append(Output(result.text, [each.text for each in result.n_best[1:]]))
        labelled = [each for each in result.segments if each.speaker]
        turns.append([Turn(each.text, each.start, each.end, each.speaker) for each in labelled])
        recordings[utterance.id] = Recording(utterance.source, result.duration, result.segments)
        warnings += [f"{utterance.id}: {warning}" for warning in result.warnings]
        audio_seconds += utterance.duration or result.duration
        resumed |= result.resumed_seconds > 0
        models += [result.model] if result.segments else []
    languages = output_languages(test_set, task, language)
    return Evaluation(
        utterances=_score_all(test_set.utterances, outputs, normalizer, languages, turns),
        normalizer=normalizer,
        task=task,
        # Under `auto`, the result names the models that it chose.
        settings={**(settings or {}), **({"model": join_models(models)} if any(models) else {})},
        test_set={
            "path": str(test_set.path),
            "format": test_set.format,
            "split": test_set.split,
            "notes": test_set.notes,
            "utterances": test_set.total,
            "hours": test_set.hours,
        },
        speed=Speed(audio_seconds, seconds) if seconds and audio_seconds and not resumed else None,
        warnings=tuple(warnings),
        recordings=recordings,
    )


def score(
    references: Texts | Transcripts,
    hypotheses: Texts | Transcripts,
    *,
    normalizer: str = "default",
    task: str = "transcribe",
    language: str | None = None,
    further_references: Sequence[Texts | Transcripts] = (),
    limit: int | None = None,
    format: str | None = None,
    hypothesis_format: str | None = None,
    split: str | None = None,
    whole_recordings: bool = False,
) -> Evaluation:
    """Score any system's output. Each side is a path, a dict of texts by id, or a list of texts.

    A reference with no hypothesis counts as deleted words. `language` is that of the texts.
    STM against CTM is scored by segment, as sclite does it, unless `whole_recordings` is set.
    """
    if not is_placeholder(language) and not language_code(language):
        raise UsageError(f"{language!r} is not a known language; give a code such as de")
    language = language_code(language)
    if not isinstance(references, Transcripts):
        references = read_transcripts(references, role=task, format=format, split=split)
    if not references.entries:
        raise AsrError("there are no references")
    partner = references

    def read(texts: Texts | Transcripts, role: str, format: str | None) -> Transcripts:
        if isinstance(texts, Transcripts):
            return texts
        return read_transcripts(texts, role=role, format=format, split=split, partner=partner)

    hypotheses = read(hypotheses, "hypothesis", hypothesis_format)
    by_segment = not whole_recordings and is_scored_by_segment(references, hypotheses)
    matching = match(references, hypotheses, by_segment=by_segment)
    if not (pairs := first(matching.pairs, limit)):
        raise AsrError(f"{references.name}: all of it is marked as ignored")
    entries = [entry for entry, _ in pairs]
    for further in further_references:
        others = match(references, read(further, task, None)).pairs
        texts = {entry.id: other.reference for entry, other in others if other}
        entries = [
            replace(each, further_references=(*each.further_references, texts[each.id]))
            if texts.get(each.id)
            else each
            for each in entries
        ]
    missing = Output(failure=f"not in {hypotheses.name}")
    outputs = [Output(found.reference) if found else missing for _, found in pairs]
    turns = [found.turns if found else () for _, found in pairs]
    languages = _languages(entries, task, language)
    return Evaluation(
        utterances=_score_all(entries, outputs, normalizer, languages, turns, by_segment),
        normalizer=normalizer,
        task=task,
        settings={"hypotheses": hypotheses.name, "format": hypotheses.format},
        test_set={
            "path": references.name,
            "format": references.format,
            "split": references.split,
            "notes": references.notes + hypotheses.notes,
            "utterances": len(matching.pairs),
        },
        unmatched=tuple(matching.unmatched),
    )


def output_languages(test_set: TestSet, task: str, language: str | None) -> list[str | None]:
    """For each utterance, the language by whose rules a recognizer's output is normalized."""
    return _languages(test_set.utterances, task, "en" if task == "translate" else language)


def _languages(
    references: Sequence[Reference], task: str, language: str | None
) -> list[str | None]:
    # The rules follow from the references alone, never from a detected language, so that every
    # system is scored on the same words. A set's locale is that of its speech, not a translation's.
    languages = [None if task == "translate" else each.language for each in references]
    language = language or guess_language(
        each.reference for each, known in zip(references, languages, strict=True) if not known
    )
    return [known or language for known in languages]


def _score_all(
    references: Sequence[Reference],
    outputs: Sequence[Output],
    normalizer: str,
    languages: Sequence[str | None],
    turns: Sequence[Sequence[Turn]],
    as_sclite: bool = False,
) -> tuple[UtteranceScore, ...]:
    """`turns` are those of each output, where they are known."""
    scores = []
    has_speakers = any(turn.speaker for own in turns for turn in own)
    for reference, output, language, own in zip(references, outputs, languages, turns, strict=True):
        normalize, speakers = get_normalizer(normalizer, language), None
        if has_speakers:
            speakers = score_speakers(reference, own or [Turn(output.text)], normalize)
        if len(reference.turns) > 1 or reference.ignored or len(own) > 1:
            said, text = arrange(reference, output.text, own, normalize)
            if (said, text) != (reference.reference, output.text):
                reference, output = replace(reference, reference=said), replace(output, text=text)
        scored = score_utterance(reference, output, normalizer, language, as_sclite)
        scores.append(replace(scored, speaker_counts=speakers) if speakers else scored)
    return tuple(scores)
