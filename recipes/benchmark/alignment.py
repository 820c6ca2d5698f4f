"""Measure `asr align` on TIMIT's sentences joined into one recording, also with a flawed text.

The folder has NAME.flac beside NAME.txt and NAME.wrd. Speakers are divided as in word_times.py.
"""

import argparse
from pathlib import Path

import numpy as np
import soundfile
from word_times import RATE, report, start_errors, tuning_speakers

import asr

ADDED = (
    "The committee met again on the following day.",
    "Nobody had thought of that.",
    "It was late, and the last of the visitors had gone home to their families.",
)


def measure(recognizer: asr.Recognizer, paths: list[Path]) -> None:
    clips = [soundfile.read(path, dtype="float32")[0] for path in paths]
    offsets = np.cumsum([0, *map(len, clips)]) / RATE
    sentences = [(n, path.with_suffix(".txt").read_text().split()) for n, path in enumerate(paths)]
    tuning = tuning_speakers(paths)
    places = [len(paths) * n // 4 for n in (1, 2, 3)]
    added = sentences.copy()
    for place, sentence in zip(reversed(places), ADDED, strict=True):
        added.insert(place, (None, sentence.split()))
    cut = [each for each in sentences if each[0] not in places]
    for name, given in (("as spoken", sentences), ("3 added", added), ("3 cut", cut)):
        text = " ".join(word for _, words in given for word in words)
        result = asr.align(recognizer, np.concatenate(clips), text)
        timed = iter(word for segment in result.segments for word in segment.words)
        errors: dict[str, list[float]] = {"tuning": [], "held out": []}
        for clip, words in given:
            own = [next(timed) for _ in words]
            if clip is not None:
                half = "tuning" if paths[clip].stem.split("-")[1] in tuning else "held out"
                errors[half] += [
                    *start_errors(own, paths[clip].with_suffix(".wrd")) - offsets[clip]
                ]
        report(f"  {name}", errors)
        for warning in result.warnings:
            print(f"    {warning}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("models", nargs="+")
    arguments = parser.parse_args()
    asr.tune_process()
    paths = sorted(arguments.folder.glob("*.flac"))
    for model in arguments.models:
        print(model)
        with asr.load(model) as recognizer:
            measure(recognizer, paths)


if __name__ == "__main__":
    main()
