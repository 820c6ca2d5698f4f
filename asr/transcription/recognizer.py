"""The public way to transcribe: `asr.load(...)` and the recognizer that it returns."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from itertools import accumulate
from typing import Any, Self, Unpack

import numpy as np

from asr.audio import SAMPLE_RATE
from asr.audio.feed import Feed
from asr.audio.reading import Block, probe
from asr.audio.source import Audio, Source
from asr.errors import AudioError, UsageError
from asr.models.auto import AUTO, AutoChoice
from asr.models.checkpoints import find_checkpoint
from asr.models.interface import Abilities, Model
from asr.text.languages import is_placeholder, language_code
from asr.transcription.assembly import assemble
from asr.transcription.batcher import Batcher
from asr.transcription.cluster import ClusterWorkers
from asr.transcription.engine import Engine
from asr.transcription.journal import Journal
from asr.transcription.labels import announced, by_channel, by_voice, check_labels
from asr.transcription.live import Listener
from asr.transcription.live_captions import Caption
from asr.transcription.options import OptionArguments, Options, Progress
from asr.transcription.pipeline import Pipeline, Recording
from asr.transcription.results import DecodedWindow
from asr.transcription.routing import Router
from asr.transcription.segmenter import find_windows
from asr.transcription.speakers.labelling import SpeakerLabeller
from asr.transcription.speakers.request import SpeakerModelPath, Speakers
from asr.transcription.workers import LocalWorkers, Setup
from asr.transcripts.transcript import Failure, Segment, Transcript

_MOST_PROBED = 100  # recordings whose lengths are added up for the progress; more are counted


def load(
    model: str | os.PathLike[str] = AUTO,
    *,
    exact: bool = False,
    device: str | None = None,
    precision: str | None = None,
    threads: int | None = None,
    cluster: str | None = None,
) -> Recognizer:
    """Load a model by its name, its Hugging Face id or its folder.

    `auto` chooses by the language, and loads each model when it is first needed. With `cluster`,
    the address of a Dask scheduler, its workers do the decoding.
    """
    if not isinstance(model, str | os.PathLike):
        raise UsageError(f"the model is a name or a folder, not {model!r}")
    return Recognizer(os.fspath(model), Setup(exact, device, precision, threads), cluster)


def check_recognizer(given: object) -> None:
    if not hasattr(given, "transcribe_many"):
        raise UsageError("give a recognizer first, as asr.load() returns one")


def as_source(audio: Audio | Source, sample_rate: int | None = None) -> Source:
    if isinstance(audio, Source):
        return audio if sample_rate is None else replace(audio, sample_rate=sample_rate)
    return Source(audio, sample_rate=SAMPLE_RATE if sample_rate is None else sample_rate)


class Recognizer:
    """A loaded model and its worker threads. Several threads may use it at once."""

    def __init__(
        self, model: str, setup: Setup, cluster: str | None = None, loaded: Model | None = None
    ) -> None:
        """`loaded` takes the place of the named checkpoint, as a model in training does."""
        self._name, self._setup, self._remote = model, setup, bool(cluster)
        self._cluster = cluster
        remote = ClusterWorkers(cluster, setup) if cluster else None
        # Beside a cluster, the local model only says what it can do, and reads tokens.
        self._local = LocalWorkers(
            replace(setup, device="cpu", precision=None) if remote else setup
        )
        self.batcher = Batcher(remote or self._local)
        self._auto = AutoChoice(self._local.precision) if model == AUTO else None
        self._fingerprint = None if self._auto else find_checkpoint(model).fingerprint()
        if loaded is not None:
            self._local.add(model, loaded)
        elif self._auto is None:
            self._local.engine(model)

    def close(self) -> None:
        """Stop the worker threads, leave any cluster, and let go of the models."""
        self.batcher.close()
        self._local.close()

    def variant(self, model: str | None = None, *, exact: bool = False) -> Recognizer:
        """A new recognizer on the same hardware, with another model or with exact decoding."""
        setup = replace(self._setup, exact=True, precision=None) if exact else self._setup
        return Recognizer(model or self._name, setup, self._cluster)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def transcribe(
        self,
        audio: Audio | Source,
        *,
        sample_rate: int | None = None,
        channels: Sequence[str] = (),
        speakers: Speakers | None = None,
        speaker_model: SpeakerModelPath = None,
        resume: bool | str = False,
        progress: Progress | None = None,
        on_segment: Callable[[int, Segment], None] | None = None,
        cancel: threading.Event | None = None,
        **options: Unpack[OptionArguments],
    ) -> Transcript:
        """Transcribe a path, bytes, a file object or an array. Raises AudioError if that fails."""
        [result] = self.transcribe_many(
            [audio],
            sample_rate=sample_rate,
            channels=channels,
            speakers=speakers,
            speaker_model=speaker_model,
            resume=resume,
            progress=progress,
            on_segment=on_segment,
            cancel=cancel,
            **options,
        )
        if isinstance(result, Failure):
            raise AudioError(f"{result.name}: {result.cause}")
        return result

    def transcribe_many(
        self,
        recordings: Iterable[Audio | Source],
        *,
        sample_rate: int | None = None,
        channels: Sequence[str] = (),
        speakers: Speakers | None = None,
        speaker_model: SpeakerModelPath = None,
        resume: bool | str = False,
        progress: Progress | None = None,
        on_segment: Callable[[int, Segment], None] | None = None,
        cancel: threading.Event | None = None,
        **options: Unpack[OptionArguments],
    ) -> Iterator[Transcript | Failure]:
        """A result for each recording, in order, decoding in batches across them.

        `sample_rate` is that of arrays, if it isn't 16 kHz. `channels` labels the channels, which
        are then transcribed apart and merged by time. `speakers` labels by voice instead, as
        `asr.label_speakers` does. With `resume`, a call that was interrupted goes on where it
        stopped; a string names the run, for when the list of recordings may have changed.
        `on_segment` gets a recording's index and each of its segments once it is final.
        Setting `cancel` stops the decoding, and raises `concurrent.futures.CancelledError`.
        """
        single = isinstance(recordings, str | bytes | os.PathLike | Source)
        if single or hasattr(recordings, "read") or getattr(recordings, "ndim", 0) == 1:
            raise UsageError("transcribe_many takes a list of recordings; for one, use transcribe")
        sources, checked = (
            [as_source(each, sample_rate) for each in recordings],
            self.check(**options),
        )
        check_labels(channels, speakers, checked)
        labeller = self.speaker_labeller(speakers, speaker_model)
        split = [replace(each, channel=n) for each in sources for n in range(len(channels))]
        events = self.decode(
            split or sources, checked, resume=resume, progress=progress, cancel=cancel
        )
        if not channels and labeller is None:
            return assemble(events, lambda: self.describe(checked), on_segment)
        results = assemble(events, lambda: self.describe(checked))
        if labeller is None:
            return announced(by_channel(results, sources, channels), on_segment)
        return announced(by_voice(results, sources, labeller), on_segment)

    def listen(
        self,
        audio: Feed | None = None,
        *,
        sample_rate: int | None = None,
        on_caption: Callable[[Caption], None] | None = None,
        on_note: Callable[[str], None] | None = None,
        **options: Unpack[OptionArguments],
    ) -> Listener:
        """Caption a `Microphone` or a `Stream`, or else the samples that are pushed to the result.

        `sample_rate` is that of pushed samples, if it isn't 16 kHz. `on_caption` gets each partial
        and final caption, and `on_note` each warning, both on the listener's own thread.
        """
        checked, longest = self.check(**options), self._abilities.longest_window
        pipeline = Pipeline(self.batcher, self._router(checked), longest)
        recording = self._recording(0, Source(b"", label="live audio"), checked)
        self.warm_up(checked)
        settings = self.describe(checked)
        return Listener(pipeline, recording, settings, audio, sample_rate, on_caption, on_note)

    def decode(
        self,
        sources: Sequence[Source],
        options: Options,
        *,
        resume: bool | str = False,
        progress: Progress | None = None,
        keep_encodings: bool = False,
        cancel: threading.Event | None = None,
    ) -> Iterator[tuple[int, DecodedWindow | Recording]]:
        """Beneath `transcribe_many`: each source's index with its windows, then with its end."""
        run = [source.name for source in sources] if resume is True else resume
        journal = Journal(run, self.describe(options)) if resume else None
        router = self._router(options, keep_encodings)
        pipeline = Pipeline(self.batcher, router, self._abilities.longest_window, journal, cancel)
        recordings = (self._recording(*each, options) for each in enumerate(sources))
        probed = progress is not None and len(sources) <= _MOST_PROBED
        sizes = [_seconds(each) if probed else 1 for each in sources]
        before = [0, *accumulate(sizes)]
        for index, event in pipeline.run(recordings):
            if progress is not None and isinstance(event, Recording):
                progress(before[index + 1], before[-1])
            elif progress is not None and isinstance(event, DecodedWindow) and sizes[index] > 1:
                done = min(event.end - sources[index].start, sizes[index])
                progress(before[index] + done, before[-1])
            yield index, event

    def check(self, **options: Unpack[OptionArguments]) -> Options:
        """The options with the model's defaults, once it is sure that the model can honour them."""
        self.batcher.check_usable()
        model = self._abilities
        chosen = Options.from_arguments({"task": model.tasks[0], **options})
        if chosen.task not in model.tasks:
            raise UsageError(f"{self._name} can't translate; use auto, canary or small")
        for code in chosen.languages:
            if code not in model.languages:
                known = " ".join(sorted(model.languages))
                raise UsageError(f"{self._name} has no language {code!r}; its codes are: {known}")
        return chosen

    def warm_up(self, options: Options) -> None:
        """Load and run the models that most speech needs, so that the first words don't wait."""
        router, noise = self._router(options), np.random.default_rng(0).normal(0, 0.01, SAMPLE_RATE)
        [window] = find_windows([Block(0, noise.astype(np.float32))], 30, only_speech=False)
        for job in dict.fromkeys([router.first_job(None), router.decoding_job({})]):
            self.batcher.submit(job, window, window.seconds).result()

    def speaker_labeller(
        self, speakers: Speakers | None, model: SpeakerModelPath
    ) -> SpeakerLabeller | None:
        """For a call's `speakers` and `speaker_model`. It loads now, so that errors come early."""
        if speakers is None and model is not None:
            raise UsageError("a speaker model is used only with speakers; add --speakers auto")
        return None if speakers is None else SpeakerLabeller(speakers, model, self._setup.threads)

    def settings(self, **options: Unpack[OptionArguments]) -> dict[str, Any]:
        """Everything that the text depends on, other than the audio."""
        return self.describe(self.check(**options))

    def describe(self, options: Options) -> dict[str, Any]:
        """`settings`, for options that have been checked."""
        setup, precision = self._setup, self._local.precision
        return {
            "model": self._name,
            "checkpoint": self._fingerprint,
            "exact": setup.exact,
            "device": "cluster" if self._remote else str(precision.device),
            "precision": setup.precision if self._remote and not setup.exact else precision.name,
            **asdict(options),
            "vocabulary": list(options.vocabulary),
        }

    @property
    def engine(self) -> Engine:
        """The loaded model, or under `auto` the one for English."""
        return self._local.engine(self._router(Options()).main_model)

    @property
    def _abilities(self) -> Abilities:
        return self._auto or self._local.engine(self._name).model

    def _router(self, options: Options, keep_encodings: bool = False) -> Router:
        languages = options.languages or self._abilities.languages
        if self._auto is None:
            return Router(options, lambda *_: self._name, languages, self._name, keep_encodings)
        return Router(options, self._auto.model_for, languages, self._auto.detector, keep_encodings)

    def _recording(self, index: int, source: Source, options: Options) -> Recording:
        """The options fix the language first, then the source, and then the model."""
        model, recording = self._abilities, Recording(index, source, options.fixed_language)
        own = language_code(source.language)
        if own in (options.languages or model.languages):
            recording.language = own
        elif not options.languages:
            recording.language = model.default_language
            if not is_placeholder(source.language):
                recording.warnings.append(f"{self._name} has no language {source.language!r}")
        return recording


def _seconds(source: Source) -> float:
    total = source.end
    if total is None and (source.path is None or source.path.is_file()):
        with suppress(AudioError):
            total = probe(source)[0]
    return max((total or 0) - source.start, 1)
