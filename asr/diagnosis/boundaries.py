"""Is an error the fault of where the audio was cut? Decoding it with other boundaries tells."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from asr.audio import SAMPLE_RATE, clock
from asr.audio.reading import read_samples
from asr.audio.source import Source
from asr.diagnosis.context import InContext
from asr.diagnosis.examination import UNDETECTED
from asr.diagnosis.style import style_evidence
from asr.errors import AudioError
from asr.text.words import Normalizer
from asr.transcription.options import OptionArguments
from asr.transcription.recognizer import Recognizer
from asr.transcripts.transcript import Transcript

_NEAR_CUT = 1  # words between an error and the edge of its window
_SKIPPED_WORDS = 4  # so many missing words are skipped speech, wherever they are in a window
_MARGIN, _LONGEST = 2.5, 25.0  # seconds: on each side of an error, and in all
# The audio that may be decoded again: this share of the test set's, or these seconds if more.
_SHARE, _SECONDS = 0.1, 120.0

# A recording was cut during speech if its outermost moment is this loud, beside the speech there.
_MOMENT, _SPEECH = 0.01, 1.0  # seconds
_LOUD = 0.25  # of the root mean square


@dataclass(frozen=True)
class Suspect:
    """An error, and the utterance that it is in."""

    located: InContext
    source: Source
    extent: tuple[float, float]  # of the utterance, in seconds of its recording
    normalizer: Normalizer


def boundary_evidence(
    recognizer: Recognizer, suspects: Sequence[Suspect], seconds: float, options: OptionArguments
) -> list[str | None]:
    """For each error, a sentence if a cut is to blame. The test set has `seconds` of audio."""
    evidence = [_without_decoding(each) for each in suspects]
    doubtful = [n for n, each in enumerate(suspects) if not evidence[n] and _may_be_a_cut(each)]
    clips, left = {}, max(_SECONDS, _SHARE * seconds)
    for index in sorted(doubtful, key=lambda n: -suspects[n].located.error.word_errors):
        source, error = suspects[index].source, suspects[index].located.error
        start, end = max(0.0, error.start - _MARGIN), error.end + _MARGIN
        if end - start <= min(left, _LONGEST):
            spoken = suspects[index].located.spoken
            clips[index] = replace(source, start=start, end=end, language=spoken)
            left -= end - start
    # The speech detector may be what left the words out.
    everything: OptionArguments = {**options, "speech_detection": False, "n_best": 1}
    results = recognizer.transcribe_many(list(clips.values()), **everything) if clips else ()
    for (index, clip), result in zip(clips.items(), results, strict=True):
        located, normalizer = suspects[index].located, suspects[index].normalizer
        text = normalizer(result.text) if isinstance(result, Transcript) else ""
        if located.is_in(text, located.error.reference, normalizer, 1):
            span = f"{clock(clip.start)} to {clock(clip.end or 0)}"
            evidence[index] = f"It is right when the audio from {span} is decoded as one window."
    return evidence


def _may_be_a_cut(suspect: Suspect) -> bool:
    located, source, error = suspect.located, suspect.source, suspect.located.error
    if error.fault == "search":
        return False
    at_start, at_end = located.from_start <= _NEAR_CUT, located.from_end <= _NEAR_CUT
    is_first, is_last = not located.window, len(located.after) <= located.from_end
    # The utterance's own ends are cuts too, where it is a part of a longer recording.
    if (at_start and is_first and source.start) or (at_end and is_last and source.end is not None):
        return True
    missing = len(error.reference.split()) - len(error.hypothesis.split())
    # A filler is left out anywhere, but a cut can make the model write a word twice.
    if missing > 0 and style_evidence(located, located.language):
        return False
    return (at_start and not is_first) or (at_end and not is_last) or missing >= _SKIPPED_WORDS


def _without_decoding(suspect: Suspect) -> str | None:
    located, error = suspect.located, suspect.located.error
    if error.reason == UNDETECTED:
        return "No speech was detected there, so the model was never given this audio."
    if located.window is None:
        return f"The recording was never decoded: {error.reason}."
    if error.fault == "search" or not error.reference:
        return None
    if not located.before and _is_cut_in_speech(suspect, at_start=True):
        return "The audio begins in the middle of speech, at these words."
    if not located.after and _is_cut_in_speech(suspect, at_start=False):
        return "The audio ends in the middle of speech, at these words."
    return None


def _is_cut_in_speech(suspect: Suspect, at_start: bool) -> bool:
    first, last = suspect.extent
    start, end = (first, first + _SPEECH) if at_start else (last - _SPEECH, last)
    if last - first < _SPEECH:
        return False
    try:
        samples = read_samples(replace(suspect.source, start=start, end=end))
    except AudioError:
        return False
    energy = np.square(samples if at_start else samples[::-1])
    outermost = energy[: round(_MOMENT * SAMPLE_RATE)]
    return bool(len(energy) and outermost.mean() > _LOUD**2 * energy.mean())
