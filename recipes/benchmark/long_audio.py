"""Measure lost speech, audio decoded again, cue times and memory on long recordings.

FOLDER holds recordings beside NAME.txt. For cues and memory they are FLAC clips at 16 kHz, such as
`clips` from prepare.py, and long recordings are built from them.
"""

import argparse
import tempfile
from itertools import cycle
from pathlib import Path

import numpy as np
import soundfile
from processes import ASR, transcribe
from rapidfuzz.distance import Levenshtein

import asr
from asr.transcription.results import DecodedWindow
from asr.transcripts.subtitles import make_cues

RATE = 16_000


def onset(samples: np.ndarray) -> float:
    """Where speech starts, by energy alone: the first 50 ms within 25 dB of the loudest."""
    levels = samples[: len(samples) // 160 * 160].reshape(-1, 160).std(1)
    loud = levels > levels.max() * 10 ** (-25 / 20)
    return int(np.convolve(loud, np.ones(5), "valid").argmax()) / 100


def build(clips: list[Path], path: Path, seconds: float, pause: float) -> list[float]:
    """Write the clips over and over, with pauses of up to `pause`. Returns their onsets."""
    random, onsets = np.random.default_rng(0), []
    with soundfile.SoundFile(path, "w", RATE, 1) as recording:
        for clip in cycle(clips):
            if recording.frames >= seconds * RATE:
                break
            samples = soundfile.read(clip)[0]
            onsets.append(recording.frames / RATE + onset(samples))
            recording.write(samples)
            recording.write(np.zeros(int(random.uniform(1, pause) * RATE)))
    return onsets


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=["lost", "again", "cues", "memory"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model", default="base")
    parser.add_argument("--pause", type=float, default=3, help="the longest, in seconds")
    arguments = parser.parse_args()
    asr.tune_process()
    clips = sorted(arguments.folder.glob("*.flac"))

    if arguments.measure == "again":
        recognizer = asr.load(arguments.model)
        sources = [each.source for each in asr.read_test_set(arguments.folder).utterances]
        events = recognizer.decode(sources, recognizer.check())
        windows = [event for _, event in events if isinstance(event, DecodedWindow)]
        again = sum(each.redecoded_seconds for each in windows)
        print(f"{again / sum(each.seconds for each in windows):.1%} of the audio was decoded again")
        return
    if arguments.measure == "lost":
        result = asr.evaluate(asr.load(arguments.model), arguments.folder, normalizer="whisper")
        runs = [
            (chunk.src_end - chunk.src_start) * (chunk.tag == "delete")
            for each in result.utterances
            for chunk in Levenshtein.opcodes(
                each.normalized_reference.split(), each.normalized_hypothesis.split()
            )
        ]
        print(f"WER {result.wer:.2%}; the longest run of lost words is {max(runs)}")
        return
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "long.flac"
        if arguments.measure == "cues":
            onsets = np.array(build(clips, path, 3600, arguments.pause))
            starts = [cue.start for cue in make_cues(asr.load(arguments.model).transcribe(path))]
            near = np.abs(np.subtract.outer(onsets, starts)).min(1) <= 0.2
            for name, part in (
                ("all", onsets >= 0),
                ("first", onsets < 900),
                ("last", onsets > 2700),
            ):
                print(f"{name}: {near[part].sum()} of {part.sum()} clips have a cue within 0.2 s")
            return
        for hours in (0.5, 4):
            build(clips, path, hours * 3600, arguments.pause)
            command = [*ASR, "transcribe", "--model", arguments.model]
            seconds, gigabytes, _ = transcribe(command, [path])
            print(f"{hours} hours: {seconds:.0f} s, {gigabytes:.2f} GB", flush=True)


if __name__ == "__main__":
    main()
