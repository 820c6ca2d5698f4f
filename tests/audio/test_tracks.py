import numpy as np
import pytest

from asr.audio.reading import probe
from asr.audio.source import Source
from asr.errors import AudioError
from tests.audio.recordings import A, B, encode, find, likeness, read
from tests.signals import RATE, music, silence

FIRST, SECOND = np.concatenate([A, silence(7)]), np.concatenate([silence(8), B])


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("a.mkv", "-c:a aac"),
        ("a.mp4", "-metadata:s:a language=eng -ar:a:1 44100 -ac:a:1 2"),
        ("a.ogg", ""),
        ("a.ts", ""),
    ],
)
def test_speech_on_any_track_is_read(tmp_path, name, flags):
    samples, warnings = read(path := encode(tmp_path / name, FIRST, SECOND, flags=flags))
    assert find(A, samples) == pytest.approx(0, abs=0.1)
    assert find(B, samples) == pytest.approx(8, abs=0.1)
    assert not warnings
    assert np.array_equal(read(path, 10.5, 12)[0], samples[168_000 : 12 * RATE])


def test_one_track_can_be_chosen(tmp_path):
    path = encode(tmp_path / "a.mka", FIRST, SECOND, flags="-c:a pcm_f32le")
    assert np.array_equal(read(path, track=2)[0], SECOND)
    with pytest.raises(AudioError, match="no audio track 3, only 2"):
        read(path, track=3)


def test_mono_tracks_serve_as_channels(tmp_path):
    path = encode(tmp_path / "a.mka", FIRST, SECOND, flags="-c:a pcm_f32le")
    assert probe(Source(path))[1] == 2
    assert np.array_equal(read(path, channel=1)[0], SECOND)
    with pytest.raises(AudioError, match="no channel 3, only 2"):
        read(path, channel=2)


@pytest.mark.parametrize(("delay", "gain"), [(0, 1), (0, -1), (0.002, 0.5), (0.3, 1)])
def test_tracks_that_repeat_each_other_are_heard_once(tmp_path, delay, gain):
    copy = np.concatenate([silence(delay), gain * A])
    samples, warnings = read(encode(tmp_path / "a.mkv", A, copy, flags="-c:a:0 flac -c:a:1 aac"))
    assert likeness(samples, A) > 0.98
    assert not warnings


def test_a_mix_beside_its_own_tracks_loses_neither_voice(tmp_path):
    soft = 0.1 * np.concatenate([silence(5.5), B])
    loud = np.pad(A, (0, len(soft) - len(A)))
    samples, _ = read(encode(tmp_path / "a.mka", loud + soft, loud, flags="-c:a flac"))
    assert (find(A, samples), find(B, samples[5 * RATE + RATE // 4 :])) == (0, 0.25)


def test_microphones_that_pick_up_each_other_are_mixed(tmp_path):
    first, second = FIRST[: 12 * RATE], np.pad(SECOND, (0, RATE))[: 12 * RATE]
    echo = np.random.default_rng(0).normal(0, 0.001, 2000)  # a room, with no direct sound
    tracks = [
        own + np.convolve(other, echo, "same") for own, other in [(first, second), (second, first)]
    ]
    samples, warnings = read(encode(tmp_path / "a.mka", *tracks, flags="-c:a flac"))
    assert (find(A, samples), find(B[: 3 * RATE], samples), warnings) == (0, 8, [])


@pytest.mark.parametrize(
    "tags",
    [
        "-metadata:s:a:0 language=fra -metadata:s:a:1 language=eng -disposition:a:0 0",
        "-disposition:a:0 comment",
        "-metadata:s:a:0 title=Commentary -disposition:a:0 0",
    ],
)
def test_of_alternatives_the_default_is_read_and_the_others_named(tmp_path, tags):
    flags = f"-c:a pcm_f32le {tags} -disposition:a:1 default"
    samples, [warning] = read(path := encode(tmp_path / "a.mka", SECOND, FIRST, flags=flags))
    assert np.array_equal(samples, FIRST)
    assert "--track 1" in warning
    assert read(path, track=1)[1] == []


def test_a_dub_without_a_tag_is_known_by_speaking_at_the_same_time(tmp_path):
    samples, [warning] = read(encode(tmp_path / "a.mka", A, B, flags="-c:a pcm_f32le"))
    assert np.array_equal(samples, A)
    assert "--track 2" in warning


@pytest.mark.parametrize("flags", ["", "-metadata:s:a:0 language=fra -metadata:s:a:1 language=eng"])
def test_a_silent_default_track_hides_nothing(tmp_path, flags):
    samples, warnings = read(encode(tmp_path / "a.mp4", silence(6), A, flags=flags))
    assert (find(A, samples), warnings) == (0, [])


def test_music_on_the_default_track_hides_nothing(tmp_path):
    samples, warnings = read(encode(tmp_path / "a.mka", 0.2 * music(6), A, flags="-c:a flac"))
    assert (find(A, samples), warnings) == (0, [])
