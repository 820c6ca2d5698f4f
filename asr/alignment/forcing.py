"""Timing given words in a window, by making the model write them."""

from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import replace
from itertools import accumulate, pairwise

import numpy as np

from asr.alignment.shares import window_audio
from asr.audio.source import Source
from asr.search.forcing import force
from asr.text.scripts import separator
from asr.transcription.batcher import Batcher
from asr.transcription.engine import Engine
from asr.transcription.options import Options, Progress
from asr.transcription.results import DecodedWindow
from asr.transcription.windows import Window
from asr.transcription.word_times import time_words
from asr.transcription.workers import Job
from asr.transcripts.transcript import Word

# For each given word, its times and probability. None if the model has no token for any of it.
Timed = list[Word | None]


def force_windows(
    batcher: Batcher,
    source: Source,
    texts: Sequence[tuple[DecodedWindow, Sequence[str]]],
    options: Options,
    progress: Progress | None = None,
) -> list[Timed | None]:
    """Each window's words, timed by the model that decoded it. None where that can't be done."""
    results: list[Timed | None] = []
    waiting: list[Future[Timed | None]] = []
    seconds = 0.0
    audio = window_audio(source, [decoded for decoded, _ in texts])
    with batcher.caller() as caller:
        for number, ((decoded, words), window) in enumerate(zip(texts, audio, strict=True), 1):
            job, task = Job(_force, decoded.model or "", options), (window, decoded.language, words)
            waiting.append(caller.submit(job, task, window.seconds))
            seconds += window.seconds
            if seconds >= batcher.workers.pool_seconds or number == len(texts):
                caller.flush(last=True)
                results += [future.result() for future in waiting]
                waiting, seconds = [], 0.0
                if progress is not None:
                    progress(number, len(texts))
    return results


def _force(
    engine: Engine, tasks: Sequence[tuple[Window, str | None, Sequence[str]]], options: Options
) -> list[Timed | None]:
    windows, languages, texts = zip(*tasks, strict=True)
    tokenizer = engine.model.tokenizer
    written = [[tokenizer.decode(tokenizer.encode(w)) for w in _spaced(each)] for each in texts]
    sequences = [tokenizer.encode("".join(each)) for each in written]
    # The search's guards against symbols and loops would only refuse what a person wrote.
    objective = replace(engine.model.objective, masked=(), masked_first=(), loop_tokens=None)
    wanted = [(n, each) for n, each in enumerate(sequences) if 0 < len(each) < objective.max_tokens]
    decoder = engine.encode(windows)[1].decoder(languages, options.task)
    results: list[Timed | None] = [None] * len(tasks)
    scored = force(decoder, objective, wanted, len(tasks))
    for (item, tokens), hypothesis in zip(wanted, scored, strict=True):
        if hypothesis is not None:
            times = decoder.token_times(item, hypothesis)
            words = time_words(windows[item], tokenizer.pieces(tokens), hypothesis.logprobs, times)
            results[item] = regroup(words, written[item])
    return results


def _spaced(words: Sequence[str]) -> list[str]:
    spaces = [" ", *(separator(*pair) for pair in pairwise(words))]
    return [space + word for space, word in zip(spaces, words, strict=True)]


def regroup(words: Sequence[Word], texts: Sequence[str]) -> Timed:
    """The same letters divided into other words. A part of a word gets a part of its time."""
    old, new = (
        np.array([0, *accumulate(len("".join(text.split())) for text in each)])
        for each in ([word.word for word in words], texts)
    )

    def time_at(letter: int, word: int) -> float:
        times = words[word].start, words[word].end
        return round(float(np.interp(letter, old[word : word + 2], times)), 3)

    timed: Timed = []
    for text, (start, end) in zip(texts, pairwise(new.clip(0, old[-1])), strict=True):
        if start == end:
            timed.append(None)
            continue
        first, last = (int(each) - 1 for each in np.searchsorted(old, [start, end - 1], "right"))
        probability = min(word.probability for word in words[first : last + 1])
        timed.append(Word(text, time_at(start, first), time_at(end, last), probability))
    return timed
