"""Play a recording into `asr listen`, and measure its delay, its accuracy and its growth.

`delay` plays it at its own pace. With NAME.txt beside it, it gives the WER of `listen` and of
`transcribe`, against as much of the reference as was played.
`growth` plays it over and over for an hour of audio, faster than real time.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import threading
import time
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import soundfile
from processes import ASR, transcribe
from rapidfuzz.distance import Levenshtein

import asr
from asr.audio.reading import read_samples

RATE = 16_000
BLOCK = RATE // 20
GREETING = Path(__file__).parents[2] / "samples" / "weather.flac"
SPEECH_PAUSE = 0.5  # seconds between two words, from which the speech counts as interrupted

Event = dict[str, Any]


def play(samples: np.ndarray, speed: float, flags: list[str]) -> tuple[list[Event], float]:
    """The events, and the share of a core that the command took.

    Each event gains `at`, how far the playing had come, and `megabytes` of resident memory. The
    clock starts once a greeting has been captioned, so that loading the model doesn't count.
    """
    command = [*ASR, "listen", "-", f"--sample-rate={RATE}", "--output-format=json", *flags]
    process = psutil.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    greeting = np.pad(read_samples(asr.Source(GREETING)), (0, 3 * RATE))
    offset = len(greeting) / RATE

    def write(part: np.ndarray) -> None:
        process.stdin.write((part.clip(-1, 1) * 32767).astype("<i2").tobytes())
        process.stdin.flush()

    def pace() -> None:
        for first in range(0, len(samples), BLOCK):
            due = started + (first + BLOCK) / RATE / speed
            time.sleep(max(0, due - time.monotonic()))
            write(samples[first : first + BLOCK])
        process.stdin.close()

    write(greeting)
    process.stdout.readline()
    started, cpu_before = time.monotonic(), sum(process.cpu_times()[:2])
    threading.Thread(target=pace, daemon=True).start()
    events = []
    for line in process.stdout:
        event = json.loads(line)
        event["at"] = (time.monotonic() - started) * speed
        event["megabytes"] = process.memory_info().rss / 1e6
        cpu = (sum(process.cpu_times()[:2]) - cpu_before) / (time.monotonic() - started)
        for timed in (event, *event["words"]):
            timed["start"], timed["end"] = timed["start"] - offset, timed["end"] - offset
        events += [event] if event["end"] > 0 else []
    if process.wait() or not events:
        sys.exit("asr listen failed, or found no speech")
    return events, cpu


def spread(seconds: list[float]) -> str:
    median, high, most = np.percentile(seconds or [np.nan], [50, 90, 100])
    return f"median {median:.2f} s, 90th percentile {high:.2f} s, longest {most:.2f} s"


def partial_gaps(events: list[Event]) -> list[float]:
    """The time from one partial to the next, where the speech went on between them."""
    words = [word for event in events if event["type"] == "final" for word in event["words"]]
    edges = [(-np.inf, words[0]["start"]), (words[-1]["end"], np.inf)]
    pauses = edges + [(one["end"], other["start"]) for one, other in pairwise(words)]
    pauses = [(start, end) for start, end in pauses if end - start >= SPEECH_PAUSE]
    partials = [event for event in events if event["type"] == "partial" and event["text"]]
    return [
        other["at"] - one["at"]
        for one, other in pairwise(partials)
        if not any(start < other["at"] and one["end"] < end for start, end in pauses)
    ]


def error_rates(reference: str, texts: list[str], is_whole: bool) -> list[float]:
    """For a part of a recording, the reference ends where it best fits the first text."""
    scored = [asr.score([reference], [text]).utterances[0] for text in texts]
    words = scored[0].normalized_reference.split()
    written = [each.normalized_hypothesis.split() for each in scored]
    if not is_whole:
        stops = range(1, len(words) + 1)
        words = words[: min(stops, key=lambda n: Levenshtein.distance(words[:n], written[0]))]
    return [Levenshtein.distance(words, each) / len(words) for each in written]


def delay(samples: np.ndarray, reference: Path, is_whole: bool, flags: list[str]) -> None:
    events, cpu = play(samples, 1, flags)
    finals = [event for event in events if event["type"] == "final"]
    print(f"{len(finals)} finals after their last word:", end=" ")
    print(spread([event["at"] - event["end"] for event in finals]))
    print(f"between partials during speech: {spread(partial_gaps(events))}")
    print(f"{cpu:.2f} cores busy", flush=True)
    if reference.exists():
        with tempfile.TemporaryDirectory() as folder:
            soundfile.write(path := Path(folder) / "played.wav", samples, RATE, "FLOAT")
            texts = [transcribe([*ASR, "transcribe", *flags], [path])[2]["played"]]
        texts.append(" ".join(event["text"] for event in finals))
        whole, live = error_rates(reference.read_text("utf-8"), texts, is_whole)
        print(f"WER: listen {live:.2%}, transcribe {whole:.2%}")


def growth(samples: np.ndarray, minutes: float, speed: float, flags: list[str]) -> None:
    events, _ = play(np.resize(samples, round(minutes * 60 * RATE)), speed, flags)
    print("minutes  finals  partials  median delay, seconds of audio  median MB")
    for first, last in pairwise(np.linspace(0, minutes, 7)):
        part = [event for event in events if first * 60 <= event["end"] < last * 60]
        delays = [event["at"] - event["end"] for event in part if event["type"] == "final"]
        memory = np.median([event["megabytes"] for event in part])
        counts = f"{len(delays):6}  {len(part) - len(delays):8}"
        print(f"{first:3.0f}-{last:<3.0f}  {counts}  {np.median(delays):30.2f}  {memory:9.0f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=["delay", "growth"])
    parser.add_argument("recording", type=Path)
    parser.add_argument("--model", help="default: parakeet for delay, and tiny for growth")
    parser.add_argument("--seconds", type=float, default=120, help="for delay; 0 plays it all")
    parser.add_argument("--minutes", type=float, default=60, help="of audio, for growth")
    parser.add_argument("--speed", type=float, default=22, help="times real time, for growth")
    arguments = parser.parse_args()
    if arguments.measure == "delay":
        samples = read_samples(asr.Source(arguments.recording, end=arguments.seconds or None))
        flags = [f"--model={arguments.model or 'parakeet'}"]
        delay(samples, arguments.recording.with_suffix(".txt"), not arguments.seconds, flags)
    else:
        samples = read_samples(asr.Source(arguments.recording))
        flags = [f"--model={arguments.model or 'tiny'}"]
        growth(samples, arguments.minutes, arguments.speed, flags)


if __name__ == "__main__":
    main()
