import subprocess
import sys

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from transformers import WhisperFeatureExtractor

from asr.audio.features import log_mel
from asr.transcription.windows import find_windows
from tests.signals import EASY, RATE, clip, silence


@pytest.mark.parametrize("bands", [80, 128])
def test_features_match_transformers(bands):
    samples = np.pad(clip("weather"), (0, 30 * RATE))[: 30 * RATE]
    expected = WhisperFeatureExtractor(bands)(samples, sampling_rate=RATE).input_features[0]
    assert np.abs(log_mel(torch.from_numpy(samples), bands).T.numpy() - expected).max() < 1e-3


@settings(max_examples=12)
@given(
    st.lists(
        st.tuples(st.sampled_from(EASY), st.sampled_from([0, 0, 0.3, 1.9, 2.5, 40])), max_size=14
    ),
    st.integers(30_000, 400_000),
    st.booleans(),
)
def test_windows_are_short_in_order_and_hold_all_the_speech(parts, block, only_speech):
    pieces = [piece for name, pause in parts for piece in (clip(name), silence(pause))]
    samples = np.concatenate([silence(0.1), *pieces])
    blocks = np.split(samples, range(block, len(samples), block))
    covered = np.zeros(len(samples), int)
    for window in find_windows(blocks, only_speech=only_speech):
        first = round(window.start * RATE)
        assert window.seconds <= 30
        assert np.array_equal(window.samples, samples[first : first + len(window.samples)])
        covered[first : first + len(window.samples)] += 1
    assert covered.max() <= 1
    assert covered[np.abs(samples) > 0.02].all() if only_speech else covered.all()


def test_windows_are_given_out_before_the_stream_ends():
    def endless():
        while True:
            yield clip("weather")

    assert next(find_windows(endless())).start == 0


def test_speech_detection_leaves_torch_alone():
    code = "import sys, numpy, asr.audio.speech as s; s.SpeechDetector()(numpy.ones(512, 'f4'))"
    subprocess.run([sys.executable, "-c", f"{code}; assert 'torch' not in sys.modules"], check=True)
