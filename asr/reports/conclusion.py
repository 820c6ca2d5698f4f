"""What is mostly wrong, and what to run next. The terminal and the page say the same."""

import shlex
from dataclasses import dataclass

from asr.diagnosis.results import Cause, Cure, Diagnosis
from asr.reports.scores import counted, percent

CAUSE_MEANINGS: dict[Cause, str] = {
    "search": "better texts that the search or a shortcut missed",
    "window": "words lost where the audio was cut",
    "style": "fillers, repeats and spellings that only one text has",
    "term": "names and rare words",
    "reference": "likely mistakes in the references",
    "hearing": "ordinary words that the model got wrong or left out",
}
_REMEDIES: dict[Cause, str] = {
    "window": "Check where the recordings or their segments were cut, or try "
    "--no-speech-detection.",
    "style": "Style errors seldom change the meaning. They go away with a more verbatim model, or "
    "with references that leave out the same words.",
}
_TRAINING = "Training on recordings like these can teach the model: see `asr train --help`."


@dataclass(frozen=True)
class Conclusion:
    sentences: tuple[str, ...]
    command: str | None = None  # to run next, quoted for a shell; the last sentence leads up to it


def conclusion(diagnosis: Diagnosis) -> Conclusion:
    if not diagnosis.ranked_causes:
        return Conclusion(("There are no errors.",))
    sentences = _what_is_wrong(diagnosis)
    if diagnosis.given_hypothesis:
        sentences.append(
            "The hypothesis was given, so a verdict only says which text the model prefers."
        )
        return Conclusion(tuple(sentences))

    best = next((cure for cure in diagnosis.cures if cure.recommended), None)
    if best is not None:
        sentences.append(f"{_effect(diagnosis, best)}.")
        sentences.append("Give `asr transcribe` the same flag. To see which errors are left, run:")
        return Conclusion(tuple(sentences), _command(diagnosis, best.flags))
    sentences += _nothing_helped(diagnosis)
    cause = diagnosis.ranked_causes[0].cause
    sentences += [_REMEDIES[cause]] if cause in _REMEDIES else []
    if model := diagnosis.stronger_model:
        sentences.append(
            f"Next, measure {model}, a strong model for this speech (it is downloaded once):"
        )
        command = ["asr", "diagnose", *diagnosis.arguments, "--try", model]
        return Conclusion(tuple(sentences), shlex.join(command))
    sentences += [_TRAINING] if cause in ("hearing", "term") else []
    return Conclusion(tuple(sentences))


def cure_cost(cure: Cure) -> str:
    return f"{cure.cost:.1f}x the {cure.cost_unit}"


def cure_outcome(cure: Cure) -> str:
    """In a word or two, for a table."""
    if cure.recommended:
        return "recommended"
    return "worse" if cure.verdict == "worse" else "no clear gain"


def _what_is_wrong(diagnosis: Diagnosis) -> list[str]:
    evaluation, (first, *others) = diagnosis.evaluation, diagnosis.ranked_causes
    rate = f"{evaluation.metric.upper()} {percent(getattr(evaluation, evaluation.metric))}"
    errors = counted(evaluation.counts.errors, "word error")
    sentences = [f"{errors} ({rate}), with one cause: {CAUSE_MEANINGS[first.cause]}."]
    if others:
        shares = (
            f"{each.share:.0%} are {CAUSE_MEANINGS[each.cause]}" for each in (first, others[0])
        )
        sentences = [f"Of {errors} ({rate}), {', and '.join(shares)}."]
    if doubtful := diagnosis.doubtful_references:
        places = counted(len(doubtful), "place")
        sentences.append(f"The reference itself may be wrong in {places}, listed below.")
    return sentences


def _effect(diagnosis: Diagnosis, cure: Cure) -> str:
    metric = diagnosis.evaluation.metric
    before, after = (percent(getattr(each, metric)) for each in (diagnosis.evaluation, cure))
    name = "A vocabulary of the missed terms" if cure.kind == "vocabulary" else " ".join(cure.flags)
    return f"{name} took {metric.upper()} from {before} to {after}, for {cure_cost(cure)}"


def _nothing_helped(diagnosis: Diagnosis) -> list[str]:
    sentences = []
    best = diagnosis.cures[0] if diagnosis.cures else None
    if best and best.verdict == "too little data" and _has_fewer_errors(diagnosis, best):
        sentences.append(f"{_effect(diagnosis, best)}, but this is too little speech to be sure.")
    elif best:
        sentences.append("None of the cures that were tried measurably helps.")
    if diagnosis.vocabulary_file and all(cure.kind != "vocabulary" for cure in diagnosis.cures):
        sentences.append(
            f"The missed terms are listed in {diagnosis.vocabulary_file}, for --vocabulary; "
            "measuring that list would take a second recording."
        )
    return sentences


def _has_fewer_errors(diagnosis: Diagnosis, cure: Cure) -> bool:
    return cure.share_tried == 1 and cure.errors < diagnosis.evaluation.counts.errors


def _command(diagnosis: Diagnosis, flags: tuple[str, ...]) -> str:
    """This run's command with a cure's flags, in place of any value that it had for them."""
    words = list(diagnosis.arguments)
    replaced = "--precision" if flags == ("--exact",) else flags[0]  # --exact is in float32
    if replaced in words:
        at = words.index(replaced)
        del words[at : at + 2]
    return shlex.join(["asr", "diagnose", *words, *flags])
