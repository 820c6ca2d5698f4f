"""Files that go on after the point where their header or their first stream ends."""

import io
import struct

import numpy as np
import pytest
import soundfile

from tests.audio.recordings import A_THEN_B, A, B, encode, ffmpeg, find, read
from tests.signals import RATE, SAMPLES


def written(samples, container="WAV", subtype="PCM_16", title=None):
    file = io.BytesIO()
    with soundfile.SoundFile(file, "w", RATE, 1, subtype, format=container) as sound:
        sound.write(samples)
        if title:
            sound.title = title  # in a chunk after the samples
    return file.getvalue()


@pytest.mark.parametrize(
    ("name", "first", "second"),
    [
        ("a.opus", "", "-ac 2"),
        ("a.ogg", "-c:a libvorbis", "-c:a libopus"),
        ("a.flac", "", "-ar 44100 -ac 2"),
        ("a.wav", "", "-ar 44100 -ac 2 -c:a pcm_s24le"),
        ("a.aiff", "", "-ar 22050"),
        ("a.m4a", "", "-ar 44100"),
        ("a.webm", "-live 1", "-ac 2"),
        ("a.mka", "-c:a aac", "-c:a flac"),
        ("a.mp3", "-write_id3v1 1 -metadata title=a", "-ar 44100"),
        ("a.ts", "", ""),
        ("a.ts", "", "-mpegts_start_pid 400"),
        ("a.ts", "", "-c:a aac"),
        ("a.ts", "", "-mpegts_service_id 7 -mpegts_pmt_start_pid 99 -mpegts_start_pid 400"),
    ],
)
def test_joined_files_are_read_one_after_the_other(tmp_path, name, first, second):
    one = encode(tmp_path / name, A, flags=first).read_bytes()
    other = encode(tmp_path / name, B, flags=second).read_bytes()
    samples, warnings = read(one + other + one)
    assert not warnings
    assert len(samples) / RATE == pytest.approx((2 * len(A) + len(B)) / RATE, abs=0.5)
    assert find(A, samples[: len(A) + RATE]) < 0.1
    assert find(B, samples) == pytest.approx(len(A) / RATE, abs=0.3)
    assert find(A, samples[len(A) :]) is not None
    assert np.array_equal(read(one + other + one, 5.4, 11)[0], samples[86_400 : 11 * RATE])


@pytest.mark.parametrize("container", ["WAV", "RF64", "W64", "AIFF", "CAF"])
@pytest.mark.parametrize("declared", [0, 30_001])
def test_a_stale_header_hides_nothing(container, declared):
    stale, whole = written(A_THEN_B[:declared], container), written(A_THEN_B, container)
    header = len(written(A[:0], container))
    samples, warnings = read(data := stale[:header] + whole[header:])
    assert np.array_equal(samples, A_THEN_B)
    assert not warnings
    assert np.array_equal(read(data + data)[0], np.tile(A_THEN_B, 2))


@pytest.mark.parametrize(
    "tail", [b"", b"TAG" + b"x" * 125, b"ID3\4\0\0\0\0\1\0" + b"x" * 128, b"junk\3\0\0\0abc"]
)
def test_tags_after_the_samples_are_not_audio(tail):
    data = written(A, title="Weather " * 99) + tail
    assert data.index(b"Weather") > data.index(b"data")
    assert np.array_equal(read(data)[0], A)
    assert np.array_equal(read(data + written(B))[0], A_THEN_B)


@pytest.mark.parametrize("codec", ["pcm_s16le", "adpcm_ima_wav"])
def test_a_wav_file_written_to_a_pipe_is_whole(codec):
    data = ffmpeg("-i", SAMPLES / "weather.flac", "-c:a", codec, "-f", "wav", "-")
    assert struct.unpack_from("<I", data, 4) == (0xFFFFFFFF,)
    samples, warnings = read(data)
    assert (find(A, samples), warnings) == (0, [])


def test_a_part_that_cannot_be_read_costs_only_itself():
    samples, [warning] = read(written(A) + b"RIFF\4\0\0\0WAVE" + written(B))
    assert np.array_equal(samples, A_THEN_B)
    assert "0:00:05.1" in warning
