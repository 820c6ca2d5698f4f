"""Measure word starts against TIMIT's, on a folder of NAME.flac beside NAME.wrd.

Speakers are divided alternately into `tuning`, on which the models' delays were set, and the rest.
"""

import argparse
import re
from difflib import SequenceMatcher
from pathlib import Path

import numpy as np

import asr

RATE = 16_000


def start_errors(words: list[asr.Word], marks: Path) -> list[float]:
    """Seconds from each true start to ours, for the words that were written rightly."""
    rows = [line.split() for line in marks.read_text().splitlines()]
    written = [re.sub(r"[^a-z']", "", word.word.lower()) for word in words]
    blocks = SequenceMatcher(None, [row[2] for row in rows], written, False).get_matching_blocks()
    return [
        words[ours + step].start - int(rows[theirs + step][0]) / RATE
        for theirs, ours, size in blocks
        for step in range(size)
    ]


def tuning_speakers(paths: list[Path]) -> list[str]:
    return sorted({path.stem.split("-")[1] for path in paths})[::2]


def report(name: str, errors: dict[str, list[float]]) -> None:
    """Print the share of starts within 0.1 s, for each half of the speakers and for all."""
    for half, each in (*errors.items(), ("all", sum(errors.values(), []))):
        near = np.mean(np.abs(each) <= 0.1)
        print(f"{name}, {half}: {near:.1%} of {len(each)}, median {np.median(each):+.3f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("models", nargs="+")
    arguments = parser.parse_args()
    asr.tune_process()
    paths = sorted(arguments.folder.glob("*.flac"))
    tuning = tuning_speakers(paths)

    for model in arguments.models:
        errors: dict[str, list[float]] = {"tuning": [], "held out": []}
        with asr.load(model) as recognizer:
            for path, result in zip(paths, recognizer.transcribe_many(paths), strict=True):
                half = "tuning" if path.stem.split("-")[1] in tuning else "held out"
                words = [word for segment in result.segments for word in segment.words]
                errors[half] += start_errors(words, path.with_suffix(".wrd"))
        report(model, errors)


if __name__ == "__main__":
    main()
