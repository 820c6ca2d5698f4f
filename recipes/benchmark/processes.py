"""Timing a whole process, start-up included."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

# For the peers too, whose speech detectors run in ONNX Runtime.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

ASR = [sys.executable, "-m", "asr"]

Measured = tuple[float, float, dict[str, str]]  # seconds, peak resident gigabytes, texts by name


def run(command: list[object], stdout: int = subprocess.DEVNULL) -> Measured:
    """Run in a new folder, so that it can't go on from an interrupted run. Paths are absolute.

    The texts are the .txt files that it leaves there.
    """
    with tempfile.TemporaryDirectory() as folder:
        started = time.perf_counter()
        process = subprocess.Popen(list(map(str, command)), cwd=folder, stdout=stdout)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        if status:
            sys.exit(f"{command} failed")
        texts = {path.stem: path.read_text("utf-8") for path in Path(folder).glob("*.txt")}
    return seconds, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9, texts


def transcribe(command: list[object], audio: list[Path]) -> Measured:
    return run([*command, "--output-dir", ".", *(path.resolve() for path in audio)])
