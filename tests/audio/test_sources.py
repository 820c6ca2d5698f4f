import io
import os
import threading
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from asr.audio.reading import AudioStream, probe, read_samples
from asr.audio.source import Source
from asr.errors import AudioError, UsageError
from tests.audio.recordings import A
from tests.signals import RATE, SAMPLES, save

PATH = SAMPLES / "weather.flac"


class Pipe:
    """Has nothing but `read`, which gives a little at a time."""

    def __init__(self, data):
        self._file = io.BytesIO(data)

    def read(self, count=-1):
        return self._file.read(min(count, 1000))


class Named:
    def __fspath__(self):
        return str(PATH)


@pytest.mark.parametrize(
    "make",
    [
        lambda data: str(PATH),
        lambda data: Named(),
        bytes,
        bytearray,
        memoryview,
        io.BytesIO,
        Pipe,
        lambda data: A,
        lambda data: A.tolist(),
        lambda data: (A * 32768).astype(np.int16).tolist(),
    ],
)
def test_every_kind_of_source_can_be_probed_and_read_again(make):
    source = Source(make(PATH.read_bytes()))
    assert probe(source) == (pytest.approx(len(A) / RATE), 1)
    assert np.array_equal(read_samples(source), A)
    assert np.array_equal(read_samples(replace(source, start=1, end=2)), A[RATE : 2 * RATE])


def test_two_streams_of_one_file_object_do_not_disturb_each_other(tmp_path):
    samples = np.stack([np.tile(A, 5), np.tile(A[::-1], 5)], 1)
    with save(tmp_path / "a.wav", samples).open("rb") as file:
        source = Source(file)
        pairs = zip(*(AudioStream(replace(source, channel=each)) for each in (0, 1)), strict=True)
        read = np.concatenate([np.stack([left[1], right[1]], 1) for left, right in pairs])
        assert not file.closed
    assert np.array_equal(read, samples)
    with pytest.raises(AudioError, match="closed file"):
        read_samples(source)


@pytest.mark.skipif(os.name != "posix", reason="needs named pipes")
def test_a_named_pipe_can_be_read_again(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_bytes, args=[PATH.read_bytes()], daemon=True).start()
    source = Source(pipe)
    assert np.array_equal(read_samples(source), A)
    assert np.array_equal(read_samples(source), A)


@pytest.mark.parametrize(
    ("raised", "expected"), [(KeyboardInterrupt, KeyboardInterrupt), (OSError, AudioError)]
)
def test_a_read_that_fails_midway_is_never_taken_for_the_end(tmp_path, raised, expected):
    class Failing(io.BytesIO):
        is_failing = False

        def read(self, count):
            if self.is_failing:
                raise raised
            return super().read(count)

    file = Failing(save(tmp_path / "a.flac", np.tile(A, 12)).read_bytes())
    blocks = iter(AudioStream(Source(file)))
    next(blocks)
    file.is_failing = True
    with pytest.raises(expected):
        list(blocks)


@given(st.sampled_from([8000, 11_025, 22_050, 44_100, 44_101, 48_000]), st.floats(0, 11))
def test_an_array_at_another_rate_keeps_its_pitch_and_time(rate, start):
    def tone(rate):
        return np.sin(2 * np.pi * 440 * np.arange(12 * rate) / rate)

    samples = read_samples(Source(tone(rate), start, sample_rate=rate))
    expected = tone(RATE)[round(start * RATE) :]
    assert len(samples) == len(expected)
    assert np.abs(samples - expected)[100:-100].max() < 0.01


@pytest.mark.parametrize(
    "arguments",
    [
        {"audio": None},
        {"audio": 3},
        {"audio": ["a.wav", "b.wav"]},
        {"audio": io.StringIO("text")},
        {"audio": np.zeros((2, 2, 9))},
        {"audio": np.zeros(9, complex)},
        {"start": "1"},
        {"start": float("nan")},
        {"end": "1:30"},
        {"language": 5},
        {"channel": -1},
        {"track": 0},
        {"track": 1.5},
        {"sample_rate": 44_100},
        {"audio": A, "sample_rate": 44.1},
        {"audio": A, "sample_rate": "16000"},
    ],
)
def test_wrong_arguments_are_usage_errors(arguments):
    with pytest.raises(UsageError):
        Source(**{"audio": "a.wav", **arguments})


@pytest.mark.parametrize("audio", [b"", np.zeros(0), np.zeros((2, 0)), A.tobytes(), "a\0.wav"])
def test_sources_without_audio_are_audio_errors(audio):
    with pytest.raises(AudioError):
        read_samples(Source(audio))
