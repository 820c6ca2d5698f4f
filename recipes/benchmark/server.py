"""Measure `asr serve`, which this starts on a free port of 127.0.0.1.

throughput  many clients at once, against a warm `transcribe_many` on the same clips
behind      the time to answer a 5 s clip while hours of audio are being transcribed
mixed       good, bad and dropped requests, with the server's memory and leftover files
"""

import argparse
import http.client
import io
import json
import os
import random
import re
import socket
import statistics
import subprocess
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import numpy as np
import psutil
import soundfile
from processes import ASR

import asr
from asr.audio import SAMPLE_RATE
from asr.audio.folders import is_recording
from asr.audio.reading import probe, read_samples

PATH, BOUNDARY = "/v1/audio/transcriptions", "a-boundary-that-no-recording-has"
FORMATS = ["json", "text", "srt", "vtt", "verbose_json"]


class Server:
    def __init__(self, process: psutil.Process, port: int, folder: Path) -> None:
        self.process, self.folder, self._port = process, folder, port

    def send(self, file: bytes, share: float = 1, **fields: object) -> http.client.HTTPConnection:
        """A connection that has sent this share of a request."""
        opening = f"--{BOUNDARY}\r\nContent-Disposition: form-data; name="
        head = "".join(f'{opening}"{name}"\r\n\r\n{value}\r\n' for name, value in fields.items())
        head += f'{opening}"file"; filename="audio"\r\n\r\n'
        body = head.encode() + file + f"\r\n--{BOUNDARY}--\r\n".encode()
        kind = f"multipart/form-data; boundary={BOUNDARY}"
        headers = {"Content-Type": kind, "Content-Length": str(len(body))}
        connection = http.client.HTTPConnection("127.0.0.1", self._port)
        connection.request("POST", PATH, body[: round(share * len(body))], headers)
        return connection

    def ask(self, file: bytes, **fields: object) -> tuple[int, str]:
        with closing(self.send(file, **fields)) as connection:
            response = connection.getresponse()
            return response.status, response.read().decode()

    def text(self, file: bytes) -> str:
        return json.loads(self.ask(file)[1])["text"]

    def cpu_seconds(self) -> float:
        return sum(self.process.cpu_times()[:2])


@contextmanager
def serving(arguments: argparse.Namespace) -> Iterator[Server]:
    command = [*ASR, "serve", "--port", "0", "--model", arguments.model]
    command += ["--threads", str(arguments.threads)] if arguments.threads else []
    with tempfile.TemporaryDirectory() as folder:
        environment = os.environ | {"TMPDIR": folder, "ASR_API_KEY": ""}
        process = subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True)
        try:
            ready = next(line for line in process.stderr if line.startswith("Ready"))
            threading.Thread(target=print_faults, args=[process.stderr], daemon=True).start()
            port = int(re.search(r":(\d+)", ready)[1])
            yield Server(psutil.Process(process.pid), port, Path(folder))
        finally:
            process.kill()
            process.wait()


def print_faults(log: Iterator[str]) -> None:
    for line in log:
        if "s of audio" not in line:
            print("server:", line, end="")


def wav(samples: np.ndarray) -> bytes:
    file = io.BytesIO()
    soundfile.write(file, samples, SAMPLE_RATE, format="WAV")
    return file.getvalue()


def throughput(arguments: argparse.Namespace, paths: list[Path]) -> None:
    audio = sum(probe(asr.Source(path))[0] for path in paths)
    with asr.load(arguments.model, threads=arguments.threads) as recognizer:
        list(recognizer.transcribe_many(paths[:4]))
        started, cpu = time.perf_counter(), time.process_time()
        expected = [result.text for result in recognizer.transcribe_many(paths)]
        alone, alone_cpu = time.perf_counter() - started, time.process_time() - cpu
    files = [path.read_bytes() for path in paths]
    with serving(arguments) as server, ThreadPoolExecutor(arguments.clients) as clients:
        list(clients.map(server.text, files[:4]))
        started, cpu = time.perf_counter(), server.cpu_seconds()
        texts = list(clients.map(server.text, files))
        served, served_cpu = time.perf_counter() - started, server.cpu_seconds() - cpu
    same = sum(a == b for a, b in zip(texts, expected, strict=True))
    print(f"{len(paths)} clips, {audio:.0f} s of audio; {same} have the same text")
    print(f"transcribe, without its start-up: {alone:.1f} s, {alone_cpu:.1f} CPU seconds")
    print(f"{arguments.clients} clients: {served:.1f} s, {served_cpu:.1f} CPU seconds")
    print(f"Throughput: {alone / served:.0%} of transcribe's")


def behind(arguments: argparse.Namespace, paths: list[Path]) -> None:
    speech = np.concatenate([read_samples(asr.Source(path)) for path in paths])
    hour, clip = wav(np.resize(speech, 3600 * SAMPLE_RATE)), wav(speech[: 5 * SAMPLE_RATE])
    sentences, chance = [0] * arguments.uploads, random.Random(0)

    def timed() -> float:
        started = time.perf_counter()
        assert server.text(clip)
        return time.perf_counter() - started

    def count_sentences(index: int) -> None:
        with suppress(http.client.HTTPException, OSError):
            for line in connections[index].getresponse():
                sentences[index] += b"transcript.text.delta" in line

    with serving(arguments) as server:
        print(f"Idle: {timed():.2f} s for the first clip, then {timed():.2f} s")
        connections = [server.send(hour, stream=True) for _ in sentences]
        for index in range(arguments.uploads):
            threading.Thread(target=count_sentences, args=[index], daemon=True).start()
        times, end = [], time.perf_counter() + arguments.seconds
        while time.perf_counter() < end:
            times.append(timed())
            time.sleep(chance.uniform(0, 3))
        print(f"Behind {arguments.uploads} x 1 hour:", " ".join(f"{each:.1f}" for each in times))
        print(f"Median {statistics.median(times):.2f} s, longest {max(times):.2f} s")
        print(f"Sentences of each hour meanwhile: {sentences}")
        print(f"Memory: {server.process.memory_info().rss / 1e9:.2f} GB")
        for connection in connections:
            connection.sock.shutdown(socket.SHUT_RDWR)
        cpu = server.cpu_seconds()
        time.sleep(3)
        print(f"CPU seconds in the 3 s after their clients left: {server.cpu_seconds() - cpu:.2f}")


def mixed(arguments: argparse.Namespace, paths: list[Path]) -> None:
    clips = [wav(read_samples(asr.Source(path, end=4))) for path in paths]
    large = wav(np.pad(read_samples(asr.Source(paths[0], end=4)), (0, 40 * SAMPLE_RATE)))

    def request(number: int) -> tuple[str, bool]:
        """Its kind, and whether it got the right answer."""
        chance = random.Random(number)
        file = large if chance.random() < 0.1 else chance.choice(clips)  # a large one goes to disk
        [kind] = chance.choices(
            ["good", "streamed", "bad file", "bad field", "dropped"], [5, 1, 1, 1, 2]
        )
        if kind == "good":
            prompt = f"A call with Client{number}." * (chance.random() < 0.2)
            status, text = server.ask(file, response_format=chance.choice(FORMATS), prompt=prompt)
            return kind, status == 200 and bool(text.strip()) and '"text":""' not in text
        if kind == "streamed":
            text = server.ask(file, stream=True)[1]
            return kind, "transcript.text.delta" in text and "transcript.text.done" in text
        if kind == "bad file":
            bad = chance.choice([b"", file[:30], b"not audio\n" * chance.choice([1, 200_000])])
            return kind, server.ask(bad)[0] == 400
        if kind == "bad field":
            return kind, server.ask(file, response_format="xml")[0] == 400
        with closing(server.send(file, chance.choice([0.9, 1]), stream=chance.random() < 0.5)):
            time.sleep(chance.uniform(0, 0.2))
        return kind, True

    def state() -> str:
        time.sleep(0.5)
        process = server.process
        memory = process.memory_info().rss / 1e6
        return f"{memory:.0f} MB, {process.num_fds()} open files, {process.num_threads()} threads"

    outcomes: Counter[tuple[str, bool]] = Counter()
    with serving(arguments) as server, ThreadPoolExecutor(arguments.clients) as clients:
        before = set(server.folder.rglob("*"))
        print(f"At the start: {state()}")
        for numbers in np.array_split(np.arange(arguments.requests), 10):
            outcomes.update(clients.map(request, numbers.tolist()))
            print(f"After {outcomes.total()}: {state()}", flush=True)
        print(f"Files left behind: {len(set(server.folder.rglob('*')) - before)}")
    for kind in sorted({kind for kind, _ in outcomes}):
        right, wrong = outcomes[kind, True], outcomes[kind, False]
        print(f"{kind}: {right + wrong}" + f", {wrong} answered wrongly" * (kind != "dropped"))


def main() -> None:
    modes = {each.__name__: each for each in (throughput, behind, mixed)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("mode", choices=modes)
    parser.add_argument("folder", type=Path, help="of recordings of speech")
    parser.add_argument("--model", help="auto, or for mixed, tiny")
    parser.add_argument("--threads", type=int)
    parser.add_argument("--clips", type=int, default=150, help="the most that are used")
    parser.add_argument("--clients", type=int, default=16)
    parser.add_argument("--uploads", type=int, default=1, help="of an hour each, for behind")
    parser.add_argument("--seconds", type=float, default=60, help="of sending clips, for behind")
    parser.add_argument("--requests", type=int, default=1000, help="for mixed")
    arguments = parser.parse_args()
    arguments.model = arguments.model or ("tiny" if arguments.mode == "mixed" else "auto")
    asr.tune_process()
    paths = sorted(filter(is_recording, arguments.folder.iterdir()))[: arguments.clips]
    modes[arguments.mode](arguments, paths)


if __name__ == "__main__":
    main()
