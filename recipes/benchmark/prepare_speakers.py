"""Lay out the recordings on which speaker labels are measured, in `tuning` and `held-out` halves.

`consultations` has NAME.mp3 beside NAME.txt, whose turns are labelled. `meetings` and `joined`
have NAME.flac beside NAME.rttm. In `joined`, 1, 3 or 8 LibriSpeech readers take turns.
"""

import argparse
import shutil
from pathlib import Path

import numpy as np
import soundfile
from librosa.effects import split

RATE = 16_000
TUNING = ("CAR0001", "CAR0003", "GAS0002", "trn")  # the beginnings of their names
SECONDS_A_READER = 60
PAUSE = 0.5  # seconds; a longer silence inside a clip isn't speech in the reference


def copy_pair(audio: Path, reference: Path, output: Path, kind: str) -> None:
    folder = output / ("tuning" if audio.stem.startswith(TUNING) else "held-out") / kind
    folder.mkdir(parents=True, exist_ok=True)
    for path in (audio, reference):
        shutil.copyfile(path, folder / path.name)


def speech_spans(samples: np.ndarray) -> list[list[float]]:
    spans: list[list[float]] = []
    for start, end in split(samples, top_db=30, frame_length=400, hop_length=160) / RATE:
        if spans and start - spans[-1][1] < PAUSE:
            spans[-1][1] = end
        else:
            spans.append([start, end])
    return spans


def join(readers: list[Path], path: Path) -> None:
    """About a minute of each reader's clips, all in a random order."""
    clips = []
    for reader in readers:
        seconds = 0.0
        for clip in sorted(reader.rglob("*.flac")):
            if seconds < SECONDS_A_READER:
                clips.append((reader.name, soundfile.read(clip)[0]))
                seconds += len(clips[-1][1]) / RATE
    lines = []
    path.parent.mkdir(parents=True, exist_ok=True)
    with soundfile.SoundFile(path, "w", RATE, 1) as recording:
        for index in np.random.default_rng(0).permutation(len(clips)):
            name, samples = clips[index]
            for start, end in speech_spans(samples):
                times = f"{recording.frames / RATE + start:.3f} {end - start:.3f}"
                lines.append(f"SPEAKER {path.stem} 1 {times} <NA> <NA> {name} <NA> <NA>\n")
            recording.write(samples)
    path.with_suffix(".rttm").write_text("".join(lines))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="the folder that ASR_CORPUS names")
    parser.add_argument("output", type=Path)
    arguments = parser.parse_args()
    corpus, output = arguments.corpus, arguments.output

    for audio in (corpus / "consultations").glob("*.mp3"):
        turns = corpus / "consultation-turns" / f"{audio.stem}.txt"
        copy_pair(audio, turns, output, "consultations")
    for audio in (corpus / "meetings").glob("*.flac"):
        copy_pair(audio, audio.with_suffix(".rttm"), output, "meetings")
    readers = sorted(
        path for path in (corpus / "librispeech/test-clean").iterdir() if path.is_dir()
    )
    for half, own in (("tuning", readers[::2]), ("held-out", readers[1::2])):
        for chosen in (own[:1], own[-3:], own[:8]):
            join(chosen, output / half / "joined" / f"readers-{len(chosen)}.flac")


if __name__ == "__main__":
    main()
