"""A range equals the same range of a whole read."""

import numpy as np
import pytest

from asr.audio.decoding import TrackDecoder
from asr.audio.reading import read_samples
from asr.audio.source import Source
from asr.errors import AudioError
from tests.audio.recordings import A_THEN_B, A, encode, zeroed
from tests.signals import RATE, save

LONG = np.tile(A_THEN_B, 9)[: 75 * RATE]
FAST_AAC = "-c:a aac -aac_coder fast -aac_pns 0"  # without the noise that a decoder makes up


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("a.wav", "-ar 44100"),
        ("a.wav", "-c:a adpcm_ima_wav"),
        ("a.wav", "-c:a adpcm_ms -ar 22050"),
        ("a.flac", "-ar 11025"),
        ("a.mp3", "-q:a 5 -compression_level 9"),
        ("a.m4a", FAST_AAC),
        ("a.aac", FAST_AAC),
        ("a.mka", f"{FAST_AAC} -ar 22050"),
        ("a.ogg", ""),
        ("a.webm", "-compression_level 0"),
        ("a.wma", ""),
        ("a.ts", "-b:a 64k"),
    ],
)
@pytest.mark.parametrize("has_hole", [False, True])
def test_a_range_equals_that_of_a_whole_read(encoded, tmp_path, name, flags, has_hole):
    data = encoded(name, flags)
    (path := tmp_path / name).write_bytes(zeroed(data, len(data) // 2, 4096 * has_hole))
    # The first of these is read before anything is known of the file.
    ranges = [(71.0, 73.5), (5.4, 12.0), (60.0, 70.0), (69.99, 70.01), (36.3, 41.0), (72.25, 99.0)]
    parts = [read_samples(Source(path, *each)) for each in ranges]
    whole = read_samples(Source(path))
    for (start, end), part in zip(ranges, parts, strict=True):
        expected = whole[round(start * RATE) : round(end * RATE)]
        assert len(part) == len(expected)
        assert np.abs(part - expected).max() < 1e-3, start


@pytest.fixture(scope="module")
def encoded(tmp_path_factory):
    folder, made = tmp_path_factory.mktemp("ranges"), {}

    def make(name, flags):
        if (name, flags) not in made:
            made[name, flags] = encode(folder / name, LONG, flags=flags).read_bytes()
        return made[name, flags]

    return make


def test_ranges_where_the_clock_starts_again(encoded):
    data = encoded("a.ts", "-b:a 64k") * 2
    whole = read_samples(Source(data))
    for start in (72, 101, 140):
        part = read_samples(Source(data, start, start + 5))
        assert np.abs(part - whole[start * RATE :][: 5 * RATE]).max() < 1e-3


@pytest.mark.parametrize(("name", "flags"), [("a.m4a", FAST_AAC), ("a.flac", "-ar 11025")])
def test_many_ranges_of_a_file_do_not_each_decode_it_all(encoded, monkeypatch, name, flags):
    data, starts, decode = encoded(name, flags), [], TrackDecoder._decode
    read_samples(Source(data, 74))

    def watched(decoder, *arguments):
        starts.append(decoder.seconds)
        return decode(decoder, *arguments)

    monkeypatch.setattr(TrackDecoder, "_decode", watched)
    read_samples(Source(data, 72))
    assert starts == pytest.approx([69], abs=1)


def test_a_file_that_was_replaced_is_read_afresh(tmp_path):
    read_samples(Source(save(tmp_path / "a.wav", LONG), 70))
    assert np.array_equal(read_samples(Source(save(tmp_path / "a.wav", A))), A)


@pytest.mark.parametrize("start", [6, 1e9])
def test_a_start_past_the_end_is_named(tmp_path, start):
    for audio in (A, save(tmp_path / "a.flac", A), encode(tmp_path / "a.ogg", A)):
        with pytest.raises(AudioError, match="ends before"):
            read_samples(Source(audio, start))
