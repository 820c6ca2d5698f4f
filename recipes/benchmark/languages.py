"""Compare clips in several languages one by one, and joined into one recording.

Each TEST_SET is in one language, such as a Common Voice folder. No language is given to the model.
"""

import argparse
import random
from pathlib import Path

import numpy as np

import asr
from asr.audio.reading import read_samples


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("test_sets", nargs="+", type=Path)
    parser.add_argument("--model", default="auto")
    parser.add_argument("--clips", default="0:20", help="which of each set, as FIRST:STOP")
    arguments = parser.parse_args()
    asr.tune_process()
    chosen = slice(*map(int, arguments.clips.split(":")))
    in_turn = [
        (read_samples(each.source), each.reference)
        for path in arguments.test_sets
        for each in asr.read_test_set(path).utterances[chosen]
    ]
    shuffled = random.Random(0).sample(in_turn, len(in_turn))

    def report(name: str, clips: list[tuple[np.ndarray, str]], texts: list[str]) -> None:
        reference = " ".join(text for _, text in clips)
        # Under one language's rules throughout, so that all three are scored alike.
        counts = asr.score([reference], [" ".join(texts)], language="de").counts
        print(f"{name}: {counts.wer:.2%} of {counts.reference_words} words", flush=True)

    with asr.load(arguments.model) as recognizer:
        results = recognizer.transcribe_many(samples for samples, _ in in_turn)
        report("one by one", in_turn, [result.text for result in results])
        for name, clips in (
            ("joined, a language at a time", in_turn),
            ("joined, shuffled", shuffled),
        ):
            joined = recognizer.transcribe(np.concatenate([samples for samples, _ in clips]))
            report(name, clips, [joined.text])


if __name__ == "__main__":
    main()
