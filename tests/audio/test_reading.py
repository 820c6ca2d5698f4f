import http.server
import threading

import av
import numpy as np
import pytest
import soundfile

from asr.errors import AudioError
from tests.audio.recordings import encode, likeness, read
from tests.signals import RATE, clip, save

SPEECH = np.tile(clip("weather"), 6)


@pytest.mark.parametrize(
    ("name", "codec"), [("a.flac", None), ("a.wav", None), ("a.mp3", "mp3"), ("a.m4a", "aac")]
)
def test_whole_files_and_ranges_keep_their_time(tmp_path, name, codec):
    path = save(tmp_path / name, SPEECH, codec)
    whole, warnings = read(path)
    part, _ = read(path, 13.5, 22)
    assert not warnings
    assert abs(len(whole) - len(SPEECH)) < 1500
    assert likeness(whole, SPEECH) > 0.9
    assert len(part) == 8.5 * RATE
    assert likeness(part, SPEECH[int(13.5 * RATE) :]) > 0.9


@pytest.mark.parametrize("codec", ["u8", "s24le", "s64le", "f64le", "alaw"])
def test_every_type_of_sample_has_the_same_scale(tmp_path, codec):
    samples, _ = read(encode(tmp_path / "a.wav", SPEECH[:RATE], flags=f"-c:a pcm_{codec}"))
    assert np.abs(samples - SPEECH[:RATE]).max() < 0.02


def test_tags_that_are_not_utf8_are_no_obstacle(tmp_path):
    path = tmp_path / "a.wav"
    with soundfile.SoundFile(path, "w", RATE, 1) as file:
        file.title = "caf?"
        file.write(SPEECH)
    path.write_bytes(path.read_bytes().replace(b"caf?", "café".encode("latin-1")))
    assert likeness(read(path)[0], SPEECH) > 0.99


def test_opposite_phase_is_not_cancelled(tmp_path):
    path = save(tmp_path / "a.wav", np.stack([SPEECH, -SPEECH], 1))
    assert np.abs(read(path)[0]) == pytest.approx(np.abs(SPEECH))


@pytest.mark.parametrize("channels", [2, 3, 6, 8, 12])
def test_every_channel_is_heard_and_can_be_chosen(tmp_path, channels):
    samples = np.zeros((len(SPEECH), channels), np.float32)
    samples[:, -1] = SPEECH
    path = save(tmp_path / "a.wav", samples)
    assert likeness(read(path)[0], SPEECH) > 0.999
    assert np.array_equal(read(path, 0, None, None, channels - 1)[0], SPEECH)


def test_arrays_of_integers_and_of_either_orientation():
    integers = (SPEECH * 32768).astype(np.int16)
    for array in (integers, np.stack([integers] * 2), np.stack([SPEECH] * 2, 1).astype(float)):
        assert np.abs(read(array)[0] - SPEECH).max() < 1e-4


def test_joined_files_may_change_their_rate(tmp_path):
    parts = [
        save(tmp_path / f"{rate}.aac", SPEECH[: 3 * rate], "aac", rate) for rate in (RATE, 44100)
    ]
    (tmp_path / "joined.aac").write_bytes(b"".join(part.read_bytes() for part in parts))
    assert len(read(tmp_path / "joined.aac")[0]) / RATE == pytest.approx(6, abs=0.3)


def test_a_dropout_in_a_recording_keeps_what_follows_in_time(tmp_path):
    with av.open(str(tmp_path / "a.mka"), "w", "matroska") as container:
        stream = container.add_stream("pcm_f32le", RATE, layout="mono")
        for first in (0, 8000, 16000, 64000):
            frame = av.AudioFrame.from_ndarray(SPEECH[None, first : first + 8000], "flt", "mono")
            frame.sample_rate, frame.pts = RATE, first
            container.mux(stream.encode(frame))
    expected = SPEECH[:72000].copy()
    expected[24000:64000] = 0
    assert np.array_equal(read(tmp_path / "a.mka")[0], expected)


def test_cut_mp3_gives_what_is_there_with_the_time(tmp_path):
    path = save(tmp_path / "a.mp3", SPEECH, "mp3")
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * 0.8)])
    samples, warnings = read(path)
    assert len(samples) / len(SPEECH) == pytest.approx(0.8, abs=0.02)
    assert any("stops at 0:00:24" in warning for warning in warnings)


@pytest.mark.parametrize("offset", [0, 37, 71])
def test_zeroed_mp3_bytes_are_reported_and_times_hold(tmp_path, offset):
    path = save(tmp_path / "a.mp3", SPEECH, "mp3")
    data = bytearray(path.read_bytes())
    data[len(data) // 2 + offset : len(data) // 2 + offset + 200] = bytes(200)
    path.write_bytes(data)
    samples, warnings = read(path)
    assert abs(len(samples) - len(SPEECH)) < 0.15 * RATE
    assert len(warnings) == 1
    assert "0:00:15" in warnings[0] or "0:00:14" in warnings[0]


def video_without_audio(path):
    with av.open(str(path), "w", "mp4") as container:
        stream = container.add_stream("mpeg4", 1, width=16, height=16)
        frame = av.VideoFrame.from_ndarray(np.zeros((16, 16, 3), np.uint8))
        container.mux([*stream.encode(frame), *stream.encode(None)])


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda path: None, "No such file"),
        (lambda path: path.touch(), "empty"),
        (lambda path: path.write_text("not audio\n" * 50), "not a readable"),
        (lambda path: soundfile.write(path, np.full(99, np.nan), RATE, "FLOAT"), "not numbers"),
        (lambda path: soundfile.write(path, np.zeros(99), 10**9 + 7), "sample rate"),
        (video_without_audio, "no audio track"),
    ],
)
def test_bad_files_name_their_cause(tmp_path, make, cause):
    make(tmp_path / "a.wav")
    with pytest.raises(AudioError, match=cause):
        read(tmp_path / "a.wav")


def test_playlists_open_nothing(tmp_path):
    requests = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            self.send_error(404)

    save(tmp_path / "other.flac", SPEECH)
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/a.ts"
        playlists = {
            "a.m3u8": f"#EXTM3U\n#EXT-X-TARGETDURATION:9\n#EXTINF:9,\n{url}\n#EXT-X-ENDLIST\n",
            "a.wav": "ffconcat version 1.0\nfile other.flac\n",
        }
        for name, text in playlists.items():
            (tmp_path / name).write_text(text)
            with pytest.raises(AudioError):
                read(tmp_path / name)
        server.shutdown()
    assert not requests


def test_corpus_formats_are_all_the_same_utterance(corpus):
    folder = corpus / "formats" / "one-utterance"
    expected = read(folder / "f32.wav")[0]
    paths = [p for p in folder.iterdir() if p.name not in ("reference.txt", "video-no-audio.mp4")]
    assert len(paths) == 15
    for path in paths:
        samples, warnings = read(path)
        assert likeness(samples, expected) > 0.8, path.name
        assert not warnings, path.name
