import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from asr.audio.speech import FRAME
from asr.transcription.segmenter import Segmenter
from tests.signals import EASY, RATE, clip, silence


def windows_of(samples, block=10 * RATE, **options):
    segmenter = Segmenter(30, **options)
    blocks = np.split(samples, range(block, len(samples), block))
    return [*(window for each in blocks for window in segmenter.push(each)), *segmenter.flush()]


@settings(max_examples=15)
@given(
    st.lists(
        st.tuples(st.sampled_from(EASY), st.sampled_from([0, 0, 0.3, 1.9, 2.5, 40])), max_size=14
    ),
    st.integers(3_000, 400_000),
    st.booleans(),
)
def test_windows_are_short_map_back_and_hold_all_the_speech_once(parts, block, only_speech):
    pieces = [piece for name, pause in parts for piece in (clip(name), silence(pause))]
    samples = np.concatenate([silence(0.1), *pieces])
    covered, end = np.zeros(len(samples), int), 0
    for window in windows_of(samples, block, only_speech=only_speech):
        assert 0 < window.seconds <= 30
        assert end <= window.start + 1e-9
        end = window.end
        for first, stop, shift in np.round(window.pieces() * RATE).astype(int):
            assert np.array_equal(window.samples[first:stop], samples[first + shift : stop + shift])
            covered[first + shift : stop + shift] += 1
    assert covered.max() <= 1
    assert covered[np.abs(samples) > 0.02].all() if only_speech else covered.all()


@pytest.mark.parametrize("count", range(5, 14))
def test_no_phrase_is_left_alone_in_a_window(count):
    parts = [part for name in (EASY * 3)[:count] for part in (clip(name), silence(5))]
    windows = windows_of(np.concatenate([*parts, clip("hello")]))
    assert min(window.seconds for window in windows) > 5.9
    assert sum(window.seconds for window in windows) < sum(map(len, parts)) / RATE - 3.5 * count


def test_windows_are_given_out_as_samples_come():
    segmenter = Segmenter(30)
    assert any(segmenter.push(clip("weather")) for _ in range(10))


@pytest.mark.parametrize("only_speech", [True, False])
@pytest.mark.parametrize("gap", [100, 3 * RATE + 7, 100 * 3600 * RATE + 333])
def test_a_gap_keeps_the_time_and_costs_nothing(gap, only_speech):
    segmenter, speech = Segmenter(30, 2.0, only_speech), clip("weather")
    segmenter.push(speech, 2 * RATE)
    segmenter.push(speech, 2 * RATE + len(speech) + gap)
    [window] = segmenter.flush()
    assert len(window.samples) < 2 * len(speech) + 3 * RATE
    assert window.end == pytest.approx(2 + (2 * len(speech) + gap) / RATE, abs=FRAME / RATE / 100)


def test_only_a_cut_inside_speech_keeps_the_audio_around_it():
    [window] = windows_of(np.concatenate([clip("weather"), silence(1), clip("library")]))
    assert window.split(60)[1].seam.seconds > 4
    assert window.split((len(clip("weather")) + RATE // 2) // FRAME)[1].seam is None
