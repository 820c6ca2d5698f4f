import io
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pysubs2
import pyte
import pytest
from click.testing import CliRunner

import asr
from asr.cli.captions import Terminal
from asr.cli.main import cli
from tests.signals import RATE, SAMPLES, clip, errors, said, silence

ROOT = Path(__file__).parent.parent.parent
LISTEN = [sys.executable, "-m", "asr", "listen", "--model=tiny", "--language=en"]
PATIENCE = 300  # seconds; only a test that hangs waits so long
FLAC = (SAMPLES / "weather.flac").read_bytes()


def pcm(*parts):
    return (np.concatenate(parts) * 30000).astype("<i2").tobytes()


@pytest.fixture
def run(tiny, monkeypatch, tmp_path):
    monkeypatch.setattr("asr.transcription.recognizer.load", lambda **_: tiny)
    monkeypatch.chdir(tmp_path)

    def invoke(arguments, data=FLAC):
        return CliRunner().invoke(cli, ["listen", *arguments.split()], data, catch_exceptions=False)

    return invoke


@contextmanager
def started(command, **keywords):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, cwd=ROOT, **pipes | keywords) as process:
        try:
            yield process
        finally:
            process.kill()


def test_piped_output_is_a_line_for_each_final(run):
    result = run("- --sample-rate 16000", pcm(clip("weather"), silence(2), clip("library")))
    assert result.exit_code == 0
    assert len(result.stdout.splitlines()) >= 2
    assert errors(said("weather", "library"), result.stdout) == 0


def test_json_events_and_saved_files_agree(run):
    result = run("- --output-dir out --name call --output-format json --output-format srt")
    events = [json.loads(line) for line in result.stdout.splitlines()]
    assert all({"type", "text", "start", "end"} <= set(event) for event in events)
    text = " ".join(event["text"] for event in events if event["type"] == "final")
    assert errors(said("weather"), text) == 0
    assert asr.read_transcript("out/call.json").text == text
    assert " ".join(cue.plaintext for cue in pysubs2.load("out/call.srt")).split() == text.split()


def test_an_earlier_transcript_is_never_replaced_unasked(run, monkeypatch):
    monkeypatch.setattr("asr.cli.live_files.datetime", SimpleNamespace(now=lambda: SameTime()))
    Path("same.txt").write_text("earlier")
    refused = run("- --output-dir . --name same")
    assert (refused.exit_code, refused.stdout, "--overwrite" in refused.stderr) == (1, "", True)
    assert "wrote same-2.txt" in run("- --output-dir .").stderr
    assert Path("same.txt").read_text() == "earlier"
    run("- --output-dir . --name same --overwrite")
    assert Path("same.txt").read_text() == Path("same-2.txt").read_text()


class SameTime:
    def __format__(self, form):
        return "same"


@pytest.mark.parametrize(
    ("arguments", "data", "cause"),
    [
        ("-", pcm(clip("weather")), "--sample-rate"),
        ("-", b"", "empty"),
        ("- --channels 2", FLAC, "--sample-rate"),
        ("- --output-format srt", FLAC, "--output-dir"),
        ("- --output-dir . --output-format rttm", FLAC, "speakers"),
        ("- --output-dir file/out", FLAC, "can't be written"),
        ("- --output-dir . --name ../up", FLAC, "--output-dir"),
        ("--sample-rate 8000", b"", "add -"),
        ("talk.wav", b"", "asr transcribe"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_mistakes_are_named_and_leave_no_output(run, arguments, data, cause):
    Path("file").touch()
    result = run(arguments, data)
    assert (bool(result.exit_code), result.stdout, cause in result.stderr) == (True, "", True)
    assert list(Path().iterdir()) == [Path("file")]


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("ending", ["SIGINT", "SIGTERM", "SIGHUP", "pipe"])
def test_the_open_words_are_saved_however_it_ends(tiny, tmp_path, ending):
    speech = np.concatenate([clip("weather"), silence(1), clip("library")[: 2 * RATE]])
    # With many channels, next to nothing of the speech is still in the pipe once it is written.
    raw = ["-", "--sample-rate=16000", "--channels=16"]
    command = [*LISTEN, *raw, f"--output-dir={tmp_path}", "--name=a"]
    with started(command) as process:
        if ending in ("SIGHUP", "pipe"):  # nobody reads any more
            process.stdout.close()
        process.stdin.write(pcm(speech.repeat(16)))
        process.stdin.flush()
        if ending in ("SIGINT", "SIGTERM"):
            process.stdout.readline()
        if ending != "pipe":
            process.send_signal(getattr(signal, ending))
        process.wait(PATIENCE)
        assert b"Traceback" not in process.stderr.read()
        assert process.returncode == (1 if ending in ("SIGHUP", "pipe") else 0)
    expected = " ".join([said("weather"), *said("library").split()[:2]])
    saved = " ".join((tmp_path / "a.txt").read_text().split()[: len(expected.split())])
    assert errors(expected, saved) == 0


def test_a_killed_run_leaves_its_finals(tiny, tmp_path):
    formats = ["--output-format=txt", "--output-format=json"]
    command = [*LISTEN, "-", "--sample-rate=16000", f"--output-dir={tmp_path}", "--name=a"]
    with started([*command, *formats]) as process:
        process.stdin.write(pcm(clip("hello"), silence(2)))
        process.stdin.flush()
        deadline = time.monotonic() + PATIENCE
        while not (tmp_path / "a.json").exists():
            assert process.poll() is None and time.monotonic() < deadline
            time.sleep(0.1)
    assert errors(said("hello"), (tmp_path / "a.txt").read_text()) == 0
    assert errors(said("hello"), asr.read_transcript(tmp_path / "a.json").text) == 0


@pytest.mark.parametrize("word", ["word ", "漢字", "x" * 50])
def test_a_terminal_shows_each_final_once_and_the_partial_in_place(monkeypatch, word):
    monkeypatch.setenv("COLUMNS", "20")
    monkeypatch.setenv("LINES", "8")
    monkeypatch.setattr("sys.stdout", written := io.StringIO())
    terminal = Terminal()

    def shown():
        screen = pyte.HistoryScreen(20, 8)
        pyte.Stream(screen).feed(written.getvalue().replace("\n", "\r\n"))
        above = ["".join(row[n].data for n in range(20)) for row in screen.history.top]
        return "".join("".join([*above, *screen.display]).split())

    terminal.show(asr.Caption("final", "First.\x1b[2J", 0, 1))
    for count in (1, 40, 9, 2):
        terminal.show(asr.Caption("partial", (word * count).strip(), 1, 2))
    assert shown() == "First.[2J" + word.strip() * 2
    terminal.show(asr.Caption("final", "Second.", 1, 2))
    assert shown() == "First.[2JSecond."


@pytest.fixture
def sound_server(tmp_path):
    """The environment of a private PulseAudio, whose only source hears what is played to it."""
    if not (shutil.which("pulseaudio") and shutil.which("paplay")):
        pytest.skip("needs pulseaudio, its ALSA plugin and PortAudio")
    socket = tmp_path / "socket"
    (tmp_path / "alsa.conf").write_text(
        "pcm.virtual { type pulse }\npcm.default { type pulse }\nctl.default { type pulse }\n"
    )
    environment = os.environ | {
        "PULSE_SERVER": f"unix:{socket}",
        "ALSA_CONFIG_PATH": str(tmp_path / "alsa.conf"),
        **dict.fromkeys(
            ("PULSE_RUNTIME_PATH", "PULSE_STATE_PATH", "XDG_CONFIG_HOME"), str(tmp_path)
        ),
    }
    command = [
        *("pulseaudio", "-n", "--exit-idle-time=-1", "--use-pid-file=no", "--disable-shm"),
        f"--load=module-native-protocol-unix auth-anonymous=1 socket={socket}",
        "--load=module-null-sink rate=48000 channels=2 norewinds=1",
    ]
    with started(command, env=environment) as server:
        while subprocess.run(["pactl", "info"], env=environment, capture_output=True).returncode:
            assert server.poll() is None, server.stderr.read()
            time.sleep(0.1)
        yield environment


def test_the_microphone_on_a_virtual_sound_device(tiny, sound_server, tmp_path):
    listed = subprocess.run([*LISTEN, "--list-microphones"], env=sound_server, capture_output=True)
    if b"libportaudio2" in listed.stderr:
        pytest.skip("needs PortAudio")
    assert b"virtual" in listed.stdout
    missing = subprocess.run([*LISTEN, "--microphone=gone"], env=sound_server, capture_output=True)
    assert (missing.returncode, b"--list-microphones" in missing.stderr) == (1, True)

    command = [*LISTEN, "--microphone=virtual", f"--output-dir={tmp_path}", "--name=a"]
    with started(command, env=sound_server) as process:
        assert b"Listening to virtual" in process.stderr.readline()
        # The model is still loading, so this also shows that nothing is lost meanwhile.
        subprocess.run(["paplay", SAMPLES / "weather.flac"], env=sound_server, check=True)
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        assert process.wait(PATIENCE) == 0
    assert errors(said("weather"), (tmp_path / "a.txt").read_text()) <= 1


def test_a_missing_portaudio_is_named(run, monkeypatch, tmp_path):
    (tmp_path / "sounddevice.py").write_text("raise OSError('PortAudio library not found')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "sounddevice", raising=False)
    result = run("")
    assert (result.exit_code, "libportaudio2" in result.stderr) == (1, True)


def test_hardware_that_takes_only_its_own_channels_and_overflows(monkeypatch):
    class PortAudioError(Exception):
        pass

    device = {"name": "array", "index": 0, "max_input_channels": 4, "default_samplerate": 48000.0}
    opened = {}

    def open_stream(rate, size, index, channels, *_, **callbacks):
        if (rate, channels) != (48000, 4):
            raise PortAudioError("Invalid number of channels")
        opened.update(callbacks)
        return SimpleNamespace(start=lambda: None, close=lambda: None)

    library = SimpleNamespace(
        query_devices=lambda *chosen: device if chosen else [device],
        InputStream=open_stream,
        PortAudioError=PortAudioError,
    )
    monkeypatch.setitem(sys.modules, "sounddevice", library)
    microphone, second = asr.Microphone(), np.full((48000, 4), 0.1, np.float32)
    for overflow in (False, True, True):
        opened["callback"](second, 48000, None, SimpleNamespace(input_overflow=overflow))
    opened["finished_callback"]()
    assert microphone.take().warnings == [
        "the microphone's buffer overflowed, and lost audio at 0:00:01.0"
    ]
    assert (microphone.seconds, str(microphone.error)) == (3, "the microphone 'array' has stopped")
