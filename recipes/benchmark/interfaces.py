"""Time the interfaces and sizes that race.py leaves out, on a folder of NAME.flac and NAME.txt.

clip      the folder's clip nearest to 5 s, as a whole process and on a loaded model
n-best    the same clip with a long N-best list, and with the widest beam
widths    `transcribe` at widths 1, 5 and 100
commands  `transcribe`, `evaluate` and `diagnose`
files     `transcribe` on the folder, and on ten copies of it
growth    each command at one and ten times the length, and the number of files (see growth.py)
"""

import argparse
import shutil
import statistics
import tempfile
import time
import timeit
from pathlib import Path

import peer
import soundfile
from growth import measure_growth
from processes import ASR, run
from race import peer_command, peer_model

REPEATS = 5  # where a run is short, or the difference small; the median is shown


def show(name: str, seconds: float, baseline: float, gigabytes: float | None = None) -> None:
    memory = "" if gigabytes is None else f"{gigabytes:.2f}"
    print(f"| {name} | {seconds:.2f} | {seconds / baseline:.2f} | {memory} |", flush=True)


def compare(commands: dict[str, list[object]], repeats: int = 1) -> None:
    """Whole processes, in turn, each one's median against the first's."""
    rounds = [[run(command)[:2] for command in commands.values()] for _ in range(repeats)]
    medians = [statistics.median_low(runs) for runs in zip(*rounds, strict=True)]
    for name, (seconds, gigabytes) in zip(commands, medians, strict=True):
        show(name, seconds, medians[0][0], gigabytes)


def one_clip(path: Path, model: str, language: str, onnx_folder: str | None) -> None:
    name, mode = ("onnx-asr", "onnx-asr") if onnx_folder else ("faster-whisper", "clips")
    flags = [path, "--language", language, "--output-dir", "."]
    commands = {
        "asr, whole process": [*ASR, "transcribe", "--model", model, *flags],
        f"{name}, whole process": [*peer_command(onnx_folder or model, mode), *flags],
    }
    compare(commands, REPEATS)

    # Only now: a child process starts with its parent's peak memory.
    import asr

    asr.tune_process()
    recognizer = asr.load(model)
    other = peer.load(peer_model(onnx_folder or model, mode), mode, 5, language)
    calls = {
        "asr": lambda: recognizer.transcribe(path, language=language),
        "asr without refine_times": lambda: recognizer.transcribe(
            path, language=language, refine_times=False
        ),
        name: lambda: other(peer.read(path)),
    }
    baseline = None
    for name, call in calls.items():
        time.sleep(1)  # until the other's threads have stopped spinning
        seconds = statistics.median(timeit.repeat(call, number=1, repeat=1 + REPEATS)[1:])
        baseline = baseline or seconds
        show(f"{name}, loaded", seconds, baseline)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    measures = ["clip", "n-best", "widths", "commands", "files", "growth"]
    parser.add_argument("measure", choices=measures)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model", help="tiny for growth, and otherwise base")
    parser.add_argument("--onnx-asr", metavar="FOLDER", help="for clip, race this Parakeet export")
    parser.add_argument("--speaker-model", type=Path, help="for growth, in place of the download")
    parser.add_argument("--seconds", type=float, default=60, help="of growth's smaller size")
    parser.add_argument("--language", default="en")
    arguments = parser.parse_args()
    arguments.model = arguments.model or ("tiny" if arguments.measure == "growth" else "base")
    folder = arguments.folder.resolve()
    clips = sorted(folder.glob("*.flac"))
    flags = ["--model", arguments.model, "--language", arguments.language]
    writing = [*ASR, "transcribe", *flags, "--output-dir", "."]

    run([*writing, clips[0]])  # a warm-up
    if arguments.measure == "growth":
        measure_growth(clips, arguments.seconds, flags, arguments.speaker_model)
        return
    print("| Work | Seconds | Times the first | Peak GB |\n|---|---|---|---|")
    nearest = min(clips, key=lambda path: abs(soundfile.info(path).duration - 5))
    if arguments.measure == "clip":
        one_clip(nearest, arguments.model, arguments.language, arguments.onnx_asr)
    elif arguments.measure == "n-best":
        settings = ["--n-best 100", "--beam-size 3000 --n-best 3"]
        compare({each: [*ASR, "transcribe", *flags, nearest, *each.split()] for each in settings})
    elif arguments.measure == "widths":
        compare({f"width {each}": [*writing, folder, "--beam-size", each] for each in (5, 1, 100)})
    elif arguments.measure == "commands":
        evaluate, diagnose = ([*ASR, name, folder, *flags] for name in ("evaluate", "diagnose"))
        commands = {"evaluate": evaluate, "transcribe": [*writing, folder], "diagnose": diagnose}
        compare(commands, REPEATS)
    else:
        with tempfile.TemporaryDirectory() as copies:
            for index in range(10):
                shutil.copytree(folder, Path(copies, str(index)))
            sizes = {len(clips): folder, 10 * len(clips): copies}
            compare({f"{count} files": [*writing, path] for count, path in sizes.items()})


if __name__ == "__main__":
    main()
