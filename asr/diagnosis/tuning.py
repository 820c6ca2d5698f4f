"""Sweeping beam width and alpha over a test set, with each window encoded once."""

import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import NamedTuple, Unpack

from asr.alignment.placement import Edit, written_text
from asr.datasets.test_sets import TestSet, as_test_set
from asr.diagnosis.batch import EncodedBatch, WindowTask
from asr.diagnosis.results import Fault
from asr.diagnosis.transcribing import (
    Transcribed,
    in_batches,
    score_results,
    transcribe_set,
    with_text,
)
from asr.diagnosis.trials import Trial, Tuning, choose
from asr.diagnosis.utterances import place_text
from asr.errors import UsageError
from asr.evaluation.metrics import rate
from asr.evaluation.results import Evaluation
from asr.search.forcing import Tokens
from asr.transcription.engine import Engine
from asr.transcription.options import OptionArguments, Options, Progress
from asr.transcription.recognizer import Recognizer, check_recognizer
from asr.transcription.results import DecodedWindow
from asr.transcripts.transcript import Failure, Transcript

_Question = tuple[float, Tokens, str, tuple[Edit, ...]]  # alpha, a hypothesis, its text and errors


class _Searched(NamedTuple):
    tokens: Tokens
    text: str
    seconds: float  # its share of its batch's search


@dataclass
class _Tally:
    options: Options
    results: list[Transcript | Failure] = field(default_factory=list)
    faults: Counter[Fault] = field(default_factory=Counter)
    seconds: float = 0.0


def tune(
    recognizer: Recognizer,
    test_set: TestSet | str | Path,
    *,
    format: str | None = None,
    split: str | None = None,
    beam_sizes: Sequence[int] = (1, 2, 5, 10),
    alphas: Sequence[float] = (0.0, 0.7, 1.0),
    normalizer: str = "default",
    progress: Progress | None = None,
    **options: Unpack[OptionArguments],
) -> Tuning:
    """Try every width with every alpha, on the windows that `options` themselves give."""
    check_recognizer(recognizer)
    checked = recognizer.check(**options)
    tallies = [
        _Tally(replace(checked, beam_size=width, alpha=alpha))
        for width in sorted(set(beam_sizes))
        for alpha in sorted(set(alphas))
    ]
    if not tallies:
        raise UsageError("a sweep needs at least one beam size and one alpha")
    test_set = as_test_set(test_set, checked.task, format, split)
    for pool in transcribe_set(recognizer, test_set, normalizer, None, options):
        _try_settings(recognizer, pool, tallies)
        if progress is not None:
            progress(len(tallies[0].results), len(test_set.utterances))

    evaluations = []
    for tally in tallies:
        settings = recognizer.describe(tally.options)
        evaluations.append(score_results(test_set, tally.results, normalizer, settings))
    trials = [_trial(*each) for each in zip(tallies, evaluations, strict=True)]
    return choose(trials, evaluations, checked.alpha)


def _trial(tally: _Tally, evaluation: Evaluation) -> Trial:
    counts = evaluation.counts
    written = counts.reference_words - counts.deletions + counts.insertions
    return Trial(
        *(tally.options.beam_size, tally.options.alpha, counts.wer, counts.cer, counts.errors),
        search_faults=tally.faults["search"],
        model_faults=tally.faults["model"],
        length_ratio=rate(written, counts.reference_words),
        seconds=tally.seconds,
    )


def _try_settings(
    recognizer: Recognizer, pool: Sequence[Transcribed], tallies: Sequence[_Tally]
) -> None:
    windows = [window for transcribed in pool for window in transcribed.windows]
    sweep = tuple(tally.options for tally in tallies)
    found = in_batches(recognizer, _search, windows, windows, sweep[-1], sweep)

    # Most settings give a window the same text, which is then judged once.
    tasks: dict[int, WindowTask] = {}
    askers: dict[int, dict[_Question, list[_Tally]]] = {}
    for setting, tally in enumerate(tallies):
        numbers = iter(range(len(windows)))
        for transcribed in pool:
            own = {n: found[n][setting] for n in islice(numbers, len(transcribed.windows))}
            texts = [each.text for each in own.values()]
            tally.results.append(with_text(transcribed.result, texts))
            placed = place_text(transcribed, transcribed.utterance.reference, texts)
            for (number, searched), each in zip(own.items(), placed, strict=True):
                tally.seconds += searched.seconds
                if each.edits:
                    tasks[number] = WindowTask(
                        each, transcribed.normalizer_name, transcribed.language
                    )
                    question = tally.options.alpha, searched.tokens, each.text, tuple(each.edits)
                    askers.setdefault(number, {}).setdefault(question, []).append(tally)

    questioned = [(tasks[number], list(questions)) for number, questions in askers.items()]
    wrong = [windows[number] for number in askers]
    answers = in_batches(recognizer, _judge, questioned, wrong, sweep[-1])
    for questions, faults in zip(askers.values(), answers, strict=True):
        for question, asking in questions.items():
            for tally in asking:
                tally.faults.update(faults[question])


def _search(
    engine: Engine, windows: Sequence[DecodedWindow], widest: Options, sweep: Sequence[Options]
) -> list[list[_Searched]]:
    """A result for each window and setting."""
    batch = EncodedBatch(engine, windows, widest.task)
    results: list[list[_Searched]] = [[] for _ in windows]
    for options in sweep:
        started = time.perf_counter()
        texts = batch.search(range(len(windows)), options)
        seconds = (time.perf_counter() - started) / len(windows)
        for result, window, tokens in zip(results, windows, texts, strict=True):
            as_before = tokens == window.tokens  # and so with the punctuation of its seams
            text = written_text(window) if as_before else batch.tokenizer.decode(tokens)
            result.append(_Searched(tokens, text, seconds))
    return results


def _judge(
    engine: Engine, tasks: Sequence[tuple[WindowTask, list[_Question]]], options: Options
) -> list[dict[_Question, list[Fault]]]:
    batch = EncodedBatch(engine, [task.placed.window for task, _ in tasks], options.task)
    answers: list[dict[_Question, list[Fault]]] = [{} for _ in tasks]
    asked = [(item, question) for item, task in enumerate(tasks) for question in task[1]]
    for alpha in {question[0] for _, question in asked}:
        own = [(item, question) for item, question in asked if question[0] == alpha]
        cases = [batch.case(item, *question[1:], tasks[item][0]) for item, question in own]
        judgements = batch.judge(cases, replace(options, alpha=alpha)).judge()
        for (item, question), judgement in zip(own, judgements, strict=True):
            answers[item][question] = [verdict.fault for verdict in judgement.verdicts.values()]
    return answers
