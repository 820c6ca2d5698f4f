"""Lay out a LibriSpeech folder as the benchmark's inputs: NAME.flac beside NAME.txt.

Speakers are split alternately into `tuning` and `held-out`. Each half gets `clips`, and its clips
joined into one recording, `joined`, and again with pauses of up to 3 s added, `paused`.
`long` is the first 30 minutes of the held-out speakers followed by the others.
"""

import argparse
import shutil
from pathlib import Path

import numpy as np
import soundfile

RATE = 16_000
Clips = list[tuple[Path, str]]


def read_speaker(folder: Path) -> Clips:
    return [
        (listing.with_name(f"{name}.flac"), text)
        for listing in sorted(folder.rglob("*.trans.txt"))
        for name, text in (line.split(" ", 1) for line in listing.read_text().splitlines())
    ]


def join(clips: Clips, folder: Path, longest_pause: float = 0, seconds: float = np.inf) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    random = np.random.default_rng(0)
    texts = []
    with soundfile.SoundFile(folder / f"{folder.name}.flac", "w", RATE, 1) as recording:
        for path, text in clips:
            recording.write(soundfile.read(path)[0])
            recording.write(np.zeros(int(random.uniform(0, longest_pause) * RATE)))
            texts.append(text)
            if recording.frames >= seconds * RATE:
                break
    (folder / f"{folder.name}.txt").write_text(" ".join(texts))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("librispeech", type=Path, help="such as LibriSpeech/test-clean")
    parser.add_argument("output", type=Path)
    arguments = parser.parse_args()

    speakers = sorted(path for path in arguments.librispeech.iterdir() if path.is_dir())
    halves = {
        name: [clip for speaker in speakers[first::2] for clip in read_speaker(speaker)]
        for name, first in (("tuning", 0), ("held-out", 1))
    }
    for name, clips in halves.items():
        folder = arguments.output / name
        (folder / "clips").mkdir(parents=True, exist_ok=True)
        for path, text in clips:
            shutil.copyfile(path, folder / "clips" / path.name)
            (folder / "clips" / f"{path.stem}.txt").write_text(text)
        join(clips, folder / "joined")
        join(clips, folder / "paused", longest_pause=3)
    join(halves["held-out"] + halves["tuning"], arguments.output / "long", seconds=1800)


if __name__ == "__main__":
    main()
