"""Sweeping beam width and alpha over a test set, with each window encoded once."""

import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import Any

from asr.datasets.test_sets import TestSet, as_test_set
from asr.diagnosis.bench import Bench, Subject
from asr.diagnosis.diagnosing import place_text, score_results, with_text
from asr.diagnosis.listening import Heard, in_batches, listen
from asr.diagnosis.results import Fault, Trial, Tuning, choose
from asr.diagnosis.spellings import Edit
from asr.errors import UsageError
from asr.evaluation.metrics import rate
from asr.evaluation.results import Evaluation
from asr.search.forcing import Tokens
from asr.transcription.decoding import DecodedWindow
from asr.transcription.options import Options, Progress
from asr.transcription.recognizer import Recognizer
from asr.transcription.searching import Engine
from asr.transcripts.transcript import Failure, Transcript

_Question = tuple[float, Tokens, tuple[Edit, ...]]  # alpha, a hypothesis and its errors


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
    **options: Any,
) -> Tuning:
    """Try every width with every alpha, on the windows that `options` themselves give."""
    checked = recognizer.check(**options)
    tallies = [
        _Tally(replace(checked, beam_size=width, alpha=alpha))
        for width in sorted(set(beam_sizes))
        for alpha in sorted(set(alphas))
    ]
    if not tallies:
        raise UsageError("a sweep needs at least one beam size and one alpha")
    test_set = as_test_set(test_set, checked.task, format, split)
    for pool in listen(recognizer, test_set, normalizer, None, options):
        _try_settings(recognizer, pool, tallies)
        if progress is not None:
            progress(len(tallies[0].results), len(test_set.utterances))

    evaluations = []
    for tally in tallies:
        swept = {"beam_size": tally.options.beam_size, "alpha": tally.options.alpha}
        settings = recognizer.settings(**options | swept)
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


def _try_settings(recognizer: Recognizer, pool: Sequence[Heard], tallies: Sequence[_Tally]) -> None:
    windows = [window for heard in pool for window in heard.windows]
    sweep = [tally.options for tally in tallies]
    found = in_batches(recognizer, _search, windows, windows, sweep[-1].beam_size, sweep)

    # Most settings give a window the same text, which is then judged once.
    subjects: dict[int, Subject] = {}
    askers: dict[int, dict[_Question, list[_Tally]]] = {}
    decode = recognizer.engine.model.tokenizer.decode
    for setting, tally in enumerate(tallies):
        numbers = iter(range(len(windows)))
        for heard in pool:
            own = {n: found[n][setting][0] for n in islice(numbers, len(heard.windows))}
            texts = [decode(tokens) for tokens in own.values()]
            tally.results.append(with_text(heard.result, texts))
            placed = place_text(recognizer, heard, heard.utterance.reference, texts)
            for (number, tokens), each in zip(own.items(), placed, strict=True):
                tally.seconds += found[number][setting][1]
                if each.edits:
                    subjects[number] = Subject(each, heard.normalizer_name, heard.language)
                    question = tally.options.alpha, tokens, tuple(each.edits)
                    askers.setdefault(number, {}).setdefault(question, []).append(tally)

    tasks = [(subjects[number], list(questions)) for number, questions in askers.items()]
    wrong = [windows[number] for number in askers]
    answers = in_batches(recognizer, _judge, tasks, wrong, sweep[-1].beam_size, sweep[0])
    for questions, faults in zip(askers.values(), answers, strict=True):
        for question, asking in questions.items():
            for tally in asking:
                tally.faults.update(faults[question])


def _search(
    engine: Engine, windows: Sequence[DecodedWindow], sweep: Sequence[Options]
) -> list[list[tuple[Tokens, float]]]:
    """For each window and setting, the text and its share of the search's seconds."""
    bench = Bench(engine, windows, sweep[0].task)
    results: list[list[tuple[Tokens, float]]] = [[] for _ in windows]
    for options in sweep:
        started = time.perf_counter()
        texts = bench.search(range(len(windows)), options)
        seconds = (time.perf_counter() - started) / len(windows)
        for result, tokens in zip(results, texts, strict=True):
            result.append((tokens, seconds))
    return results


def _judge(
    engine: Engine, tasks: Sequence[tuple[Subject, list[_Question]]], options: Options
) -> list[dict[_Question, list[Fault]]]:
    bench = Bench(engine, [subject.placed.window for subject, _ in tasks], options.task)
    answers: list[dict[_Question, list[Fault]]] = [{} for _ in tasks]
    asked = [(item, question) for item, task in enumerate(tasks) for question in task[1]]
    for alpha in {question[0] for _, question in asked}:
        own = [(item, question) for item, question in asked if question[0] == alpha]
        cases = [bench.case(item, *question[1:], tasks[item][0]) for item, question in own]
        judgements = bench.judge(cases, replace(options, alpha=alpha)).judge()
        for (item, question), judgement in zip(own, judgements, strict=True):
            answers[item][question] = [verdict.fault for verdict in judgement.verdicts.values()]
    return answers
