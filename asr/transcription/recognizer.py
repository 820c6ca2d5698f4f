"""The public way to transcribe: `asr.load(...)` and the recognizer that it returns."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np

from asr.audio.reading import probe
from asr.audio.source import Source
from asr.errors import AudioError, UsageError
from asr.transcription.assembly import assemble, merge_channels
from asr.transcription.cluster import ClusterWorkers
from asr.transcription.decoding import DecodedWindow
from asr.transcription.journal import Journal
from asr.transcription.options import Options, Progress
from asr.transcription.pipeline import Ending, Pipeline
from asr.transcription.workers import LocalWorkers, Setup, Workers
from asr.transcripts.transcript import Failure, Segment, Transcript

Audio = str | Path | np.ndarray | Source


def load(
    model: str | Path = "small",
    *,
    exact: bool = False,
    device: str | None = None,
    precision: str | None = None,
    threads: int | None = None,
    cluster: str | None = None,
) -> "Recognizer":
    """Load a model by its Whisper size, its Hugging Face id or its folder.

    With `cluster`, the address of a Dask scheduler, its workers do the decoding.
    """
    return Recognizer(Setup(str(model), exact, device, precision, threads), cluster)


def as_source(audio: Audio) -> Source:
    if isinstance(audio, Source):
        return audio
    return Source(audio)


class Recognizer:
    """A loaded model. Its methods take the fields of `Options` as keyword arguments."""

    def __init__(self, setup: Setup, cluster: str | None = None) -> None:
        remote = ClusterWorkers(cluster, setup) if cluster else None
        # Beside a cluster, the local model only plans batches and reads tokens.
        local = LocalWorkers(replace(setup, device="cpu", precision=None) if remote else setup)
        self.engine = local.engine
        self.workers: Workers = remote or local
        self._identity = {
            "model": setup.model,
            "checkpoint": local.checkpoint.fingerprint(),
            "exact": setup.exact,
            "device": "cluster" if remote else str(local.precision.device),
            "precision": setup.precision if remote and not setup.exact else local.precision.name,
        }

    def transcribe(self, audio: Audio, **options: Any) -> Transcript:
        """Transcribe a file, or an array at 16 kHz. Raises AudioError if it can't be read."""
        [result] = self.transcribe_many([audio], **options)
        if isinstance(result, Failure):
            raise AudioError(f"{result.name}: {result.cause}")
        return result

    def transcribe_many(
        self,
        recordings: Iterable[Audio],
        *,
        channels: Sequence[str] = (),
        resume: bool | str = False,
        progress: Progress | None = None,
        on_segment: Callable[[int, Segment], None] | None = None,
        **options: Any,
    ) -> Iterator[Transcript | Failure]:
        """A result for each recording, in order, decoding in batches across them.

        `channels` labels the channels, which are then transcribed apart and merged by time. With
        `resume`, a call that was interrupted goes on where it stopped; a string names the run, for
        when the list of recordings may have changed. `on_segment` gets a recording's index and
        each of its segments as soon as that is final.
        """
        if isinstance(recordings, str | Path | Source):
            raise UsageError("transcribe_many takes a list of recordings; for one, use transcribe")
        sources = [as_source(audio) for audio in recordings]
        if channels:
            return self._by_channel(sources, channels, on_segment, resume, progress, options)
        settings = self.settings(**options)
        events = self.decode(sources, self.check(**options), resume=resume, progress=progress)

        def announce(index: int, window: DecodedWindow, segment: Segment) -> None:
            if on_segment is not None:
                on_segment(index, segment)

        return assemble(events, sources, settings, announce)

    def decode(
        self,
        sources: Sequence[Source],
        options: Options,
        *,
        resume: bool | str = False,
        progress: Progress | None = None,
        keep_encodings: bool = False,
    ) -> Iterator[tuple[int, DecodedWindow | Ending]]:
        """Beneath `transcribe_many`: each source's index with its windows, then with its ending."""
        model = self.engine.model
        only = model.languages[0] if len(model.languages) == 1 else None
        languages = [options.language or self._known(each.language) or only for each in sources]
        run = [source.name for source in sources] if resume is True else resume
        journal = Journal(run, self.settings(**asdict(options))) if resume else None
        pipeline = Pipeline(model, self.workers, options, journal, keep_encodings)
        # Progress is in seconds of audio, and in files where that would take long to add up.
        sizes = [_seconds(each) if progress and len(sources) <= 100 else 1 for each in sources]
        before = [0, *accumulate(sizes)]
        for index, event in pipeline.run(sources, languages):
            if progress is not None and isinstance(event, Ending):
                progress(before[index + 1], before[-1])
            elif progress is not None and isinstance(event, DecodedWindow) and sizes[index] > 1:
                progress(before[index] + event.end - sources[index].start, before[-1])
            yield index, event

    def check(self, **options: Any) -> Options:
        """The options, once it is sure that this model can honour them."""
        chosen, model, name = Options(**options), self.engine.model, self._identity["model"]
        if chosen.task == "translate" and not model.translates:
            raise UsageError(f"{name} can't translate; use a multilingual model such as small")
        if chosen.language is None:
            return chosen
        if (language := self._known(chosen.language)) is None:
            known = " ".join(sorted(model.languages))
            raise UsageError(f"{name} has no language {chosen.language!r}; its codes are: {known}")
        return replace(chosen, language=language)

    def settings(self, **options: Any) -> dict[str, Any]:
        """Everything that the text depends on, other than the audio."""
        chosen = self.check(**options)
        return {**self._identity, **asdict(chosen), "vocabulary": list(chosen.vocabulary)}

    def _known(self, locale: str | None) -> str | None:
        code = re.split("[-_]", locale or "")[0].strip().lower()
        return code if code in self.engine.model.languages else None

    def _by_channel(
        self,
        sources: Sequence[Source],
        labels: Sequence[str],
        on_segment: Callable[[int, Segment], None] | None,
        resume: bool | str,
        progress: Progress | None,
        options: dict[str, Any],
    ) -> Iterator[Transcript | Failure]:
        if isinstance(labels, str) or len(set(labels)) < len(labels) or not all(labels):
            raise UsageError("each channel needs a label of its own")
        if options.get("n_best", 1) > 1:
            raise UsageError("n-best lists can't be merged across channels")
        split = [replace(each, channel=index) for each in sources for index in range(len(labels))]
        results = self.transcribe_many(split, resume=resume, progress=progress, **options)
        for index, group in enumerate(zip(*[results] * len(labels), strict=True)):
            source = sources[index]
            failure = next((each for each in group if isinstance(each, Failure)), None)
            if not failure:
                count = probe(source)[1]
                if count > len(labels):  # speech on the others would be lost
                    failure = Failure(source.name, f"it has {count} channels; label them all")
            if failure:
                yield failure
                continue
            merged = merge_channels(dict(zip(labels, group, strict=True)))
            for segment in merged.segments if on_segment is not None else ():
                on_segment(index, segment)  # type: ignore[misc]
            yield merged


def _seconds(source: Source) -> float:
    total = source.end
    if total is None and (source.path is None or source.path.is_file()):
        with suppress(AudioError):
            total = probe(source)[0]
    return max((total or 0) - source.start, 1)
