"""The one path from recordings to decoded windows, as a chain of iterators.

Recordings are read and cut. Each window goes through a first job, which finds its language and,
where there is only one model, its text. The language is then settled with the neighbours' help,
and what has no text in that language yet goes through a second job.
"""

import threading
from collections import deque
from collections.abc import Generator, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, wait
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice

from asr.audio.reading import AudioStream, Block
from asr.audio.source import Source
from asr.errors import AsrError, AudioError, ClusterError, UsageError
from asr.transcription.batcher import Batcher, Caller
from asr.transcription.journal import Journal
from asr.transcription.languages import in_context, is_certain, likeliest
from asr.transcription.results import DecodedWindow, Problem, Stretch
from asr.transcription.routing import Router
from asr.transcription.segmenter import find_windows
from asr.transcription.windows import Window
from asr.transcription.workers import Job

# The first batches are small, so that the workers start early.
_FIRST_BATCH_SECONDS = 60.0
_EARLIER, _LATER = 8, 3  # stretches that have a say in one's language
_POLL_SECONDS = 0.1  # between looks at whether a run that waits has been cancelled


@dataclass
class Recording:
    """A source on its way through the pipeline. It is complete once it has been given out."""

    index: int
    source: Source
    language: str | None = None  # where it is fixed
    warnings: list[str] = field(default_factory=list)
    duration: float = 0.0
    resumed_seconds: float = 0.0
    failure: str | None = None
    # Live audio comes already cut, and the speech before it has a say in its language.
    windows: Sequence[Window] = ()
    earlier: Sequence[Stretch] = ()


@dataclass
class _Item:
    recording: Recording
    window: Window | None  # None follows a recording's last window
    job: Job | None = None  # that it has yet to go through
    stretches: Sequence[Stretch] = ()

    @property
    def seconds(self) -> float:
        return max(1.0, self.window.seconds if self.window else 0)


@dataclass(frozen=True)
class Pipeline:
    batcher: Batcher
    router: Router
    longest_window: float  # seconds
    journal: Journal | None = None
    cancel: threading.Event | None = None  # once it is set, the run raises CancelledError

    def run(
        self, recordings: Iterable[Recording]
    ) -> Iterator[tuple[int, DecodedWindow | Recording]]:
        """In order, each recording's index with its decoded windows, and then with itself."""
        finished, has_output = False, threading.Event()
        first = self._through_jobs(self._read(recordings), has_output)
        second = self._through_jobs(self._settle_languages(first), has_output)
        try:
            with closing(first), closing(second):
                for item in second:
                    windows = [window for stretch in item.stretches for window in stretch.windows]
                    if windows:
                        has_output.set()
                    for event in windows if item.window else [item.recording]:
                        yield item.recording.index, event
            finished = True
        finally:
            if self.journal is not None:
                self.journal.close(finished)

    def _read(self, recordings: Iterable[Recording]) -> Iterator[_Item]:
        for recording in recordings:
            known = {recording.language: 0.0} if recording.language else None
            job = self.router.first_job(known)
            for window in recording.windows or self._windows(recording):
                yield _Item(recording, replace(window, languages=known), job)
            yield _Item(recording, None)

    def _windows(self, recording: Recording) -> Iterator[Window]:
        source, only_speech = recording.source, self.router.options.speech_detection
        stream = AudioStream(source)

        def blocks() -> Iterator[Block]:
            for block in stream:
                self._check_cancel()
                yield block

        try:
            yield from find_windows(blocks(), self.longest_window, source.start, only_speech)
        except CancelledError:
            raise
        except AudioError as error:
            recording.failure = str(error)
        except Exception as error:  # whatever it is, it mustn't cost the other recordings
            recording.failure = f"it can't be read: {error!r}"
        recording.duration = stream.duration
        recording.warnings += stream.warnings

    def _through_jobs(
        self, items: Iterable[_Item], has_output: threading.Event
    ) -> Generator[_Item]:
        """The same items in the same order, each once its job is done.

        Until the run has output, each item goes alone and gets all cores, so that text comes soon.
        Then one pool of audio is gathered while the one before it runs, and no more is held.
        """
        workers = self.batcher.workers
        queue: deque[tuple[_Item, Future[list[Stretch]]]] = deque()
        queued = gathered = 0.0
        pool_seconds = _FIRST_BATCH_SECONDS * workers.count
        # A thread that runs a batch can't look at whether it has been cancelled.
        with self.batcher.caller(may_block=self.cancel is None) as caller:
            for item in items:
                if not has_output.is_set():
                    yield self._awaited(item, self._submit(caller, item, at_once=True))
                    continue
                queue.append((item, self._submit(caller, item)))
                queued, gathered = queued + item.seconds, gathered + item.seconds
                if gathered >= min(pool_seconds, workers.pool_seconds):
                    caller.flush()
                    gathered, pool_seconds = 0.0, workers.pool_seconds
                while queue and (queue[0][1].done() or queued - gathered > 1.2 * pool_seconds):
                    queued -= queue[0][0].seconds
                    yield self._awaited(*queue.popleft())
            caller.flush(last=True)
            while queue:
                yield self._awaited(*queue.popleft())

    def _awaited(self, item: _Item, future: Future[list[Stretch]]) -> _Item:
        while self.cancel is not None and not future.done():
            self._check_cancel()
            wait([future], _POLL_SECONDS)
        return _finished(item, future)

    def _check_cancel(self) -> None:
        if self.cancel is not None and self.cancel.is_set():
            raise CancelledError

    def _submit(self, caller: Caller, item: _Item, at_once: bool = False) -> Future[list[Stretch]]:
        known: Sequence[Stretch] | None = item.stretches
        if item.job is not None and item.window is not None:
            key = Journal.key(item.job, item.window) if self.journal else b""
            known = self.journal.find(key) if self.journal else None
            if known is None:
                future = caller.submit(item.job, item.window, item.window.seconds, at_once)
                future.add_done_callback(partial(self._record, key))
                return future
            item.recording.resumed_seconds += sum(w.seconds for each in known for w in each.windows)
        done: Future[list[Stretch]] = Future()
        done.set_result(list(known or ()))
        return done

    def _record(self, key: bytes, future: Future[list[Stretch]]) -> None:
        if self.journal is not None and not future.cancelled() and not future.exception():
            self.journal.add(key, future.result())

    def _settle_languages(self, items: Iterable[_Item]) -> Iterator[_Item]:
        """An item for each stretch, with a job if it has no text in its final language."""
        earlier: deque[Stretch] = deque(maxlen=_EARLIER)
        waiting: deque[tuple[_Item, Stretch]] = deque()
        for item in items:
            waiting.extend((item, stretch) for stretch in item.stretches)
            most_waiting = _LATER if item.window else 0
            while len(waiting) > most_waiting or (waiting and is_certain(waiting[0][1])):
                owner, stretch = waiting.popleft()
                later = [each for _, each in islice(waiting, _LATER)]
                yield self._settled(owner, stretch, [*owner.recording.earlier, *earlier, *later])
                earlier.extend([stretch] if stretch.weight else [])
            if item.window is None:
                earlier.clear()
                yield item

    def _settled(self, item: _Item, stretch: Stretch, neighbours: Sequence[Stretch]) -> _Item:
        assert item.window is not None, "only a window has stretches"
        window = item.window.part(stretch.first, stretch.stop)
        scores = in_context(stretch, neighbours)
        if not stretch.windows:
            heard = any(each.weight for each in (stretch, *neighbours))
            job = self.router.decoding_job(scores if heard else {})
            window = replace(window, languages=scores, detector_encoding=stretch.detector_encoding)
            return _Item(item.recording, window, job)
        if len(scores) > 1 and (language := likeliest(scores)) != stretch.windows[0].language:
            known = {language: 0.0}
            job = self.router.decoding_job(known)
            return _Item(item.recording, replace(window, languages=known), job)
        return _Item(item.recording, window, None, [stretch])


def _finished(item: _Item, future: Future[list[Stretch]]) -> _Item:
    """The item with its result. A failure becomes a problem of its window."""
    try:
        item.stretches = future.result()
    except ClusterError, UsageError:
        raise
    except AsrError as error:
        assert item.window is not None, "only a window has a job"
        problem = Problem("failure", item.window.start, item.window.end, str(error))
        failed = replace(DecodedWindow.blank(item.window), problems=(problem,))
        item.stretches = [Stretch(0, len(item.window.frames), {}, 0.0, (failed,))]
    return item
