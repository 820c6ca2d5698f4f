import math

import numpy as np
import pytest
import torch

from asr.search import Objective, Pruning, beam_search
from asr.transcription.confidence import with_confidence
from asr.transcription.rivals import SearchRecord, find_rivals
from asr.transcripts.transcript import DOUBTFUL, Word
from tests.signals import clip

PIECES = ["", " I", " take", " Take", ",", " met", "formin", " forming", " mat", " daily", " it"]


class Choices:
    """A model of a few whole texts with given probabilities, so that true odds are known."""

    def __init__(self, texts):
        self.texts = {(0, *map(PIECES.index, text.split("|")), 0): p for text, p in texts.items()}
        self.rows = [()]

    def advance(self, tokens):
        self.rows = [(*row, token) for row, token in zip(self.rows, tokens.tolist(), strict=True)]
        mass = torch.full((len(self.rows), len(PIECES)), 1e-12)
        for n, row in enumerate(self.rows):
            for text, probability in self.texts.items():
                if text[: len(row)] == row:
                    mass[n, text[len(row)]] += probability
        return mass.log()

    def select(self, parents):
        self.rows = [self.rows[parent] for parent in parents]


def pieces_of(tokens):
    return [PIECES[token] for token in tokens]


def judged(texts, pruning=None):
    record = SearchRecord(1)
    objective = Objective(0, 0, alpha=0, max_tokens=8)
    [[best, *_]] = beam_search(Choices(texts), objective, pruning=pruning, observer=record)
    rivals = list(find_rivals(record.trees()[0], best.tokens, pieces_of))
    pieces = pieces_of(best.tokens[:-1])
    words = [Word(f" {word}", 0, 0, 0) for word in "".join(pieces).split()]
    return rivals, with_confidence(words, pieces, best.logprobs, rivals, error_bias=1.0)


@pytest.mark.parametrize("pruning", [None, Pruning.for_width(5)])
def test_rivals_have_their_true_odds_and_become_alternatives(pruning):
    rivals, words = judged(
        {
            " I| take| met|formin| daily": 0.5,
            " I| take| met| forming| daily": 0.3,
            " I| take| mat| daily": 0.2,
        },
        pruning,
    )
    odds = {rival.text: math.exp(rival.log_odds) for rival in rivals}
    assert odds == pytest.approx({" met forming": 0.6, " mat": 0.4}, abs=1e-4)
    assert [word.alternatives for word in words] == [(), (), (" met forming", " mat"), ()]
    assert [word.probability < DOUBTFUL for word in words] == [False, False, True, False]


def test_a_choice_of_punctuation_or_of_a_capital_is_no_rival():
    rivals, _ = judged({" I| take| it": 0.4, " I| take|,| it": 0.3, " I| Take| it": 0.3})
    assert rivals == []
    _, words = judged({" I| take| it": 0.5, " I| take|,| it": 0.45})
    assert words[1].probability > 0.98


def test_a_word_that_may_not_have_been_said_is_doubtful():
    rivals, words = judged({" I| take| it| daily": 0.55, " I| take| daily": 0.45})
    assert [(each.words, each.text) for each in rivals] == [(range(2, 3), "")]
    assert words[2].probability < DOUBTFUL and words[2].alternatives == ()


def test_noise_makes_words_doubtful(tiny):
    speech = clip("pharmacy")
    noise = np.random.default_rng(0).normal(0, speech.std(), len(speech)).astype(np.float32)
    clean, noisy = (
        [
            word
            for segment in tiny.transcribe(each, language="en").segments
            for word in segment.words
        ]
        for each in (speech, speech + noise)
    )
    assert np.mean([w.probability for w in noisy]) < np.mean([w.probability for w in clean])
    assert any(word.alternatives for word in noisy)
    assert all(word.probability < DOUBTFUL for word in clean + noisy if word.alternatives)
