"""Trying other settings on a test set, and measuring what they do to its error rate.

A setting of the search is first screened on a few windows. One that looks promising is then run
on the whole set, as `evaluate` would run it. So a recommendation never rests on chosen windows.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal, cast

from asr.datasets.test_sets import TestSet
from asr.diagnosis.other_models import EXACT, OtherModel
from asr.diagnosis.results import Cure
from asr.diagnosis.screening import Candidate, screen
from asr.diagnosis.transcribing import score_results, with_text
from asr.evaluation.comparison import Comparison, compare
from asr.evaluation.results import Evaluation
from asr.evaluation.uncertainty import FEWEST_CHANGES
from asr.transcription.options import MAX_BEAM_SIZE, OptionArguments, Options
from asr.transcription.recognizer import Recognizer
from asr.transcripts.transcript import Failure, Transcript

_PROMISING = 0.02  # the share of all errors that a screening must suggest a cure would remove
_FEW = 10  # speakers or recordings: too few to show much about others like them

Results = Sequence[Transcript | Failure]


def wider_width(width: int) -> int:
    """The width that is tried as a cure."""
    return min(max(5, 2 * width), MAX_BEAM_SIZE)


def measured_cure(
    before: Evaluation,
    after: Evaluation,
    kind: Literal["width", "exact", "vocabulary", "model"],
    flags: Sequence[str],
    cost: float,
    share_tried: float = 1.0,
    note: str = "",
) -> Cure:
    comparison = compare(before, after)
    spread = comparison.uncertainty
    recommended = share_tried == 1 and _helps(comparison)
    if recommended and comparison.verdict != "better":
        few = f"these {spread.count} {spread.unit}"
        note += f" The gain is clear for {few}, which are too few to be sure of others."
    return Cure(
        *(kind, tuple(flags), after.wer, after.cer, after.uncertainty.interval),
        errors=after.counts.errors,
        verdict=comparison.verdict,
        cost=round(cost, 2),
        cost_unit="time" if kind == "model" else "search work",
        recommended=recommended,
        share_tried=share_tried,
        note=note.strip(),
    )


def model_cure(before: Evaluation, other: OtherModel, cost: float) -> Cure:
    """`cost` is a multiple of the time that the run took."""
    if other.name == EXACT:
        cure = measured_cure(before, other.evaluation, "exact", ("--exact",), cost)
        return replace(cure, cost_unit="time")
    return measured_cure(before, other.evaluation, "model", ("--model", other.name), cost)


def _helps(comparison: Comparison) -> bool:
    """The gain is beyond chance: for other recordings, or where there are few, for these."""
    spread = comparison.uncertainty
    helps_these = spread.count < _FEW and spread.within is not None and spread.within[1] < 0
    return comparison.verdict == "better" or helps_these


def best_first(cures: Sequence[Cure], metric: str) -> tuple[Cure, ...]:
    def rank(cure: Cure) -> tuple[Any, ...]:
        return not cure.recommended, getattr(cure, metric) or 0, cure.errors, cure.cost

    return tuple(sorted(cures, key=rank))


@dataclass(frozen=True)
class SearchCures:
    """The cures that keep the model, for a test set that has been transcribed."""

    recognizer: Recognizer
    test_set: TestSet
    options: Options
    evaluation: Evaluation
    results: Results
    texts: Sequence[Sequence[str]]  # of each utterance's windows
    candidates: Sequence[Candidate]
    speech_seconds: float

    def wider_beam(self, targets: Sequence[int]) -> Cure:
        wider = replace(self.options, beam_size=wider_width(self.options.beam_size))
        return self._try("width", ("--beam-size", str(wider.beam_size)), targets, lambda _: wider)

    def exact(self, targets: Sequence[int]) -> Cure:
        return self._try("exact", ("--exact",), targets, lambda _: self.options)

    def vocabulary(
        self, targets: Sequence[int], path: str, held_out: Sequence[tuple[str, ...]]
    ) -> Cure:
        """`held_out` has the terms that each utterance may be given."""
        own = self.options.vocabulary
        options = {terms: replace(self.options, vocabulary=own + terms) for terms in set(held_out)}
        flags = ("--vocabulary", path)
        cure = self._try("vocabulary", flags, targets, lambda n: options[held_out[n]])
        fair = "Each recording was given only terms that were missed in other recordings."
        return replace(cure, note=f"{fair} {cure.note}".strip())

    def _try(
        self,
        kind: Literal["width", "exact", "vocabulary"],
        flags: Sequence[str],
        targets: Sequence[int],
        options_for: Callable[[int], Options],
    ) -> Cure:
        exact, before = kind == "exact", self.evaluation
        screening = screen(
            self.recognizer, self.candidates, targets, self.speech_seconds, options_for, not exact
        )
        after = self._score(self._with_texts(screening.texts))
        share, notes = min(1.0, round(screening.seconds / self.speech_seconds, 4)), []
        gain = before.counts.errors - after.counts.errors
        expected = gain / screening.coverage
        promising = gain > 1 and expected >= max(FEWEST_CHANGES, _PROMISING * before.counts.errors)
        if promising or (gain > 0 and _helps(compare(before, after))):
            after, share = self._score(self._run(options_for, exact)), 1.0
            if exact:
                notes.append("Its float32 arithmetic adds to this cost.")
        elif exact:
            notes.append("Only the search ran without its shortcuts; --try exact measures all.")
        if share < 1:
            where = "where it could matter most" if any(targets) else "since no error points to it"
            amount = f"{share:.0%}" if share >= 0.01 else "under 1%"
            notes.append(f"Tried on {amount} of the speech, {where}.")
        return measured_cure(before, after, kind, flags, screening.work, share, " ".join(notes))

    def _with_texts(self, changed: dict[tuple[int, int], str]) -> Results:
        results = list(self.results)
        for number in {utterance for utterance, _ in changed}:
            texts = [changed.get((number, n), text) for n, text in enumerate(self.texts[number])]
            results[number] = with_text(results[number], texts)
        return results

    def _run(self, options_for: Callable[[int], Options], exact: bool) -> Results:
        if not exact:
            return self._transcribe(self.recognizer, options_for)
        with self.recognizer.variant(exact=True) as recognizer:
            return self._transcribe(recognizer, options_for)

    def _transcribe(self, recognizer: Recognizer, options_for: Callable[[int], Options]) -> Results:
        groups, results = defaultdict(list), list(self.results)
        for number in range(len(results)):
            groups[options_for(number)].append(number)
        for options, numbers in groups.items():
            sources = [self.test_set.utterances[number].source for number in numbers]
            found = recognizer.transcribe_many(sources, **cast(OptionArguments, asdict(options)))
            for number, result in zip(numbers, found, strict=True):
                results[number] = result
        return results

    def _score(self, results: Results) -> Evaluation:
        if results == list(self.results):
            return self.evaluation
        settings = self.evaluation.settings
        return score_results(self.test_set, results, self.evaluation.normalizer, settings)
