"""Deciding which of two windows has the words that the model missed at the cut between them.

Such words are common in conversation, and they are what the model has to learn. Leaving out both
windows would lose a third of the speech.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from asr.alignment.placement import Placed
from asr.search import force
from asr.text.characters import WRITTEN_WORD
from asr.text.scripts import join_texts
from asr.transcription.engine import Engine
from asr.transcription.options import Options
from asr.transcription.recognizer import Recognizer
from asr.transcription.windows import Window
from asr.transcription.workers import Job

_REACH = 5  # words that may move across a cut; a longer error makes a share doubtful anyway


@dataclass
class Share:
    placed: Placed
    window: Window
    reference: str


def settle_edges(
    shares: Iterable[Share], recognizer: Recognizer, options: Options
) -> Iterator[Share]:
    """The same shares, with each unsure cut at the word where forced scoring puts it."""
    before = None
    for share in shares:
        if before and share.placed.unsure_start and _is_usable(before) and _is_usable(share):
            job = Job(_divide, share.placed.window.model or recognizer.engine.name, options)
            seconds = before.window.seconds + share.window.seconds
            if texts := recognizer.batcher.submit(job, (before, share), seconds).result():
                before.reference, share.reference = texts
                before.placed.unsure_end = share.placed.unsure_start = False
        if before:
            yield before
        before = share
    if before:
        yield before


def _is_usable(share: Share) -> bool:
    """Whether there is no doubt about it but at its edges."""
    return not replace(share.placed, unsure_start=False, unsure_end=False).doubt


def _divide(
    engine: Engine, pairs: Sequence[tuple[Share, Share]], options: Options
) -> list[tuple[str, str] | None]:
    """For each pair, its likeliest two texts, or None if the model can't write any."""
    results = []
    for pair in pairs:
        joined = join_texts([share.reference for share in pair])
        starts = [*(word.start() for word in WRITTEN_WORD.finditer(joined)), len(joined)]
        count = len(WRITTEN_WORD.findall(pair[0].reference))
        cuts = starts[max(0, count - _REACH) : count + _REACH + 1]
        divisions = [(joined[:cut].strip(), joined[cut:].strip()) for cut in cuts]
        sequences = [
            (item, engine.model.tokenizer.encode(f" {text}".rstrip()))
            for texts in divisions
            for item, text in enumerate(texts)
        ]
        _, memory = engine.encode([share.window for share in pair])
        decoder = memory.decoder([options.fixed_language] * 2, options.task)
        forced = force(decoder, engine.objective(options), sequences, items=2)
        sums = np.reshape([each.logprob if each else -np.inf for each in forced], (-1, 2)).sum(1)
        results.append(divisions[sums.argmax()] if sums.max() > -np.inf else None)
    return results
