"""Files made from the samples by the ffmpeg program, which shares no code with our reader."""

import shutil
import subprocess

import numpy as np
import pytest

from asr.audio.reading import AudioStream, read_samples
from asr.audio.source import Source
from tests.signals import RATE, clip, save

A, B = clip("weather"), clip("garden")
A_THEN_B = np.concatenate([A, B])


def encode(path, *tracks, flags=""):
    """A file with an audio track for each array. `flags` are ffmpeg's, for the output."""
    inputs = []
    for number, samples in enumerate(tracks):
        inputs += ["-i", save(path.with_name(f"track-{number}.wav"), samples)]
    maps = [word for number in range(len(tracks)) for word in ("-map", number)]
    ffmpeg(*inputs, *maps, *flags.split(), path)
    return path


def ffmpeg(*arguments):
    if not shutil.which("ffmpeg"):
        pytest.skip("needs ffmpeg")
    command = ["ffmpeg", "-nostdin", "-v", "error", "-y", *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout


def read(audio, *arguments, **keywords):
    """The samples, with zeros in the gaps, and the warnings."""
    stream = AudioStream(source := Source(audio, *arguments, **keywords))
    list(stream)
    return read_samples(source), stream.warnings


def likeness(first, second):
    length = min(len(first), len(second))
    return np.corrcoef(first[:length], second[:length])[0, 1]


def find(speech, samples):
    """The time in seconds at which the samples hold this speech; None if they don't."""
    size = 1 << (len(samples) + len(speech)).bit_length()
    products = np.fft.irfft(np.fft.rfft(samples, size) * np.fft.rfft(speech, size).conj())
    first = int(products[: len(samples)].argmax())
    is_whole = len(samples) - first > len(speech) - RATE // 10
    return first / RATE if is_whole and likeness(samples[first:], speech) > 0.85 else None


def zeroed(data, first, count):
    return data[:first] + bytes(len(data[first : first + count])) + data[first + count :]
