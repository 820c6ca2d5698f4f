import numpy as np
import pytest

from asr.audio.folders import find_recordings
from asr.errors import AudioError
from tests.audio.recordings import encode, likeness, read
from tests.signals import RATE, clip

SPEECH = clip("weather")


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("a.ul", "-f mulaw -ar 8000"),
        ("a.ULAW", "-f mulaw -ar 8000"),
        ("a.al", "-f alaw -ar 8000"),
        ("a.alaw", "-f alaw -ar 8000"),
        ("a.sln", "-f s16le -ar 8000"),
        ("a.sln16", "-f s16le"),
        ("a.sln44", "-f s16le -ar 44100"),
        ("a.g722", "-f g722"),
    ],
)
def test_an_extension_with_a_standard_rate_is_read_at_it(tmp_path, name, flags):
    path = encode(tmp_path / name, SPEECH, flags=flags)
    samples, warnings = read(path)
    assert (len(samples), warnings) == (pytest.approx(len(SPEECH), abs=50), [])
    delay = 22 if "g722" in name else 0  # samples, of that codec's filters
    assert likeness(samples[delay:], SPEECH) > 0.9
    assert likeness(read(path, 2, 3)[0], samples[2 * RATE :]) > 0.99
    assert path in find_recordings(tmp_path).recordings


@pytest.mark.parametrize("extension", ["sw", "sb", "ub", "uw", "raw", "PCM", "vox", "g726"])
def test_any_other_names_the_cause(tmp_path, extension):
    with pytest.raises(AudioError, match=r"no header.*sample rate"):
        read(encode(tmp_path / f"a.{extension}", SPEECH, flags="-f s16le"))


@pytest.mark.parametrize("extension", ["ul", "gsm", "sw", "pcm"])
@pytest.mark.parametrize("flags", ["-f wav", "-f au", "-f mp3 -id3v2_version 0", "-f mp3"])
def test_a_header_counts_for_more_than_the_extension(tmp_path, extension, flags):
    assert likeness(read(encode(tmp_path / f"a.{extension}", SPEECH, flags=flags))[0], SPEECH) > 0.9


@pytest.mark.parametrize("opening", [b"\xff\xfb", b"\xff\xf1", b"\xff\xf8\xc9\x08"])
def test_samples_that_begin_like_mp3_aac_or_flac_are_still_samples(tmp_path, opening):
    path = encode(tmp_path / "a.ul", np.tile(SPEECH, 3), flags="-f mulaw -ar 8000")
    path.write_bytes(opening + path.read_bytes()[len(opening) :])
    assert likeness(read(path)[0], SPEECH) > 0.9
