"""Access, limits, clients that leave, and the process's end."""

import io
import os
import re
import signal
import socket
import subprocess
import sys
import threading
from concurrent.futures import CancelledError, Future
from contextlib import contextmanager, suppress
from itertools import islice

import numpy as np
import openai
import psutil
import pytest
import soundfile
from click.testing import CliRunner

import asr
from asr.audio.reading import AudioStream
from asr.cli.main import cli
from asr.server.addresses import is_loopback
from tests.reports.browsers import eventually
from tests.server.servers import Client, form, sample, serving, status_of
from tests.signals import RATE, SAMPLES, clip, errors, said, silence


def encoded(samples, kind="FLAC"):
    file = io.BytesIO()
    soundfile.write(file, samples, RATE, format=kind)
    return file.getvalue()


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:8000", "Origin": "http://localhost:8000"}, 200),
        ({"Host": "[::1]:8000"}, 200),
        ({"Origin": "https://other.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "localhost:8000", "Origin": "http://localhost:3000"}, 403),
        ({"Host": "other.example", "Origin": "http://other.example"}, 403),
        ({"Host": "127.0.0.1.other.example", "Sec-Fetch-Site": "same-origin"}, 403),
    ],
)
def test_pages_of_other_sites_are_refused(server, headers, status):
    assert server.post(form(encoded(silence(0.2))), headers)[0] == status
    for path in ("/", "/health", "/v1/models"):
        assert server.request("GET", path, headers=headers)[0] == status


def test_a_key_is_needed_for_all_but_the_page_and_the_health_check(tiny):
    with serving(tiny, api_key="sesame") as server:
        assert server.transcribe("hello").text
        for given in ("", "Bearer", "Bearer sesam", "Basic sesame", "Bearer s\xe9same"):
            headers = {"Authorization": given}
            assert server.request("GET", "/v1/models", headers=headers)[0] == 401
            for path in ("/review", "/v1/audio/translations", "/v1/audio/transcriptions"):
                assert server.post(form(b""), headers, path)[0] == 401
        status, page = server.request("GET", "/", headers={"Host": "speech.example"})
        assert (status, "sesame" in page, server.requests()) == (200, False, 0)
    with pytest.raises(asr.UsageError, match="API key"):
        asr.create_app(tiny, api_key="")


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "192.0.2.1", "speech.example"])
def test_no_other_address_without_a_key(host, monkeypatch):
    monkeypatch.setattr(socket, "create_server", lambda *_, **__: pytest.fail("it listened"))
    result = CliRunner().invoke(cli, ["serve", "--host", host], env={"ASR_API_KEY": ""})
    assert (result.exit_code, is_loopback(host)) == (2, False)
    assert "set ASR_API_KEY" in result.output


def test_a_port_in_use_and_a_missing_extra_are_named(server, monkeypatch):
    arguments = ["serve", "--port", str(server.address[1])]
    assert "already in use" in CliRunner().invoke(cli, arguments).output
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    assert ".[server]" in CliRunner().invoke(cli, arguments).output


def test_an_upload_cannot_name_another_file_or_a_url(server):
    path = (SAMPLES / "hello.flac").resolve()
    with socket.create_server(("127.0.0.1", 0)) as mock:
        url = f"http://127.0.0.1:{mock.getsockname()[1]}/a.flac"
        for target in (str(path), path.as_uri(), os.path.relpath(path), url):
            lists = {
                "a.m3u8": f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{target}\n#EXT-X-ENDLIST",
                "a.ffconcat": f"ffconcat version 1.0\nfile '{target}'\n",
                target: "only the name is a path",
            }
            for name, text in lists.items():
                assert server.post(form(text.encode(), name))[0] == 400
            with pytest.raises(openai.BadRequestError, match="recording itself"):
                options = {"headers": {"Content-Type": "multipart/form-data"}}
                server.openai.post(
                    "/audio/transcriptions", cast_to=str, body={"file": target}, options=options
                )
        mock.setblocking(False)
        with pytest.raises(BlockingIOError):
            mock.accept()


@pytest.fixture(scope="module")
def small(tiny):
    with serving(tiny, max_upload_mb=0.3, max_hours=0.01, max_requests=2) as server:
        yield server


def test_a_large_upload_is_refused_with_or_without_its_length(small):
    assert status_of(small.begin(b"", length=10**12)) == 413
    assert small.post(iter([form(bytes(400_000))]))[1]["error"]["code"] == "file_too_large"
    assert small.post(iter([form(sample("hello"))]))[0] == 200


@pytest.mark.parametrize("stated", [600 * RATE, 0, RATE])
def test_a_small_file_of_long_audio_is_refused_whatever_its_header_says(small, stated):
    data = bytearray(encoded(silence(600)))
    data[22:26] = stated.to_bytes(4)  # FLAC's count of samples; 0 is unknown
    status, body = small.post(form(bytes(data)))
    assert (status, body["error"]["code"]) == (413, "audio_too_long")


def test_a_header_written_to_a_pipe_is_not_taken_for_a_long_recording(small):
    data = bytearray(encoded(clip("hello"), "WAV"))
    data[4:8] = data[40:44] = b"\xff" * 4
    assert small.post(form(bytes(data), "a.wav"))[0] == 200


def test_a_full_queue_refuses_until_a_client_leaves_or_stalls(small, monkeypatch):
    body = form(sample("hello"))
    with small.begin(body[:500], len(body)), small.begin(body[:500], len(body)):
        eventually(small.requests, 2)
        with pytest.raises(openai.RateLimitError):
            small.transcribe("hello")
    eventually(small.requests, 0)
    monkeypatch.setattr("asr.server.limits.STALLED_SECONDS", 0.1)
    assert status_of(small.begin(body[:500], len(body))) == 408


@pytest.mark.parametrize("stream", [False, True])
def test_a_client_that_leaves_stops_its_work(server, tiny, monkeypatch, stream):
    started, outcome = threading.Event(), Future()
    encode, transcribe = tiny.engine.model.encode, tiny.transcribe

    def held(windows):
        started.set()
        outcome.result(120)
        return encode(windows)

    def watched(*arguments, **keywords):
        try:
            transcribe(*arguments, **keywords)
        finally:
            outcome.set_result(sys.exception())

    monkeypatch.setattr(tiny.engine.model, "encode", held)
    monkeypatch.setattr(tiny, "transcribe", watched)
    with server.begin(form(sample("weather"), stream=stream)):
        assert started.wait(120)
    assert isinstance(outcome.result(120), CancelledError)
    eventually(server.requests, 0)


@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
def test_an_upload_that_is_closed_while_it_is_read_ends_quietly():
    for blocks_read in range(1, 4):
        file = io.BytesIO(encoded(silence(31), "WAV"))
        blocks = iter(AudioStream(asr.Source(file)))
        next(blocks)
        file.close()
        with suppress(asr.AudioError):
            assert len(list(islice(blocks, blocks_read))) == blocks_read
        blocks.close()


@contextmanager
def command(folder):
    """`asr serve`, with this folder for its temporary files."""
    arguments = [sys.executable, "-m", "asr", "serve", "--model", "tiny", "--port", "0"]
    environment = os.environ | {"TMPDIR": str(folder), "ASR_API_KEY": ""}
    with subprocess.Popen(arguments, env=environment, stderr=subprocess.PIPE, text=True) as process:
        try:
            ready = next(line for line in process.stderr if "Ready" in line)
            yield process, Client(re.search(r"http://127.0.0.1:\d+", ready)[0])
        finally:
            process.kill()


@pytest.mark.skipif(sys.platform != "linux", reason="reads the process's open files")
def test_sigterm_finishes_what_is_running_and_nothing_private_is_left(tiny, tmp_path):
    body = form(
        encoded(np.append(clip("weather"), silence(60)), "WAV"), "secret.wav", prompt="Ngozi"
    )
    with command(tmp_path) as (process, server):
        assert server.request("GET", "/secret?Ngozi")[0] == 404
        before = set(tmp_path.rglob("*"))
        with server.begin(body[:-100], len(body)) as connection:
            descriptors = f"/proc/{process.pid}/fd"
            eventually(lambda: any(str(tmp_path) in each for each in _targets(descriptors)))
            assert set(tmp_path.rglob("*")) == before  # so there is nothing for a crash to leave
            process.send_signal(signal.SIGTERM)
            connections = psutil.Process(process.pid).net_connections
            eventually(lambda: all(each.status != "LISTEN" for each in connections()))
            connection.sendall(body[-100:])
            answer = connection.makefile().read()
        assert errors(said("weather"), re.search(r'"text":"(.*?)"', answer)[1]) == 0
        log = process.stderr.read()
        assert process.wait() == 0
    assert re.fullmatch(
        r"Finishing.*\n[-\d :]+ transcribe 200: [\d.]+ s of audio in [\d.]+ s\n", log
    )


def _targets(folder):
    return [os.path.realpath(entry) for entry in os.scandir(folder)]
