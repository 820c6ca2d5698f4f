"""A cheap first trial of a cure: searching again, on the windows where it could matter most."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from asr.diagnosis.batch import EncodedBatch
from asr.diagnosis.transcribing import in_batches
from asr.search import StepCounter
from asr.transcription.engine import Engine
from asr.transcription.options import Options
from asr.transcription.recognizer import Recognizer
from asr.transcription.results import DecodedWindow

WHOLE_SECONDS = 60.0  # a test set with no more speech than this is searched again whole
_SHARE = 0.08  # of a longer one's


@dataclass(frozen=True)
class Candidate:
    """A window whose encoding was kept."""

    utterance: int
    index: int  # among the utterance's windows
    window: DecodedWindow


@dataclass(frozen=True)
class Screening:
    texts: dict[tuple[int, int], str]  # of the windows that changed, by utterance and index
    seconds: float  # of speech that was searched again
    work: float  # on those windows, as a multiple of the first search's
    coverage: float  # the share that they hold of the errors that the cure is aimed at


def screen(
    recognizer: Recognizer,
    candidates: Sequence[Candidate],
    targets: Sequence[int],
    speech_seconds: float,
    options_for: Callable[[int], Options],
    shortcuts: bool = True,
) -> Screening:
    """`targets` has the word errors that the cure might fix in each candidate.

    `options_for` gives an utterance's options under the cure.
    """
    # Without shortcuts a search is several times the work, which is too much even for a short set.
    is_whole = shortcuts and speech_seconds <= WHOLE_SECONDS
    chosen = range(len(candidates)) if is_whole else _choose(candidates, targets, speech_seconds)
    groups = defaultdict(list)
    for number in chosen:
        groups[options_for(candidates[number].utterance)].append(candidates[number])
    texts, work = {}, 0
    for options, group in groups.items():
        windows = [each.window for each in group]
        found = in_batches(recognizer, _search, windows, windows, options, shortcuts)
        for each, (text, prefixes) in zip(group, found, strict=True):
            work += prefixes
            if text is not None:
                texts[each.utterance, each.index] = text
    windows = [candidates[number].window for number in chosen]
    return Screening(
        texts,
        sum(window.seconds for window in windows),
        work / sum(window.search_work for window in windows),
        sum(targets[number] for number in chosen) / sum(targets) if any(targets) else 1.0,
    )


def _choose(candidates: Sequence[Candidate], targets: Sequence[int], seconds: float) -> list[int]:
    """The windows with the most to gain for their length. There is one at least, for the cost."""
    ranked = sorted(range(len(targets)), key=lambda n: -targets[n] / candidates[n].window.seconds)
    chosen: list[int] = []
    left = _SHARE * seconds
    for number in ranked:
        left -= candidates[number].window.seconds
        if chosen and (left < 0 or not targets[number]):
            break
        chosen.append(number)
    return chosen


def _search(
    engine: Engine, windows: Sequence[DecodedWindow], options: Options, shortcuts: bool
) -> list[tuple[str | None, int]]:
    """A job for workers: each window's new text, or None if it is as before, and the work."""
    batch = EncodedBatch(
        engine if shortcuts else replace(engine, exact=True), windows, options.task
    )
    counter = StepCounter(len(windows))
    found = batch.search(range(len(windows)), options, counter)
    return [
        (None if tokens == window.tokens else batch.tokenizer.decode(tokens), int(work))
        for window, tokens, work in zip(windows, found, counter.prefixes, strict=True)
    ]
