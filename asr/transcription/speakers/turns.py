"""Giving each phrase a voice, from how it sounds and from where speakers tend to change."""

import re
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from asr.transcription.speakers.phrases import PAUSE, Phrase
from asr.transcription.speakers.voices import find_voices, reliability, unit_length
from asr.transcripts.subtitles import ends_sentence

# The probability that the next phrase is someone else's: (without a pause, after one).
_AFTER_QUESTION = (0.3, 0.9)
_AFTER_SENTENCE = (0.1, 0.5)
_INSIDE_SENTENCE = (0.005, 0.02)
_QUESTION = re.compile(r"[?？؟]\W*$")
_EVIDENCE = 15.0  # turns a cosine into a log-likelihood
_ROUNDS = 3  # of assigning the phrases, and averaging each voice again


def assign_voices(
    phrases: Sequence[Phrase], embeddings: np.ndarray, count: int | None
) -> list[int]:
    """Each phrase's voice, numbered from 0 in the order of their first words."""
    seconds = np.array([phrase.seconds for phrase in phrases])
    voices = find_voices(embeddings, seconds, count)
    reliable = reliability(seconds)
    # The likelihood of a unit vector with that share of signal is linear in this.
    weighted = embeddings * (np.sqrt(reliable) / (1 - reliable))[:, None].astype(np.float32)
    changes = [_change_probability(*pair) for pair in pairwise(phrases)]
    for _ in range(_ROUNDS):
        path = _likeliest_path(_EVIDENCE * weighted @ voices.T, changes)
        voices = unit_length(np.array([weighted[path == n].sum(0) for n in np.unique(path)]))
    numbers: dict[int, int] = {}
    return [numbers.setdefault(voice, len(numbers)) for voice in path.tolist()]


def _change_probability(before: Phrase, after: Phrase) -> float:
    paused = bool(after.start - before.end >= PAUSE)
    if _QUESTION.search(before.text):
        return _AFTER_QUESTION[paused]
    if ends_sentence(before.text.strip()):
        return _AFTER_SENTENCE[paused]
    return _INSIDE_SENTENCE[paused]


def _likeliest_path(scores: np.ndarray, changes: Sequence[float]) -> np.ndarray:
    """Viterbi's search over [phrases, voices] log-likelihoods."""
    count = scores.shape[1]
    stays = np.eye(count, dtype=bool)
    sources = np.zeros(scores.shape, np.int32)
    totals = scores[0].astype(float)
    for index, change in enumerate(changes, 1):
        steps = totals[:, None] + np.log(np.where(stays, 1 - change, change / max(count - 1, 1)))
        sources[index] = steps.argmax(0)
        totals = steps.max(0) + scores[index]
    path = [int(totals.argmax())]
    for row in sources[:0:-1]:
        path.append(row[path[-1]])
    return np.array(path[::-1])
