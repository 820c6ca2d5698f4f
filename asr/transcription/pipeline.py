"""The one path from recordings to decoded windows: read, cut, batch across files, decode."""

from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass
from itertools import islice

from asr.audio.reading import AudioStream, without_gaps
from asr.audio.source import Source
from asr.errors import AudioError
from asr.models.interface import Model
from asr.transcription.batching import plan_batches
from asr.transcription.decoding import DecodedWindow, Passage, decode_passages
from asr.transcription.journal import Journal
from asr.transcription.options import Options
from asr.transcription.windows import Window, find_windows
from asr.transcription.workers import Workers

_MOST_WAITING = 8  # windows
_DETECTION_WINDOWS = 3  # a recording's language is detected on its first windows
# Windows wait in a pool, to be batched with others of like length. The first is small, so that
# the workers start early and text appears soon.
_FIRST_POOL_SECONDS = 60.0  # for each worker


@dataclass(frozen=True)
class Ending:
    """Follows the last window of each recording."""

    duration: float
    warnings: tuple[str, ...]
    resumed_seconds: float
    failure: str | None


@dataclass
class _Recording:
    index: int
    source: Source
    language: str | None
    stream: AudioStream
    resumed_seconds: float = 0.0
    failure: str | None = None


@dataclass
class _Work:
    recording: _Recording
    windows: Sequence[Window]
    first: bool  # later work has to wait for the language that this one detects
    key: str = ""
    result: list[DecodedWindow] | None = None


class Pipeline:
    """Iterates, in order, over each source's decoded windows and then its ending."""

    def __init__(
        self,
        model: Model,
        workers: Workers,
        options: Options,
        journal: Journal | None = None,
        keep_encodings: bool = False,
    ) -> None:
        self._model, self._workers, self._options = model, workers, options
        self._journal, self._keep_encodings = journal, keep_encodings
        self._unsent: deque[_Work | _Recording] = deque()  # in the order of the output
        self._pool: list[_Work] = []
        self._running: dict[Future[list[list[DecodedWindow]]], list[_Work]] = {}

    def run(
        self, sources: Sequence[Source], languages: Sequence[str | None]
    ) -> Iterator[tuple[int, DecodedWindow | Ending]]:
        finished = False
        try:
            yield from self._run(sources, languages)
            finished = True
        finally:
            for future in self._running:
                future.cancel()
            if self._journal is not None:
                self._journal.close(finished)

    def _run(
        self, sources: Sequence[Source], languages: Sequence[str | None]
    ) -> Iterator[tuple[int, DecodedWindow | Ending]]:
        pool_seconds = _FIRST_POOL_SECONDS * self._workers.count
        for index, (source, language) in enumerate(zip(sources, languages, strict=True)):
            stream = AudioStream(source)
            recording = _Recording(index, source, language, stream)
            for work in self._cut(recording):
                self._unsent.append(work)
                self._pool.append(work)
                pooled = sum(window.seconds for each in self._pool for window in each.windows)
                if pooled >= pool_seconds:
                    pool_seconds = self._workers.pool_seconds
                    self._dispatch()
                    while len(self._running) > self._workers.count or self._is_stalled():
                        yield from self._collect(block=True)
                yield from self._collect(block=False)
            self._unsent.append(recording)
        while self._unsent:
            self._dispatch()
            yield from self._collect(block=True)

    def _cut(self, recording: _Recording) -> Iterator[_Work]:
        windows = find_windows(
            without_gaps(recording.stream, recording.source.start),
            recording.source.start,
            self._options.speech_detection,
        )
        try:
            if recording.language is None and (first := list(islice(windows, _DETECTION_WINDOWS))):
                yield _Work(recording, first, first=True)
            for window in windows:
                yield _Work(recording, [window], first=False)
        except AudioError as error:
            recording.failure = str(error)

    def _is_stalled(self) -> bool:
        """Whether reading on would only pile up windows that wait for their language."""
        return sum(work.recording.language is None for work in self._pool) > _MOST_WAITING

    def _dispatch(self) -> None:
        """Send off all of the pool whose language is known, or is to be detected on it."""
        ready: list[tuple[_Work, Passage]] = []
        pool, self._pool = self._pool, []
        for work in pool:
            passage = Passage(work.windows, work.recording.language)
            if passage.language is None and not work.first:
                self._pool.append(work)
            elif not self._resume(work, passage):
                ready.append((work, passage))
        lengths = [[window.seconds for window in work.windows] for work, _ in ready]
        batches = plan_batches(self._model, lengths, self._options.width, self._workers.count)
        alone = len(batches) == 1 and not self._running and not self._pool
        for batch in batches:
            passages = [ready[index][1] for index in batch]
            arguments = passages, self._options, self._keep_encodings
            future = self._workers.submit(decode_passages, *arguments, alone=alone)
            self._running[future] = [ready[index][0] for index in batch]

    def _resume(self, work: _Work, passage: Passage) -> bool:
        if self._journal is None:
            return False
        work.key = Journal.key(passage)
        if (result := self._journal.find(work.key)) is None:
            return False
        work.recording.resumed_seconds += sum(window.seconds for window in work.windows)
        self._settle(work, result)
        return True

    def _settle(self, work: _Work, result: list[DecodedWindow]) -> None:
        work.result, work.windows = result, ()
        work.recording.language = result[0].language

    def _collect(self, block: bool) -> Iterator[tuple[int, DecodedWindow | Ending]]:
        """Take in the batches that are done, and give out whatever is next in order."""
        done, _ = wait(self._running, None if block else 0, FIRST_COMPLETED)
        for future in done:
            results = list(zip(self._running.pop(future), future.result(), strict=True))
            if self._journal is not None:
                self._journal.add([(work.key, result) for work, result in results])
            for work, result in results:
                self._settle(work, result)
        while self._unsent:
            head = self._unsent[0]
            if isinstance(head, _Recording):
                duration, warnings = head.stream.duration, tuple(head.stream.warnings)
                yield head.index, Ending(duration, warnings, head.resumed_seconds, head.failure)
            elif head.result is not None:
                yield from ((head.recording.index, window) for window in head.result)
            else:
                return
            self._unsent.popleft()
