"""Transcribing a test set while keeping what the encoder heard, to be decoded again."""

import tempfile
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch

from asr.datasets.test_sets import TestSet, Utterance
from asr.evaluation.overlaps import arrange
from asr.evaluation.scoring import output_languages
from asr.models.interface import Encoding
from asr.text.normalizers import Normalizer, get_normalizer
from asr.transcription.assembly import assemble
from asr.transcription.batching import plan_batches
from asr.transcription.decoding import DecodedWindow
from asr.transcription.options import Progress
from asr.transcription.recognizer import Recognizer
from asr.transcription.workers import Job, Result
from asr.transcripts.transcript import Failure, Segment, Transcript

_POOLS = 3  # a batch's work depends on its errors, so each worker needs several to even that out
_WINDOWS_IN_MEMORY = 40  # of one recording; the encodings of further ones wait on disk


@dataclass(frozen=True)
class Heard:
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


def listen(
    recognizer: Recognizer,
    test_set: TestSet,
    normalizer: str,
    progress: Progress | None,
    options: dict[str, Any],
) -> Iterator[list[Heard]]:
    """The utterances in order, through the path of `transcribe`, enough at a time for batches."""
    checked, settings = recognizer.check(**options), recognizer.settings(**options)
    get_normalizer(normalizer)  # a wrong name is refused before the work
    languages = output_languages(test_set, checked.task, checked.language)
    sources = [utterance.source for utterance in test_set.utterances]
    events = recognizer.decode(sources, checked, progress=progress, keep_encodings=True)
    pool: list[Heard] = []
    windows: list[DecodedWindow] = []
    seconds = 0.0
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:

        def keep(index: int, window: DecodedWindow, segment: Segment) -> None:
            path = Path(folder, f"{index}-{segment.id}")
            windows.append(window if segment.id < _WINDOWS_IN_MEMORY else _on_disk(window, path))

        results = assemble(events, sources, settings, keep)
        for result, utterance, language in zip(
            results, test_set.utterances, languages, strict=True
        ):
            kept = [] if isinstance(result, Failure) else windows.copy()
            windows.clear()
            if isinstance(result, Transcript):
                said, _ = arrange(utterance, result.text, (), get_normalizer(normalizer, language))
                utterance = replace(utterance, reference=said)
            pool.append(Heard(utterance, result, kept, normalizer, language))
            seconds += sum(window.end - window.start for window in kept)
            if seconds >= _POOLS * recognizer.workers.pool_seconds:
                yield pool
                pool, seconds = [], 0.0
        yield pool


def _on_disk(window: DecodedWindow, path: Path) -> DecodedWindow:
    encoding = encoding_of(window)
    torch.save(encoding.states.clone(), path)
    states = torch.load(path, mmap=True, weights_only=True)
    return replace(window, encoding=replace(encoding, states=states))


def encoding_of(window: DecodedWindow) -> Encoding:
    assert window.encoding is not None, "`listen` keeps encodings"
    return window.encoding


def in_batches(
    recognizer: Recognizer,
    job: Job[Result],
    tasks: Sequence[Any],
    windows: Sequence[DecodedWindow],
    width: int,
    *arguments: Any,
) -> list[Result]:
    """Each task's result, from `job(engine, tasks, *arguments)` on tasks with like windows."""
    lengths = [[window.end - window.start] for window in windows]
    workers = recognizer.workers
    results: dict[int, Result] = {}
    running: deque[tuple[list[int], Future[list[Result]]]] = deque()
    batches = plan_batches(recognizer.engine.model, lengths, width, workers.count)
    for batch in batches:
        chosen = [tasks[index] for index in batch]
        running.append((batch, workers.submit(job, chosen, *arguments, alone=len(tasks) == 1)))
        while len(running) > (0 if batch is batches[-1] else 2 * workers.count):
            done, future = running.popleft()
            results.update(zip(done, future.result(), strict=True))
    return [results[index] for index in range(len(tasks))]
