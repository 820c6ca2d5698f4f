import subprocess
import sys

import numpy as np
import pytest
import torch
from transformers import WhisperFeatureExtractor

from asr.audio.features import log_mel
from tests.signals import RATE, clip


@pytest.mark.parametrize("bands", [80, 128])
def test_features_match_transformers(bands):
    samples = np.pad(clip("weather"), (0, 30 * RATE))[: 30 * RATE]
    expected = WhisperFeatureExtractor(bands)(samples, sampling_rate=RATE).input_features[0]
    assert np.abs(log_mel(torch.from_numpy(samples), bands).T.numpy() - expected).max() < 1e-3


def test_speech_detection_leaves_torch_alone():
    code = "import sys, numpy, asr.audio.speech as s; s.SpeechDetector()(numpy.ones(512, 'f4'))"
    subprocess.run([sys.executable, "-c", f"{code}; assert 'torch' not in sys.modules"], check=True)
