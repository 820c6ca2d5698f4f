"""Damage is reported with its time and costs only itself. A whole file gets no warning."""

import re
from fractions import Fraction

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from asr.audio.reading import AudioStream
from asr.audio.source import Source
from asr.errors import AudioError
from tests.audio.recordings import A_THEN_B, A, B, encode, ffmpeg, find, likeness, read, zeroed
from tests.signals import RATE, SAMPLES, noise, save, silence

SPEECH = np.tile(A_THEN_B, 2) + noise(2 * len(A_THEN_B) / RATE, 0.003)


def times(warning):
    found = re.findall(r"(\d+):(\d\d):(\d\d\.\d)", warning)
    return [int(hours) * 3600 + int(minutes) * 60 + float(rest) for hours, minutes, rest in found]


@pytest.mark.parametrize("name", ["a.ogg", "a.opus", "a.webm", "a.flac", "a.mp3", "a.ts"])
def test_a_hole_is_reported_where_it_is_and_the_rest_keeps_its_time(tmp_path, name):
    data = encode(tmp_path / name, SPEECH).read_bytes()
    whole, _ = read(data)
    for share in (0.05, 0.3, 0.6, 0.88, 0.95):
        samples, warnings = read(zeroed(data, int(share * len(data)), 4096))
        assert warnings, share
        first, last = times(warnings[0])[0], times(warnings[-1])[-1]
        last = np.inf if "stops at" in warnings[-1] else last
        is_lost = np.pad(samples, (0, RATE * 9))[: len(whole) - 2000] == 0
        lost = np.flatnonzero(np.convolve(is_lost, np.ones(800), "same") == 800) / RATE
        assert len(lost) > 0
        assert first - 0.2 <= lost[0] <= lost[-1] <= last + 0.2, share
        assert lost[-1] - lost[0] < 6
        if share < 0.7:
            assert len(samples) == pytest.approx(len(whole), abs=0.12 * RATE)


@pytest.mark.parametrize(("name", "marker"), [("a.opus", b"OggS"), ("a.flac", b"\xff\xf8")])
def test_a_hole_at_the_very_start_is_reported(tmp_path, name, marker):
    data = encode(tmp_path / name, A_THEN_B).read_bytes()
    first_audio = [match.start() for match in re.finditer(marker, data)][2 * (name == "a.opus")]
    samples, [warning] = read(zeroed(data, first_audio, 4096))
    assert times(warning)[0] == 0
    assert find(B, samples) == pytest.approx(len(A) / RATE, abs=0.01)


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("a.wav", ""),
        ("a.flac", ""),
        ("a.opus", ""),
        ("a.mka", ""),
        ("a.m4a", "-movflags faststart"),
    ],
)
def test_a_file_that_was_cut_says_where(tmp_path, name, flags):
    data = encode(tmp_path / name, SPEECH, flags=flags).read_bytes()
    samples, warnings = read(data[: len(data) * 2 // 3])
    assert len(samples) / len(SPEECH) == pytest.approx(2 / 3, abs=0.1)
    assert times(warnings[-1]) == pytest.approx([len(samples) / RATE], abs=0.06)


@pytest.mark.parametrize("name", ["a.flac", "a.opus"])
def test_an_excerpt_that_kept_its_timestamps_starts_at_zero(tmp_path, name):
    whole = encode(tmp_path / name, A_THEN_B)
    ffmpeg(
        "-i", whole, "-ss", 4, "-c", "copy", "-output_ts_offset", 4, cut := tmp_path / f"b{name}"
    )
    samples, warnings = read(cut)
    assert find(B, samples) == pytest.approx(len(A) / RATE - 4, abs=0.3)
    assert not any("missing" in warning for warning in warnings)
    assert np.array_equal(read(cut, 2)[0], samples[2 * RATE :])


def test_only_damage_in_the_range_is_reported(tmp_path):
    data = encode(tmp_path / "a.opus", SPEECH).read_bytes()
    holed = zeroed(data, len(data) // 2, 100)
    first, last = times(read(holed)[1][0])
    assert read(holed, 0, first - 0.2)[1] == read(holed, last + 0.2)[1] == []
    assert len(read(holed, first + 0.2, last + 1)[1]) == 1


@pytest.mark.parametrize(
    ("name", "flags"),
    [("a.aac", "-q:a 2"), ("a.mp3", "-q:a 5 -write_xing 0"), ("a.wma", ""), ("a.flv", "-c:a aac")],
)
def test_an_estimated_length_is_no_sign_of_damage(tmp_path, name, flags):
    samples = np.concatenate([silence(8), A])  # a low bit rate at first makes the estimate long
    assert read(encode(tmp_path / name, samples, flags=flags))[1] == []


@pytest.mark.parametrize("name", ["a.mkv", "a.mp4", "a.ts", "a.flv"])
def test_audio_may_start_after_the_video_and_end_before_it(tmp_path, name):
    video = "-f", "lavfi", "-i", "color=s=32x32:r=5:d=14"
    audio = "-itsoffset", 4, "-i", SAMPLES / "weather.flac", "-c:a", "aac"
    ffmpeg(*video, *audio, path := tmp_path / name)
    for start in (0, 3):
        samples, warnings = read(path, start)
        assert find(A, samples) == pytest.approx(4 - start, abs=0.15)
        assert not warnings
    assert not read(path, 1, 2)[0].any()


@pytest.mark.parametrize("value", [np.nan, np.inf, -1e30, 3e38, 30_000])
@pytest.mark.parametrize("count", [1, 800])
def test_invalid_samples_are_silenced_and_reported(tmp_path, value, count):
    damaged, expected = A.copy(), A.copy()
    damaged[3 * RATE :][:count], expected[3 * RATE :][:count] = value, 0
    for audio in (damaged, save(tmp_path / "a.wav", damaged)):
        samples, [warning] = read(audio)
        assert np.array_equal(samples, expected)
        assert times(warning) == [3]
    assert np.abs(read(np.stack([damaged, A]), sample_rate=44_100)[0]).max() < 1


@pytest.mark.parametrize("scale", [100, 30_000, 2**23, 2**31])
def test_floats_on_the_scale_of_integers_are_scaled_once(tmp_path, scale):
    # For its first 10 s, this recording would pass for one on the usual scale.
    original = np.concatenate([noise(12, 0.2 / scale), A])
    for audio in (original * scale, save(tmp_path / "a.wav", original * scale)):
        samples, warnings = read(audio)
        assert not warnings
        assert 0.1 < np.abs(samples).max() < 1.5
        assert likeness(samples, original) > 0.9999


def test_floats_a_little_past_full_scale_are_left_alone():
    assert np.array_equal(read(3 * A)[0], 3 * A)


def test_gaps_of_an_hour_are_jumps_in_position(tmp_path):
    with av.open(str(tmp_path / "a.mka"), "w", "matroska") as container:
        stream = container.add_stream("pcm_f32le", 8000, layout="mono")
        for hour in range(80):
            frame = av.AudioFrame.from_ndarray(A[None, :12_000], "flt", "mono")
            frame.sample_rate, frame.time_base = 8000, Fraction(1, 8000)
            frame.pts = hour * 3601 * 8000
            container.mux(stream.encode(frame))
    stream = AudioStream(Source(tmp_path / "a.mka"))
    blocks = list(stream)
    assert sum(len(block.samples) for block in blocks) == 80 * 24_000
    assert {block.position // RATE for block in blocks} >= {hour * 3601 for hour in range(80)}
    assert stream.duration == pytest.approx(79 * 3601 + 1.5)
    assert len(stream.warnings) == 21
    assert "59 more places" in stream.warnings[-1]


@pytest.fixture(scope="module", params=["a.wav", "a.caf", "a.opus", "a.flac", "a.mka", "a.ts"])
def small_file(request, tmp_path_factory):
    return encode(tmp_path_factory.mktemp("small") / request.param, A[:RATE]).read_bytes()


@given(st.integers(0, 700) | st.integers(0, 9000), st.binary(min_size=1, max_size=9), st.booleans())
def test_any_damage_gives_ordered_finite_blocks_or_a_clear_error(small_file, at, junk, is_cut):
    data = small_file[:at] + junk + (b"" if is_cut else small_file[at + len(junk) :])
    try:
        blocks = list(AudioStream(Source(data)))
    except AudioError:
        return
    reached = 0
    for position, samples in blocks:
        assert position >= reached
        assert samples.dtype == np.float32
        assert np.isfinite(samples).all()
        reached = position + len(samples)
