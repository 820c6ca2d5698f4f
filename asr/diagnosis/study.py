"""The three stages of a diagnosis: verdicts, then causes, then cures."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from asr.alignment.placement import written_text
from asr.datasets.test_sets import TestSet
from asr.diagnosis.boundaries import Suspect, boundary_evidence
from asr.diagnosis.causes import CauseFinder, Opinion
from asr.diagnosis.context import InContext
from asr.diagnosis.cures import SearchCures, best_first, model_cure, wider_width
from asr.diagnosis.examination import Findings, Plan, examine
from asr.diagnosis.lexicon import Lexicon, may_have_a_term
from asr.diagnosis.other_models import (
    EXACT,
    OtherModel,
    decoding_seconds,
    families,
    stronger_model,
)
from asr.diagnosis.results import Cure, Diagnosis, Error, UtteranceDiagnosis, WiderBeam
from asr.diagnosis.screening import WHOLE_SECONDS, Candidate
from asr.diagnosis.transcribing import (
    Transcribed,
    in_batches,
    score_results,
    transcribe_set,
    with_text,
)
from asr.diagnosis.utterances import conclude, errors_in_context, window_tasks
from asr.diagnosis.vocabulary import held_out_vocabularies, missed_terms, write_vocabulary
from asr.evaluation.results import Evaluation
from asr.text.characters import fold
from asr.transcription.options import OptionArguments, Progress
from asr.transcription.recognizer import Recognizer

# Nats by which rounding can move the sum of one text against another's.
_NOISE, _FLOAT32_NOISE = 0.3, 0.01
_KEPT_SECONDS = 1200.0  # of speech whose encodings are kept for the cures


@dataclass(frozen=True)
class _Examined:
    transcribed: Transcribed  # without its encodings
    verdict: UtteranceDiagnosis
    errors: list[InContext]


class Study:
    """`given` is a user's hypothesis for the test set's one utterance, in place of ours."""

    def __init__(
        self,
        recognizer: Recognizer,
        test_set: TestSet,
        normalizer: str,
        options: OptionArguments,
        given: str | None = None,
    ) -> None:
        self._recognizer, self._test_set, self._normalizer = recognizer, test_set, normalizer
        self._arguments, self._options, self._given = options, recognizer.check(**options), given
        self._examined: list[_Examined] = []
        self._candidates: list[Candidate] = []
        self._speech_seconds = self._kept_seconds = 0.0

    def examine(self, drawings: bool, progress: Progress | None) -> None:
        """Transcribe the test set, and give each error its verdict."""
        recognizer, given = self._recognizer, self._given
        in_float32 = recognizer.describe(self._options)["precision"] == "float32"
        plan = Plan(_FLOAT32_NOISE if in_float32 else _NOISE, drawings)
        arguments = self._test_set, self._normalizer, progress, self._arguments
        for pool in transcribe_set(recognizer, *arguments):
            tasks = [task for transcribed in pool for task in window_tasks(transcribed, given)]
            windows = [task.placed.window for task in tasks]
            found = iter(in_batches(recognizer, examine, tasks, windows, self._options, plan))
            for transcribed in pool:
                self._add(transcribed, [next(found) for _ in transcribed.windows])

    def _add(self, transcribed: Transcribed, findings: Sequence[Findings]) -> None:
        verdict = conclude(transcribed, findings, self._given)
        errors = errors_in_context(transcribed, findings, verdict)
        for index, window in enumerate(transcribed.windows):
            self._speech_seconds += window.seconds
            may_be_cured = any(
                each.error.fault == "search" or may_have_a_term(each.error.reference, each.language)
                for each in errors
                if each.window == index
            )
            is_early = self._speech_seconds <= WHOLE_SECONDS
            if (may_be_cured or is_early) and self._kept_seconds < _KEPT_SECONDS:
                self._candidates.append(Candidate(len(self._examined), index, window))
                self._kept_seconds += window.seconds
        light = [replace(window, encoding=None) for window in transcribed.windows]
        result = transcribed.result
        result = result if self._given is None else with_text(result, [self._given])
        transcribed = replace(transcribed, windows=light, result=result)
        self._examined.append(_Examined(transcribed, verdict, errors))

    def diagnosis(self, others: Sequence[OtherModel]) -> Diagnosis:
        """Find the causes of the errors that were examined, and try the cures."""
        results = [each.transcribed.result for each in self._examined]
        settings = self._recognizer.describe(self._options)
        evaluation = score_results(self._test_set, results, self._normalizer, settings)
        scores = evaluation.utterances
        spellings = [each.verdict.scored_reference or "" for each in self._examined]
        lexicon = Lexicon([u.reference for u in scores], spellings, (u.hypothesis for u in scores))
        finders = self._finders(evaluation, lexicon, others)
        utterances = self._with_causes(finders)
        # Each error's missed terms. A typo is no term, however rare it is.
        terms = [
            [
                finder.terms(located) if error.cause == "term" else []
                for located, error in zip(examined.errors, utterance.errors, strict=True)
            ]
            for finder, examined, utterance in zip(finders, self._examined, utterances, strict=True)
        ]
        unknown = missed_terms((w for own in terms for words in own for w in words), lexicon)
        diagnosis = Diagnosis(evaluation, utterances, None, unknown, self._given is not None)
        if self._given is not None or not self._candidates:
            cures = self._model_cures(evaluation, others)
            return replace(diagnosis, cures=best_first(cures, evaluation.metric))
        return self._with_cures(diagnosis, terms, others)

    def _finders(
        self, evaluation: Evaluation, lexicon: Lexicon, others: Sequence[OtherModel]
    ) -> list[CauseFinder]:
        own = families(evaluation) if others else frozenset()
        finders = []
        for number, examined in enumerate(self._examined):
            normalizer = examined.transcribed.normalizer
            opinions = [
                Opinion(
                    other.name,
                    normalizer(other.evaluation.utterances[number].hypothesis),
                    other.families.isdisjoint(own),
                )
                for other in others
            ]
            searched, translated = self._given is None, self._options.task == "translate"
            finders.append(CauseFinder(lexicon, normalizer, opinions, searched, translated))
        return finders

    def _with_causes(self, finders: Sequence[CauseFinder]) -> tuple[UtteranceDiagnosis, ...]:
        suspects = [
            Suspect(located, own.utterance.source, own.extent, own.normalizer)
            for examined in self._examined
            for own in [examined.transcribed]
            for located in examined.errors
        ]
        evidence: Sequence[str | None] = [None] * len(suspects)
        if self._given is None:  # our windows can't be blamed for another system's text
            seconds = self._speech_seconds
            evidence = boundary_evidence(self._recognizer, suspects, seconds, self._arguments)
        cuts = iter(evidence)
        return tuple(
            replace(each.verdict, errors=tuple(finder(error, next(cuts)) for error in each.errors))
            for each, finder in zip(self._examined, finders, strict=True)
        )

    def _with_cures(
        self, diagnosis: Diagnosis, terms: list[list[list[str]]], others: Sequence[OtherModel]
    ) -> Diagnosis:
        evaluation, options = diagnosis.evaluation, self._options
        transcribed = [each.transcribed for each in self._examined]
        search = SearchCures(
            *(self._recognizer, self._test_set, options, evaluation),
            results=[each.result for each in transcribed],
            texts=[list(map(written_text, each.windows)) for each in transcribed],
            candidates=self._candidates,
            speech_seconds=self._speech_seconds,
        )
        cures, wider_beam = self._model_cures(evaluation, others), None
        faults = self._targets(lambda error, *_: error.fault == "search")
        if (width := wider_width(options.beam_size)) > options.beam_size:
            cures.append(wider := search.wider_beam(faults))
            wider_beam = WiderBeam(width, wider.wer, wider.cer, wider.errors, wider.cost)
        if not evaluation.settings["exact"] and all(other.name != EXACT for other in others):
            cures.append(search.exact(faults))

        listed = set(map(fold, options.vocabulary))
        new = [each.word for each in diagnosis.unknown_words if fold(each.word) not in listed]
        path = write_vocabulary([*options.vocabulary, *new]) if new else None
        missed = [[word for words in own for word in words] for own in terms]
        if path and (held_out := held_out_vocabularies(self._test_set.utterances, missed, new)):
            given = {each: set(map(fold, each)) for each in set(held_out)}
            targets = self._targets(
                lambda _, number, n: any(
                    fold(w) in given[held_out[number]] for w in terms[number][n]
                )
            )
            cures.append(search.vocabulary(targets, str(path), held_out))

        errors = [located for each in self._examined for located in each.errors]
        languages = {e.spoken if options.task == "translate" else e.language for e in errors}
        evaluations = [evaluation, *(other.evaluation for other in others)]
        return replace(
            diagnosis,
            wider_beam=wider_beam,
            cures=best_first(cures, evaluation.metric),
            vocabulary_file=str(path) if path else None,
            stronger_model=stronger_model(evaluations, languages) if errors else None,
        )

    def _targets(self, counts: Callable[[Error, int, int], bool]) -> list[int]:
        """Each candidate's word errors, of those that `counts(error, utterance, index)` picks."""
        return [
            sum(
                located.error.word_errors
                for index, located in enumerate(self._examined[each.utterance].errors)
                if located.window == each.index and counts(located.error, each.utterance, index)
            )
            for each in self._candidates
        ]

    def _model_cures(self, evaluation: Evaluation, others: Sequence[OtherModel]) -> list[Cure]:
        if not others:
            return []
        own = decoding_seconds(self._recognizer, self._test_set, self._arguments)
        return [model_cure(evaluation, other, other.seconds / own) for other in others]
