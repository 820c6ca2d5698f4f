"""Transcribing a test set while keeping the encoder's output, to be decoded again."""

import tempfile
from bisect import bisect_right
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch

from asr.datasets.test_sets import TestSet, Utterance
from asr.evaluation.overlaps import arrange
from asr.evaluation.results import Evaluation
from asr.evaluation.scoring import evaluate_transcripts, output_languages
from asr.models.interface import Encoding
from asr.text.normalizers import Normalizer, get_normalizer
from asr.text.scripts import join_texts
from asr.transcription.assembly import assemble
from asr.transcription.options import OptionArguments, Options, Progress
from asr.transcription.pipeline import Recording
from asr.transcription.recognizer import Recognizer
from asr.transcription.results import DecodedWindow
from asr.transcription.workers import Job
from asr.transcripts.transcript import Failure, Transcript, Word

_POOLS = 3  # a batch's work depends on its errors, so each worker needs several to even that out
_WINDOWS_IN_MEMORY = 40  # of one recording; the encodings of further ones wait on disk


@dataclass(frozen=True)
class Transcribed:
    utterance: Utterance
    result: Transcript | Failure
    windows: list[DecodedWindow]  # those with words, with their encodings
    normalizer_name: str
    language: str | None  # of the normalizer

    @property
    def normalizer(self) -> Normalizer:
        return get_normalizer(self.normalizer_name, self.language)

    @property
    def extent(self) -> tuple[float, float]:
        start = self.utterance.source.start
        duration = self.result.duration if isinstance(self.result, Transcript) else 0
        return start, start + duration


def transcribe_set(
    recognizer: Recognizer,
    test_set: TestSet,
    normalizer: str,
    progress: Progress | None,
    options: OptionArguments,
) -> Iterator[list[Transcribed]]:
    """The utterances in order, through the path of `transcribe`, enough at a time for batches."""
    checked = recognizer.check(**options)
    get_normalizer(normalizer)  # a wrong name is refused before the work
    languages = output_languages(test_set, checked.task, checked.fixed_language)
    sources = [utterance.source for utterance in test_set.utterances]
    events = recognizer.decode(sources, checked, progress=progress, keep_encodings=True)
    pool: list[Transcribed] = []
    windows: list[DecodedWindow] = []
    seconds = 0.0
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:

        def keeping_windows() -> Iterator[tuple[int, DecodedWindow | Recording]]:
            for index, event in events:
                if isinstance(event, DecodedWindow) and event.words:
                    in_memory = len(windows) < _WINDOWS_IN_MEMORY
                    path = Path(folder, f"{index}-{len(windows)}")
                    windows.append(event if in_memory else _on_disk(event, path))
                yield index, event

        results = assemble(keeping_windows(), lambda: recognizer.describe(checked))
        for result, utterance, language in zip(
            results, test_set.utterances, languages, strict=True
        ):
            kept = [] if isinstance(result, Failure) else _with_final_words(windows, result)
            windows.clear()
            if isinstance(result, Transcript):
                said, _ = arrange(utterance, result.text, (), get_normalizer(normalizer, language))
                utterance = replace(utterance, reference=said)
            pool.append(Transcribed(utterance, result, kept, normalizer, language))
            seconds += sum(window.seconds for window in kept)
            if seconds >= _POOLS * recognizer.batcher.workers.pool_seconds:
                yield pool
                pool, seconds = [], 0.0
        yield pool


def _with_final_words(
    windows: Sequence[DecodedWindow], transcript: Transcript
) -> list[DecodedWindow]:
    """Assembly changes words at seams and for a vocabulary's symbols, and those are scored."""
    starts = [window.start for window in windows[1:]]
    words: list[list[Word]] = [[] for _ in windows]
    for segment in transcript.segments:
        for word in segment.words:
            words[bisect_right(starts, (word.start + word.end) / 2)].append(word)
    return [replace(w, words=tuple(own)) for w, own in zip(windows, words, strict=True) if own]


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


def _on_disk(window: DecodedWindow, path: Path) -> DecodedWindow:
    encoding = encoding_of(window)
    torch.save(encoding.states.clone(), path)
    states = torch.load(path, mmap=True, weights_only=True)
    return replace(window, encoding=replace(encoding, states=states))


def encoding_of(window: DecodedWindow) -> Encoding:
    assert window.encoding is not None, "`transcribe_set` keeps encodings"
    return window.encoding


def in_batches[Result](
    recognizer: Recognizer,
    function: Callable[..., Sequence[Result]],
    tasks: Sequence[Any],
    windows: Sequence[DecodedWindow],
    options: Options,
    *arguments: Hashable,
) -> list[Result]:
    """Each task's result, from `function(engine, tasks, options, *arguments)`.

    A task goes to the model that wrote its window.
    """
    jobs = [Job(function, window.model or "", options, arguments) for window in windows]
    futures = {}
    with recognizer.batcher.caller() as caller:
        for index in sorted(range(len(tasks)), key=lambda index: -windows[index].seconds):
            futures[index] = caller.submit(jobs[index], tasks[index], windows[index].seconds)
        caller.flush(last=True)
        return [futures[index].result() for index in range(len(tasks))]
