"""Time `asr score` on made-up utterances, as `ID TEXT` lines and as STM against CTM.

The words are drawn from the commonest English ones, and about 9% of the hypothesis's are wrong.
"""

import argparse
import random
import tempfile
from pathlib import Path

from processes import ASR, run
from wordfreq import top_n_list

SEGMENTS = 100  # in a recording
DELETED, SUBSTITUTED = 0.02, 0.07  # shares of the words


def write_sets(folder: Path, count: int) -> None:
    chance, words = random.Random(0), top_n_list("en", 5000)
    names = ("said.txt", "written.txt", "said.stm", "written.ctm")
    said_ids, written_ids, stm, ctm = files = [(folder / name).open("w") for name in names]
    for number in range(count):
        recording, start = f"call{number // SEGMENTS}", 8 * (number % SEGMENTS)
        said = chance.choices(words, k=chance.randint(5, 19))
        kept = [word for word in said if chance.random() > DELETED]
        written = [word if chance.random() > SUBSTITUTED else chance.choice(words) for word in kept]
        print(f"u{number}", *said, file=said_ids)
        print(f"u{number}", *written, file=written_ids)
        print(recording, "A", f"{recording}-{number % 2}", start, start + 7, *said, file=stm)
        for index, word in enumerate(written):
            print(recording, "A", f"{start + 0.3 * index:.2f}", 0.25, word, file=ctm)
    for file in files:
        file.close()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--utterances", type=int, default=100_000)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_sets(folder, arguments.utterances)
        print("| Files | Seconds | Peak GB |\n|---|---|---|")
        for said, written in (("said.txt", "written.txt"), ("said.stm", "written.ctm")):
            seconds, gigabytes, _ = run([*ASR, "score", folder / said, folder / written])
            print(f"| {said}, {written} | {seconds:.1f} | {gigabytes:.2f} |", flush=True)


if __name__ == "__main__":
    main()
