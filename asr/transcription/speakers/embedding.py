"""Each phrase's embedding, from one pass over the recording in flat memory."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np

from asr.audio import SAMPLE_RATE, clock
from asr.audio.reading import AudioStream, without_gaps
from asr.audio.source import Source
from asr.errors import AudioError
from asr.transcription.speakers.model import SHORTEST_INPUT, SpeakerModel
from asr.transcription.speakers.phrases import Phrase

_MARGIN = 0.1  # seconds of any pause on each side, since word times are not exact
_LONGEST_INPUT = 10.0  # seconds; only a segment without timed words is longer
_SLACK = SAMPLE_RATE  # samples by which a phrase may lie outside the audio
_QUEUED = 8  # phrases for each thread


def embed_phrases(
    model: SpeakerModel, source: Source, phrases: Sequence[Phrase], threads: int
) -> np.ndarray:
    """[phrases, dimensions]. A phrase is too small to share between cores, so each takes one."""
    embeddings = []
    queue: deque[Future[np.ndarray]] = deque()
    with ThreadPoolExecutor(threads, "asr-speakers") as pool:
        for samples in _excerpts(source, _spans(phrases)):
            queue.append(pool.submit(model.embed, samples))
            if len(queue) > _QUEUED * threads:
                embeddings.append(queue.popleft().result())
        embeddings += [future.result() for future in queue]
    return np.array(embeddings)


def _spans(phrases: Sequence[Phrase]) -> Iterator[tuple[int, int]]:
    """The first sample and the number of samples that each phrase is judged by."""
    for index, phrase in enumerate(phrases):
        before = phrase.start - phrases[index - 1].end if index else _MARGIN
        after = phrases[index + 1].start - phrase.end if index + 1 < len(phrases) else _MARGIN
        start = phrase.start - min(max(before, 0), _MARGIN)
        seconds = phrase.end + min(max(after, 0), _MARGIN) - start
        start -= max(0, SHORTEST_INPUT - seconds) / 2
        seconds = min(max(seconds, SHORTEST_INPUT), _LONGEST_INPUT)
        yield round(start * SAMPLE_RATE), round(seconds * SAMPLE_RATE)


def _excerpts(source: Source, spans: Iterable[tuple[int, int]]) -> Iterator[np.ndarray]:
    """The samples of spans that are nearly in order, with zeros beyond the audio's ends."""
    blocks = without_gaps(AudioStream(source), source.start)
    held = np.zeros(_SLACK, np.float32)
    stop = round(source.start * SAMPLE_RATE)  # the position that follows `held`
    for first, count in spans:
        while stop < first + count and (block := next(blocks, None)) is not None:
            wanted = max(0, stop - (first - _SLACK))
            held = np.concatenate([held[max(0, len(held) - wanted) :], block])
            stop += len(block)
        offset = first - (stop - len(held))
        if offset < 0 or first > stop + _SLACK:
            time = clock(max(first, 0) / SAMPLE_RATE)
            raise AudioError(f"the transcript has words at {time}, where there is no audio")
        samples = held[offset : offset + count]
        yield np.pad(samples, (0, count - len(samples)))
