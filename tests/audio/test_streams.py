"""Audio that is pushed, or read from a stream as it arrives."""

import io
import shutil
import subprocess
import threading
import time

import numpy as np
import pytest
import soxr
from hypothesis import given, settings
from hypothesis import strategies as st

from asr.audio import feed as feeds
from asr.audio.feed import Feed, as_channels
from asr.audio.samples import Chunk
from asr.audio.streams import Stream
from asr.errors import AudioError, UsageError
from tests.signals import RATE, SAMPLES, clip

SPEECH = clip("weather")


def ffmpeg(options):
    if not shutil.which("ffmpeg"):
        pytest.skip("needs ffmpeg")
    command = ["ffmpeg", "-v", "error", "-i", SAMPLES / "weather.flac", *options.split(), "-"]
    return subprocess.run(command, capture_output=True, check=True).stdout


def drain(feed):
    """All of a feed's samples, with zeros in any gaps, and its warnings."""
    blocks, warnings, ended = [], [], False
    while not ended:
        more, notes, _, ended = feed.take()
        blocks, warnings = blocks + more, warnings + notes
    samples = np.zeros(blocks[-1].stop if blocks else 0, np.float32)
    for block in blocks:
        samples[block.position : block.stop] = block.samples
    return samples, warnings


def likeness(samples, original=SPEECH):
    """Their correlation at the best shift, since codecs add a delay."""
    size = len(samples) + len(original)
    products = np.fft.irfft(np.fft.rfft(samples, size) * np.fft.rfft(original, size).conj())
    return products.max() / np.linalg.norm(samples) / np.linalg.norm(original)


class Pipe:
    """Gives a few bytes at a time, and notes how much audio had come out by each read."""

    def __init__(self, data, **raw):
        self.file, self.size, self.lags = io.BytesIO(data), len(data), []
        self.ready = threading.Event()
        self.stream = Stream(self, **raw)
        self.ready.set()

    def read(self, count):
        self.ready.wait()
        self.lags.append(self.file.tell() / self.size * len(SPEECH) / RATE - self.stream.seconds)
        return self.file.read(min(count, 101))


@pytest.mark.parametrize(
    "options",
    [
        "-f wav",
        "-f wav -ar 44100 -ac 2",
        "-f wav -c:a pcm_s24le",
        "-f wav -c:a pcm_f32le",
        "-f ogg -c:a libopus -page_duration 100000",
        "-f mp3",
        "-f adts",
        "-f mpegts -c:a aac -b:a 128k -ar 48000",
        "-f webm",
        "-f mp4 -movflags empty_moov -frag_duration 100000",
    ],
)
def test_a_container_is_decoded_as_it_arrives(options):
    pipe = Pipe(ffmpeg(options))
    samples, warnings = drain(pipe.stream)
    assert (pipe.stream.error, warnings) == (None, [])
    assert len(samples) == pytest.approx(len(SPEECH), abs=0.2 * RATE)
    assert likeness(samples) > 0.95
    assert max(pipe.lags) < 1.2


RAW = [("s16le", 16000, 1), ("s16be", 8000, 1), ("f32le", 48000, 2), ("mulaw", 8000, 1)]


@pytest.mark.parametrize(("form", "rate", "channels"), RAW)
def test_raw_samples_need_their_flags(form, rate, channels):
    data = ffmpeg(f"-f {form} -ar {rate} -ac {channels}")
    pipe = Pipe(data, sample_rate=rate, channels=channels, sample_format=form)
    assert likeness(drain(pipe.stream)[0]) > 0.95
    assert max(pipe.lags) < 0.3
    bare = Stream(io.BytesIO(data))
    assert not len(drain(bare)[0])
    assert "--sample-rate" in str(bare.error)


@settings(max_examples=40)
@given(st.integers(0, len(SPEECH) - 1), st.sampled_from([3, 30, 300, 30_000]), st.integers(-3, 3))
def test_quiet_raw_samples_never_pass_for_mp3(first, scale, offset):
    stream = Stream(io.BytesIO((SPEECH[first:] * scale + offset).astype("<i2").tobytes()))
    assert not len(drain(stream)[0])
    assert "--sample-rate" in str(stream.error)


def test_a_header_overrules_the_flags_and_its_length_is_ignored():
    data = bytearray(ffmpeg("-f wav -ar 44100"))
    at = data.index(b"data") + 4
    data[at : at + 4] = (1000).to_bytes(4, "little")
    assert likeness(drain(Stream(io.BytesIO(data), sample_rate=8000))[0]) > 0.99


def test_an_mp3_may_begin_with_a_large_picture_or_inside_a_frame():
    data = ffmpeg("-f mp3 -b:a 128k -id3v2_version 0")
    tag = b"ID3\x03\0\0" + bytes([0, 16, 0, 0]) + bytes(16 << 14)
    for each in (tag + data, data[777:]):
        assert likeness(drain(Stream(io.BytesIO(each)))[0]) > 0.95


def test_a_gap_in_a_broadcast_keeps_later_times_and_is_reported():
    data = ffmpeg("-f mpegts -b:a 256k -ar 48000")
    third = len(data) // 188 // 3 * 188
    samples, warnings = drain(Stream(io.BytesIO(data[:third] + data[2 * third :])))
    assert len(samples) == pytest.approx(len(SPEECH), abs=0.2 * RATE)
    assert warnings


def test_other_tracks_are_named_and_can_be_chosen():
    data = ffmpeg("-map 0 -map 0 -filter:a:0 volume=0 -f matroska -c:a flac")
    assert drain(Stream(io.BytesIO(data)))[1] == ["audio track 2 is left out; --track 2 chooses it"]
    assert likeness(drain(Stream(io.BytesIO(data), track=2))[0]) > 0.99


def test_what_cannot_be_streamed_says_why(tmp_path):
    ffmpeg(f"-af apad=whole_dur=20 -c:a alac {tmp_path / 'a.m4a'} -f null")
    for data, cause in [((tmp_path / "a.m4a").read_bytes(), "asr transcribe"), (b"", "empty")]:
        drain(stream := Stream(io.BytesIO(data)))
        assert cause in str(stream.error)


@settings(max_examples=25)
@given(
    st.sampled_from([8000, 16000, 22050, 44100, 48000]),
    st.sampled_from([np.int16, np.int32, np.float32, np.float64]),
    st.sampled_from([(1,), (1, 1), (1, -1), (0, 1)]),
    st.lists(st.sampled_from([0, 1, 37, 480, 4096, 200_000]), max_size=4),
)
def test_pushed_samples_may_have_any_rate_type_and_chunk_size(rate, kind, gains, sizes):
    scale = np.iinfo(kind).max if np.issubdtype(kind, np.integer) else 1
    samples = (np.outer(soxr.resample(SPEECH, RATE, rate), gains) * 0.5 * scale).astype(kind)
    feed, position = Feed(), 0
    while position < len(samples):
        for size in [*sizes, 1000]:
            buffer = samples[position : position + size].copy()
            feed.add(Chunk(position, rate, as_channels(buffer)))
            position += len(buffer)
            buffer[:] = 0
    feed.end()
    heard = drain(feed)[0]
    expected = soxr.resample(samples[:, np.abs(gains).argmax()] / scale, rate, RATE)
    assert len(heard) == pytest.approx(len(SPEECH), abs=2)
    assert likeness(heard, expected) > 0.99
    assert heard.std() == pytest.approx(expected.std() * np.abs(gains).mean(), rel=0.05)


def test_samples_of_an_unknown_scale_are_refused():
    for samples in (b"\0\0", [1, 2, 3], np.zeros((2, 2, 2))):
        with pytest.raises(UsageError, match="push takes an array"):
            as_channels(samples)
    with pytest.raises(AudioError, match="from -1 to 1"):
        Feed().add(Chunk(0, RATE, SPEECH[None] * 32767))


def test_a_fast_stream_waits_for_room_and_loses_nothing(monkeypatch):
    monkeypatch.setattr(feeds, "MOST_WAITING_SECONDS", 1)
    stream = Stream(io.BytesIO(bytes(2 * RATE * 20)), sample_rate=RATE)
    sizes, ended = [], False
    while not ended:
        time.sleep(0.01)
        blocks, _, _, ended = stream.take()
        sizes.append(sum(len(block.samples) for block in blocks))
    assert (sum(sizes), max(sizes) < 1.2 * RATE) == (20 * RATE, True)


def test_a_stall_is_reported_with_the_last_samples(monkeypatch):
    monkeypatch.setattr(feeds, "_STALL_SECONDS", 0.01)
    feed = Feed()
    feed.add(Chunk(0, RATE, SPEECH[None, :100]))
    [block], _, stalled, ended = feed.take()
    assert (len(block.samples), stalled, ended) == (100, True, False)
