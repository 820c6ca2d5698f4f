"""Labelling who speaks in finished transcripts, by channel or by voice."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

from asr.audio.reading import probe
from asr.audio.source import Source
from asr.errors import AudioError, UsageError
from asr.text.scripts import join_texts
from asr.transcription.options import Options
from asr.transcription.speakers.labelling import SpeakerLabeller
from asr.transcription.speakers.request import Speakers
from asr.transcripts.transcript import Failure, Segment, Transcript, join_models


def check_labels(labels: Sequence[str], speakers: Speakers | None, options: Options) -> None:
    if labels and (isinstance(labels, str) or len(set(labels)) < len(labels) or not all(labels)):
        raise UsageError("each channel needs a label of its own")
    if labels and speakers is not None:
        raise UsageError("give channels or speakers, not both: channels already say who speaks")
    if options.n_best > 1 and labels:
        raise UsageError("n-best lists can't be merged across channels")
    if options.n_best > 1 and speakers is not None:
        raise UsageError("n-best lists have no word times, so they can't have speakers")


def announced(
    results: Iterator[Transcript | Failure], on_segment: Callable[[int, Segment], None] | None
) -> Iterator[Transcript | Failure]:
    """For segments that are final only once their whole recording is."""
    for index, result in enumerate(results):
        if on_segment is not None and isinstance(result, Transcript):
            for segment in result.segments:
                on_segment(index, segment)
        yield result


def by_voice(
    results: Iterator[Transcript | Failure], sources: Sequence[Source], labeller: SpeakerLabeller
) -> Iterator[Transcript | Failure]:
    for result, source in zip(results, sources, strict=True):
        try:
            labelled = labeller.label(result, source) if isinstance(result, Transcript) else result
        except AudioError as error:
            labelled = Failure(source.name, str(error))
        yield labelled


def by_channel(
    results: Iterator[Transcript | Failure], sources: Sequence[Source], labels: Sequence[str]
) -> Iterator[Transcript | Failure]:
    """Merge the results, which are those of each source's channels in turn."""
    for index, group in enumerate(zip(*[results] * len(labels), strict=True)):
        transcripts = [each for each in group if isinstance(each, Transcript)]
        if len(transcripts) < len(group):
            yield next(each for each in group if isinstance(each, Failure))
        elif (count := probe(sources[index])[1]) > len(labels):  # speech on the others is lost
            yield Failure(sources[index].name, f"it has {count} channels; label them all")
        else:
            yield merge_channels(dict(zip(labels, transcripts, strict=True)))


def merge_channels(channels: Mapping[str, Transcript]) -> Transcript:
    """One transcript of labelled segments in order of time, from a transcript of each channel."""
    labelled = (
        replace(segment.with_speaker(label), channel=label)
        for label, transcript in channels.items()
        for segment in transcript.segments
    )
    ordered = sorted(labelled, key=lambda segment: segment.start)
    wordiest = max(channels.values(), key=lambda transcript: len(transcript.text))
    spoken = [each for each in channels.values() if each.segments] or [wordiest]
    return replace(
        wordiest,
        text=join_texts([segment.text for segment in ordered]),
        segments=tuple(replace(segment, id=index) for index, segment in enumerate(ordered)),
        n_best=(),
        warnings=tuple(
            f"{label}: {warning}" for label, each in channels.items() for warning in each.warnings
        ),
        model=join_models(each.model for each in spoken),
    )
