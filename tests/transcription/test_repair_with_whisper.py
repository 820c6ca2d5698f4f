"""Windows that skip speech, loop or hit the length cap are cut again."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import asr
from asr.models.token_times import token_boundaries
from tests.signals import EASY, clip, errors, said, silence

RECORDING = np.concatenate([part for name in EASY for part in (clip(name), silence(0.4))])


@pytest.fixture
def sabotage(tiny, monkeypatch):
    """Make the model force a token, from some step on, in windows over some length."""
    model = tiny.engine.model
    attend = model.attend

    def install(token, from_step, over_seconds):
        def faulty_attend(encodings):
            memory = attend(encodings)
            if max(each.frames for each in encodings) * model.parts.frame_seconds <= over_seconds:
                return memory
            decoder, steps = memory.decoder(["en"] * len(encodings), "transcribe"), []
            advance = decoder.advance

            def faulty_advance(tokens):
                logits = advance(tokens)
                steps.append(None)
                logits[:, token] += 100 * (len(steps) > from_step)
                return logits

            decoder.advance, memory.decoder = faulty_advance, lambda *_: decoder
            return memory

        monkeypatch.setattr(model, "attend", faulty_attend)

    return install


def test_a_window_that_ends_early_is_redone(tiny, sabotage):
    sabotage(tiny.engine.model.objective.end, from_step=10, over_seconds=19)
    result = tiny.transcribe(RECORDING)
    assert errors(said(*EASY), result.text) <= 1
    assert not result.warnings


def test_a_window_that_loops_is_redone(tiny, sabotage):
    sabotage(*tiny.engine.model.tokenizer.encode(" ha"), from_step=5, over_seconds=19)
    assert errors(said(*EASY), tiny.transcribe(RECORDING).text) <= 1


def test_a_loop_that_persists_is_reported_and_not_printed(tiny, sabotage):
    sabotage(*tiny.engine.model.tokenizer.encode(" ha"), from_step=2, over_seconds=0)
    result = tiny.transcribe(clip("weather"))
    assert "ha ha" not in result.text
    assert "repeated itself or ran on from 0:00:00" in result.warnings[0]


def test_speech_too_dense_for_the_length_cap_is_finished(tiny, monkeypatch):
    model = tiny.engine.model
    monkeypatch.setattr(model, "objective", replace(model.objective, max_tokens=32))
    assert errors(said(*EASY), tiny.transcribe(RECORDING).text) <= 1


@given(st.integers(0, 10**6), st.integers(4, 9))
def test_token_boundaries_equal_brute_force(seed, frames):
    attention = np.random.default_rng(seed).normal(size=(3, frames))
    cuts = [(0, a, b, frames) for a in range(1, frames) for b in range(a + 1, frames)]
    best = max(cuts, key=lambda c: sum(attention[n, c[n] : c[n + 1]].sum() for n in range(3)))
    assert tuple(token_boundaries(attention)) == best


def test_little_of_a_conversation_is_decoded_again(corpus):
    recognizer = asr.load("base")
    source = asr.Source(corpus / "consultations" / "CAR0001.mp3", end=300)
    *windows, _ = (event for _, event in recognizer.decode([source], recognizer.check()))
    again = sum(window.redecoded_seconds for window in windows)
    assert again < 0.15 * sum(window.seconds for window in windows)
