"""Live captions: a thread that takes audio as it comes, and passes it through the pipeline."""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, Self

from numpy.typing import NDArray

from asr.audio import SAMPLE_RATE, clock
from asr.audio.feed import Feed, Taken, as_channels
from asr.audio.samples import Chunk
from asr.audio.source import checked_rate
from asr.errors import AsrError, UsageError
from asr.transcription.detection import detect_languages
from asr.transcription.live_captions import Caption, Captioner
from asr.transcription.pipeline import Pipeline, Recording
from asr.transcription.results import DecodedWindow, Stretch
from asr.transcription.windows import Window
from asr.transcripts.transcript import Failure, Transcript

# Seconds that audio has waited when a decoding ends: past the first it is behind, and under the
# second it has caught up.
_BEHIND, _CAUGHT_UP = 2.0, 1.0
_NOTE_INTERVAL = 60.0  # seconds of audio; a machine at its limit is behind again and again
_BEHIND_NOTE = (
    "falling behind: the audio comes faster than it is transcribed, so partial captions are left "
    "out until it has caught up; no speech is dropped"
)


class Listener:
    """What `Recognizer.listen` returns. Close it, or use it in a `with` block."""

    def __init__(
        self,
        pipeline: Pipeline,
        recording: Recording,
        settings: dict[str, Any],
        audio: Feed | None,
        sample_rate: int | None,
        on_caption: Callable[[Caption], None] | None,
        on_note: Callable[[str], None] | None,
    ) -> None:
        if settings["n_best"] > 1:
            raise UsageError("live captions have one text; n_best is for transcribe")
        if not (audio is None or (isinstance(audio, Feed) and sample_rate is None)):
            raise UsageError("listen takes a Microphone or a Stream, or else a sample_rate")
        self._rate = checked_rate(SAMPLE_RATE if sample_rate is None else sample_rate)
        self._pipeline, self._recording = pipeline, recording
        self._feed, self._takes_pushes = audio or Feed(), audio is None
        self._on_caption = on_caption or _ignore
        self._on_note = on_note or _ignore
        chooses_model = (
            recording.language is None
            and pipeline.router.first_job(None).function is detect_languages
        )
        self._captioner = Captioner(
            self._decode, pipeline.longest_window, settings, self._warn, chooses_model
        )
        self._pushed, self._pushing = 0, threading.Lock()  # samples
        self._working = threading.RLock()  # guards the captioner, except while a model runs
        self._done = threading.Event()
        self._error: BaseException | None = None
        self._abandoned = self._is_behind = False
        self._next_note = 0.0
        self._thread = threading.Thread(target=self._run, name="asr-listener", daemon=True)
        self._thread.start()

    def push(self, samples: NDArray[Any], *, wait: bool = False) -> None:
        """Add any number of samples, as [samples] or [samples, channels]. They are copied.

        It never waits for a model, so an audio callback may call it. A source that is faster than
        real time should pass `wait`, which blocks while ten minutes of audio are waiting.
        """
        if not self._takes_pushes:
            raise UsageError("this listener has a source of its own")
        if self._feed.ended:
            raise self._error or UsageError("the listener has been closed")
        channels = as_channels(samples)
        with self._pushing:
            self._feed.add(Chunk(self._pushed, self._rate, channels), wait)
            self._pushed += channels.shape[1]

    def wait(self, timeout: float | None = None) -> bool:
        """Block until the audio has ended and all of it is final. False if the time ran out."""
        return self._done.wait(timeout)

    def close(self, *, finish: bool = True) -> Transcript:
        """Stop listening, transcribe what is waiting, and return the transcript.

        Without `finish` it returns at once: the last partial becomes final, and a warning names
        the audio that was left. Raises the error that stopped the listener, if one did.
        """
        self._feed.close()
        if finish and not self._abandoned:
            if threading.current_thread() is self._thread:
                raise UsageError("a listener can't be closed by its own callback")
            self._done.wait()
        with self._working:
            if not self._done.is_set():
                self._abandon()
        if (error := self._error or self._feed.error) is not None:
            raise error
        return self.transcript

    @property
    def transcript(self) -> Transcript:
        """All that is final so far. It can be read after an error too."""
        with self._working:
            recording = replace(self._recording, duration=self._feed.seconds)
            result = self._captioner.builder.result(recording)
        if isinstance(result, Failure):
            raise AsrError(result.cause)
        return result

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _run(self) -> None:
        with self._working:
            try:
                while not self._advance(self._unlocked(self._feed.take)):
                    pass
            except _Abandoned:
                pass
            except BaseException as error:  # `close` raises it
                self._error, self._on_caption, self._on_note = error, _ignore, _ignore
                self._feed.end()
                self._abandon()
            finally:
                self._done.set()

    def _advance(self, taken: Taken) -> bool:
        """Returns whether the audio has ended."""
        for warning in taken.warnings:
            self._recording.warnings.append(warning)
            self._warn(warning)
        before = self._captioner.decoded_until
        self._deliver(self._captioner.add(taken.blocks, taken.ended))
        # After whole windows, the audio that came meanwhile is taken before any more is decoded.
        is_busy = self._captioner.decoded_until > before and self._feed.lag > _CAUGHT_UP
        if not (taken.ended or is_busy):
            self._deliver(self._captioner.step(taken.stalled))
        return taken.ended

    def _deliver(self, captions: Iterable[Caption]) -> None:
        for caption in captions:
            if caption.type == "final" or not (caption.text and self._is_behind):
                self._on_caption(caption)

    def _decode(
        self, windows: Sequence[Window], earlier: Sequence[Stretch]
    ) -> Iterator[DecodedWindow]:
        events = self._pipeline.run([replace(self._recording, windows=windows, earlier=earlier)])
        while (event := self._unlocked(lambda: next(events, None))) is not None:
            self._is_behind = self._feed.lag > (_CAUGHT_UP if self._is_behind else _BEHIND)
            if self._is_behind and self._feed.seconds >= self._next_note:
                self._next_note = self._feed.seconds + _NOTE_INTERVAL
                self._on_note(_BEHIND_NOTE)
            if isinstance(event[1], DecodedWindow):
                yield event[1]

    def _unlocked(self, slow: Callable[[], Any]) -> Any:
        """While this runs, other threads can read the transcript, or abandon the work."""
        if self._abandoned:
            raise _Abandoned
        self._working.release()
        try:
            return slow()
        finally:
            self._working.acquire()
            if self._abandoned:
                raise _Abandoned

    def _abandon(self) -> None:
        if self._abandoned:
            return
        self._abandoned, captioner = True, self._captioner
        self._deliver(captioner.give_up())
        if self._feed.seconds > captioner.decoded_until:
            times = clock(captioner.decoded_until), clock(self._feed.seconds)
            warning = "the audio from {} to {} was not transcribed".format(*times)
            self._recording.warnings.append(warning)
            self._warn(warning)

    def _warn(self, warning: str) -> None:
        self._on_note(f"warning: {warning}")


def _ignore(event: Caption | str) -> None:
    pass


class _Abandoned(Exception):
    """Ends the listener's thread, once nobody waits for its results."""
