"""Other models, as cures and as second opinions, and which one is worth trying next."""

import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from asr.audio.source import Source
from asr.datasets.test_sets import TestSet
from asr.errors import UsageError
from asr.evaluation.results import Evaluation
from asr.evaluation.scoring import evaluate
from asr.models.auto import AUTO
from asr.models.checkpoints import find_checkpoint
from asr.models.conformer import LANGUAGES
from asr.models.hub import NAMES
from asr.transcription.options import OptionArguments, Progress
from asr.transcription.recognizer import Recognizer

EXACT = "exact"  # in place of a model's name: the same model without its shortcuts
_TIMED_AUDIO = 60.0  # seconds of the test set on which models are timed
# A shorter run is repeated, and its best time is taken.
_STEADY_SECONDS, _REPEATS = 1.0, 5


@dataclass(frozen=True)
class OtherModel:
    name: str
    evaluation: Evaluation
    families: frozenset[str]
    seconds: float  # see `decoding_seconds`


def evaluate_models(
    recognizer: Recognizer,
    names: Sequence[str],
    test_set: TestSet,
    normalizer: str,
    progress: Progress | None,
    options: OptionArguments,
) -> list[OtherModel]:
    """Evaluate each model with the same options, with only one of them in memory at a time."""
    if isinstance(names, str):
        raise UsageError("try_models is a list of names")
    # Wrong options and names are refused before the work.
    if recognizer.settings(**options)["exact"] and EXACT in names:
        raise UsageError("this run is exact already, so there is no need to try that")
    for name in set(names) - {AUTO, EXACT}:
        find_checkpoint(name)
    tried = []
    for name in dict.fromkeys(names):
        with recognizer.variant(None if name == EXACT else name, exact=name == EXACT) as other:
            result = evaluate(other, test_set, normalizer=normalizer, progress=progress, **options)
            seconds = decoding_seconds(other, test_set, options)
        tried.append(OtherModel(name, result, families(result), seconds))
    return tried


def decoding_seconds(recognizer: Recognizer, test_set: TestSet, options: OptionArguments) -> float:
    """The time for the test set's first minute, for a recognizer that has been used already.

    On a CPU it is CPU time, which other programs don't disturb.
    """
    sources: list[Source] = []
    left = _TIMED_AUDIO
    for utterance in test_set.utterances:
        source, seconds = utterance.source, utterance.duration or left
        sources.append(replace(source, end=source.start + left) if seconds >= left else source)
        if (left := left - seconds) <= 0:
            break
    on_cpu = recognizer.settings(**options)["device"] == "cpu"
    clock = time.process_time if on_cpu else time.perf_counter
    times: list[float] = []
    while sum(times) < _STEADY_SECONDS and len(times) < _REPEATS:
        started = clock()
        list(recognizer.transcribe_many(sources, **options))
        times.append(clock() - started)
    return max(min(times), 1e-3)


def families(evaluation: Evaluation) -> frozenset[str]:
    """The architectures of the models that wrote an evaluation's texts."""
    names = _writers(evaluation) - {AUTO}
    return frozenset(find_checkpoint(name).json("config.json")["model_type"] for name in names)


def stronger_model(
    evaluations: Sequence[Evaluation], languages: Collection[str | None]
) -> str | None:
    """The best model for these spoken languages that none of the evaluations has used."""
    translating = evaluations[0].task == "translate"
    if set(languages) - {None} <= set(LANGUAGES):
        # Parakeet is the faster one, but it can't be told a language, and can't translate.
        best = ["parakeet", "canary"] if set(languages) <= {"en", None} else ["canary", "parakeet"]
        best = ["canary"] if translating else best
    else:
        best = ["large-v3"] if translating else ["turbo", "large-v3"]
    used = {NAMES.get(name, [name])[0] for each in evaluations for name in _writers(each)}
    return next((name for name in best if NAMES[name][0] not in used), None)


def _writers(evaluation: Evaluation) -> set[str]:
    """Under `auto`, which has no checkpoint of its own, there may be several."""
    name = evaluation.settings["model"]
    return {name} if evaluation.settings["checkpoint"] else set(name.split("+"))
