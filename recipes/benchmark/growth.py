"""How each command's time and memory grow with its input. `interfaces.py growth` runs this.

Each command gets some clips, and ten times as many: once joined into one recording, and once as
separate files. Times include start-up, so a ratio near 10 or above deserves a closer look.
"""

import os
import resource
import shutil
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import accumulate, cycle, islice
from pathlib import Path
from typing import NamedTuple

import soundfile
from processes import ASR, run

FACTOR = 10
TEXT_COPIES = 100  # for `score`, which would otherwise do little but start
WRONG_EVERY = 12  # words, in the hypotheses for `score`


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    gigabytes: float
    first_output: float  # seconds until the first byte on standard output


def cost_of(command: list[object]) -> Cost:
    reading, writing = os.pipe()

    def first_output() -> float:
        with os.fdopen(reading, "rb") as pipe:
            pipe.read(1)
            moment = time.perf_counter()
            pipe.read()
        return moment

    def cpu_seconds() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(first_output)
        started, used = time.perf_counter(), cpu_seconds()
        try:
            seconds, gigabytes, _ = run(command, writing)
        finally:
            os.close(writing)
        return Cost(seconds, cpu_seconds() - used, gigabytes, first.result() - started)


def write_audio(clips: list[Path], texts: list[str], folder: Path) -> None:
    """`files` has the clips with their references, and `long` has them joined."""
    for name in ("files", "long"):
        (folder / name).mkdir(parents=True)
    rate = soundfile.info(clips[0]).samplerate
    with soundfile.SoundFile(folder / "long/all.flac", "w", rate, channels=1) as joined:
        for number, (clip, text) in enumerate(zip(clips, texts, strict=True)):
            shutil.copy(clip, folder / f"files/{number}.flac")
            (folder / f"files/{number}.txt").write_text(text, "utf-8")
            joined.write(soundfile.read(clip)[0])
    (folder / "long/all.txt").write_text(" ".join(texts), "utf-8")


def write_texts(texts: list[str], folder: Path) -> None:
    """For `score`: `said` and `written`, each as a folder of texts and as one long text."""

    def with_errors(text: str) -> str:
        words = enumerate(text.split(), 1)
        return " ".join(word if number % WRONG_EVERY else "wrong" for number, word in words)

    for name, own in (("said", texts), ("written", list(map(with_errors, texts)))):
        (folder / name).mkdir()
        for number, text in enumerate(own):
            (folder / name / f"{number}.txt").write_text(text, "utf-8")
        (folder / f"{name}.txt").write_text(" ".join(own), "utf-8")


def commands(
    folder: Path, flags: list[str], speaker_model: Path | None
) -> dict[tuple[str, str], list[object]]:
    """By the command's name and what grows. `align` takes only one recording."""
    speakers: list[object] = ["--speakers", "auto"]
    speakers += ["--speaker-model", speaker_model.resolve()] if speaker_model else []
    long, files = folder / "long", folder / "files"
    return {
        ("transcribe", "length"): ["transcribe", long, *flags],
        ("transcribe", "files"): ["transcribe", files, *flags],
        ("transcribe --speakers auto", "length"): ["transcribe", long, *flags, *speakers],
        ("transcribe --speakers auto", "files"): ["transcribe", files, *flags, *speakers],
        ("align", "length"): ["align", long / "all.flac", long / "all.txt", *flags],
        ("diagnose", "length"): ["diagnose", long, *flags],
        ("diagnose", "files"): ["diagnose", files, *flags],
        ("score", "length"): ["score", folder / "said.txt", folder / "written.txt"],
        ("score", "files"): ["score", folder / "said", folder / "written"],
    }


def measure_growth(
    clips: list[Path], seconds: float, flags: list[str], speaker_model: Path | None
) -> None:
    """The smaller size is the first clips that last `seconds` together."""
    ends = accumulate(soundfile.info(clip).duration for clip in cycle(clips))
    count = next(number for number, end in enumerate(ends, 1) if end >= seconds)
    with tempfile.TemporaryDirectory() as name:
        sizes = []
        for size in (count, FACTOR * count):
            folder, chosen = Path(name, str(size)), list(islice(cycle(clips), size))
            texts = [clip.with_suffix(".txt").read_text("utf-8").strip() for clip in chosen]
            write_audio(chosen, texts, folder)
            write_texts(texts * TEXT_COPIES, folder)
            sizes.append(commands(folder, flags, speaker_model))
            duration = soundfile.info(folder / "long/all.flac").duration
            words = TEXT_COPIES * len(" ".join(texts).split())
            print(f"{size} clips last {duration:.0f} s; `score` gets {words:,} words")
        headings = "Command | Grows in | Seconds | Ratio | CPU ratio | Peak GB | First output, s"
        print(f"\n| {headings} |\n{'|---' * 7}|")
        for row in sizes[0]:
            small, large = (cost_of([*ASR, *size[row]]) for size in sizes)
            cells = (
                f"{small.seconds:.1f} to {large.seconds:.1f}",
                f"{large.seconds / small.seconds:.1f}",
                f"{large.cpu_seconds / small.cpu_seconds:.1f}",
                f"{small.gigabytes:.2f} to {large.gigabytes:.2f}",
                f"{small.first_output:.1f} to {large.first_output:.1f}",
            )
            print("|", " | ".join((*row, *cells)), "|", flush=True)
