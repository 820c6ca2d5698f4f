"""`asr.align`: a transcript with a given text's words, and their times in a recording."""

import math
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from statistics import fmean
from typing import Unpack

from asr.alignment.forcing import force_windows
from asr.alignment.script import Script, ScriptWord, read_script
from asr.alignment.shares import DecodedRecording, decode_recording
from asr.alignment.timing import Timer, Timing
from asr.audio import clock
from asr.audio.source import Audio, Source
from asr.errors import AsrError, UsageError
from asr.text.scripts import join_texts
from asr.transcription.options import OptionArguments, Progress
from asr.transcription.recognizer import Recognizer, as_source, check_recognizer
from asr.transcription.results import DecodedWindow
from asr.transcription.sentences import Sentences
from asr.transcription.speakers.request import SpeakerModelPath, Speakers
from asr.transcripts.transcript import Segment, Transcript, Word

_WORD_SECONDS = 0.4  # the most that a word gets if it can't be timed
_LEAST_SECONDS = 0.001
_LEAST_PROBABILITY = 1e-4  # so that a logarithm is finite
_CHANCE_WORDS = 2  # that any two texts may begin or end with
_QUOTED = 80  # characters of a passage, in a warning


@dataclass(frozen=True)
class Passage:
    """Words that only the text has, or only the speech."""

    text: str
    start: float  # seconds
    end: float


@dataclass(frozen=True)
class Alignment(Transcript):
    """A transcript that has every word of the given text, and no other."""

    unspoken: tuple[Passage, ...] = ()  # their words have probability 0
    unwritten: tuple[Passage, ...] = ()  # speech that the text lacks, as it was recognized


def align(
    recognizer: Recognizer,
    audio: Audio | Source,
    text: str | os.PathLike[str] | Transcript | Script,
    *,
    text_format: str | None = None,
    sample_rate: int | None = None,
    speakers: Speakers | None = None,
    speaker_model: SpeakerModelPath = None,
    progress: Progress | None = None,
    **options: Unpack[OptionArguments],
) -> Alignment:
    """Time a text on a recording. A string is the words, and a Path names a file of any format.

    `speakers` labels the words by voice, in place of any labels in the text. Raises AsrError if
    either can't be read, or if none of the text is spoken.
    """
    check_recognizer(recognizer)
    source = as_source(audio, sample_rate)
    script = text if isinstance(text, Script) else read_script(text, source, text_format)
    checked = recognizer.check(**options)
    if checked.task != "transcribe" or checked.n_best > 1:
        raise UsageError("align times the words as spoken; it has no translation or n-best list")
    labeller = recognizer.speaker_labeller(speakers, speaker_model)
    recording = decode_recording(recognizer, source, checked, _half(progress, 0))
    force = partial(
        force_windows, recognizer.batcher, source, options=checked, progress=_half(progress, 1)
    )
    timing = Timer(script.words, recording, force)() if recording.windows else None
    if timing is None or (timing.unspoken and len(timing.words) <= _CHANCE_WORDS):
        raise AsrError(f"{source.name}: no part of {script.name} was found in its speech")
    alignment = _alignment(script, recording, timing)
    return labeller.label(alignment, source) if labeller else alignment


def _half(progress: Progress | None, which: int) -> Progress | None:
    return progress and (lambda done, total: progress(which + done / total, 2))


def _alignment(script: Script, recording: DecodedRecording, timing: Timing) -> Alignment:
    recognized = recording.transcript
    words = _all_words(script.words, timing, recognized)
    unspoken = [_passage(words[each.start : each.stop]) for each in timing.unspoken]
    unwritten = [_passage(each) for each in timing.unwritten]
    remarks = [(each.start, f"at {clock(each.start)}, not spoken", each) for each in unspoken]
    remarks += [
        (each.start, f"from {clock(each.start)} to {clock(each.end)}, not in the text", each)
        for each in unwritten
    ]
    remarks.sort(key=lambda remark: remark[0])
    # The warnings about the model's own text don't apply to the given one.
    own = {str(problem) for window in recording.windows for problem in window.problems}
    transcript = replace(
        recognized,
        text="".join(word.word for word in words).strip(),
        segments=tuple(_segments(words, timing.unspoken, recording.windows)),
        n_best=(),
        warnings=(
            *(warning for warning in recognized.warnings if warning not in own),
            *_wordless_speech(recording.windows, words),
            *(f"{place}: {_quoted(passage.text)}" for _, place, passage in remarks),
        ),
    )
    return Alignment(**vars(transcript), unspoken=tuple(unspoken), unwritten=tuple(unwritten))


def _all_words(script: Sequence[ScriptWord], timing: Timing, recognized: Transcript) -> list[Word]:
    """Words that have no times of their own go into the pause between their neighbours."""
    unspoken = {index for passage in timing.unspoken for index in passage}
    words: list[Word] = []
    for is_timed, group in groupby(range(len(script)), timing.words.__contains__):
        run = list(group)
        if is_timed:
            words += [timing.words[index] for index in run]
            continue
        after, most = timing.words.get(run[-1] + 1), _WORD_SECONDS * len(run)
        start = words[-1].end if words else recognized.start
        end = max(start, after.start if after else recognized.start + recognized.duration)
        if words:  # without a pause, the word before gives up a little of its time
            middle = (words[-1].start + words[-1].end) / 2
            start = round(max(middle, min(start, end - _LEAST_SECONDS * len(run))), 3)
            words[-1] = replace(words[-1], end=start)
        if after and (not words or script[run[0] - 1].closes):
            start = max(start, end - most)
        step = min(end - start, most) / len(run)
        for n, index in enumerate(run):
            times = round(start + n * step, 3), round(start + (n + 1) * step, 3)
            is_doubtful = script[index].is_speech or index in unspoken
            words.append(Word("", *times, 0.0 if is_doubtful else 1.0))
    return [
        replace(word, word=given.text, speaker=given.speaker)
        for word, given in zip(words, script, strict=True)
    ]


def _segments(
    words: Sequence[Word], unspoken: Sequence[range], windows: Sequence[DecodedWindow]
) -> Iterator[Segment]:
    """Sentences of one speaker. Text that wasn't spoken has segments of its own."""
    apart = {index for passage in unspoken for index in passage}
    sentences = Sentences()
    for _, group in groupby(enumerate(words), lambda each: (each[1].speaker, each[0] in apart)):
        sentences.add(DecodedWindow(0, 0, 0, words=tuple(word for _, word in group)))
        sentences.flush()
    remaining = iter(windows)
    window = next(remaining)
    for segment in sentences.segments:
        while window.end <= segment.start and (later := next(remaining, None)):
            window = later
        logprob = fmean(math.log(max(w.probability, _LEAST_PROBABILITY)) for w in segment.words)
        speaker = segment.words[0].speaker
        yield replace(segment, avg_logprob=logprob, language=window.language, speaker=speaker)


def _wordless_speech(windows: Sequence[DecodedWindow], words: Sequence[Word]) -> Iterator[str]:
    """Speech that has neither the model's words nor the text's."""
    for problem in (problem for window in windows for problem in window.problems):
        if not any(problem.start <= word.start < problem.end for word in words if word.probability):
            yield str(problem)


def _passage(words: Sequence[Word]) -> Passage:
    text = join_texts([word.word.strip() for word in words])
    return Passage(text, words[0].start, words[-1].end)


def _quoted(text: str) -> str:
    half = _QUOTED // 2
    return f'"{text}"' if len(text) <= _QUOTED else f'"{text[:half]} ... {text[-half:]}"'
