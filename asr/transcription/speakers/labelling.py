"""From a transcript and its audio to the same transcript with a speaker on each word."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from asr.audio.source import Audio, Source
from asr.errors import AudioError, UsageError
from asr.transcription.speakers.embedding import embed_phrases
from asr.transcription.speakers.model import load_speaker_model
from asr.transcription.speakers.phrases import Phrase, find_phrases
from asr.transcription.speakers.request import SpeakerModelPath, SpeakerRequest, Speakers
from asr.transcription.speakers.turns import assign_voices
from asr.transcripts.transcript import Segment, Transcript


def label_speakers[Labelled: Transcript](
    transcript: Labelled,
    audio: Audio | Source,
    speakers: Speakers = "auto",
    *,
    speaker_model: SpeakerModelPath = None,
    threads: int | None = None,
) -> Labelled:
    """The transcript with a speaker on each segment and word. Its text and times stay the same.

    `speakers` is "auto", their number, or their names in the order of their first words.
    `speaker_model` is an ONNX file to use in place of the download. A segment is split where the
    speaker changes inside it.
    """
    if not isinstance(transcript, Transcript):
        raise UsageError(f"only a Transcript can be labelled, not {type(transcript).__name__}")
    source = audio if isinstance(audio, Source) else Source(audio)
    try:
        return SpeakerLabeller(speakers, speaker_model, threads).label(transcript, source)
    except AudioError as error:
        raise AudioError(f"{source.name}: {error}") from error


class SpeakerLabeller:
    """A checked request and its loaded model. Embeddings last only as long as a call to `label`."""

    def __init__(self, speakers: Speakers, model: SpeakerModelPath, threads: int | None) -> None:
        self._request = SpeakerRequest.parse(speakers)
        if threads is None:
            import torch  # it knows the number of cores, and any limit that the host has set

            threads = torch.get_num_threads()
        if not isinstance(threads, int) or threads < 1:
            raise UsageError(f"threads are 1 or more, not {threads!r}")
        self._threads = threads
        self._model = None if self._request.count == 1 else load_speaker_model(model)

    @property
    def settings(self) -> dict[str, object]:
        name = self._model.name if self._model else None
        return {"speakers": self._request.setting, "speaker_model": name}

    def label[Labelled: Transcript](self, transcript: Labelled, source: Source) -> Labelled:
        phrases, count = find_phrases(transcript.segments), self._request.count
        voices = [0] * len(phrases)
        if self._model is not None and phrases:
            embeddings = embed_phrases(self._model, source, phrases, self._threads)
            voices = assign_voices(phrases, embeddings, count)
        parts = _by_speaker(transcript.segments, phrases, list(map(self._request.name, voices)))
        warnings = transcript.warnings
        if count and 0 < (found := len(set(voices))) < count:
            warnings += (f"only {found} of the {count} speakers could be told apart",)
        return replace(
            transcript,
            segments=tuple(replace(part, id=index) for index, part in enumerate(parts)),
            warnings=warnings,
            settings=transcript.settings | self.settings,
        )


def _by_speaker(
    segments: Sequence[Segment], phrases: Sequence[Phrase], names: Sequence[str]
) -> Iterator[Segment]:
    """The segments with their speakers, each cut where its phrases' speaker changes."""
    named = defaultdict(list)
    for phrase, name in zip(phrases, names, strict=True):
        named[phrase.segment].append((name, phrase))
    for index, segment in enumerate(segments):
        own = sorted(named[index], key=lambda pair: pair[1].position)
        runs = [
            (name, tuple(word for _, phrase in run for word in phrase.words))
            for name, run in groupby(own, key=lambda pair: pair[0])
        ]
        for name, words in runs:
            part = segment
            if len(runs) > 1:
                text = "".join(word.word for word in words).strip()
                part = replace(
                    part, start=words[0].start, end=words[-1].end, text=text, words=words
                )
            yield part.with_speaker(name)
