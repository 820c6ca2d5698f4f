"""Race `asr transcribe` against faster-whisper on a folder of NAME.ext beside NAME.txt.

Each is timed as a whole process, start-up included, in turn, after a warm-up on one short clip.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import asr
from asr.files import cache_folder, read_text
from asr.models.checkpoints import find_checkpoint
from asr.transcription.inputs import find_recordings

HERE = Path(__file__).resolve().parent
WARM_UP = HERE.parent.parent / "samples" / "silicon-valley.flac"


def peer_model(name: str) -> Path:
    """The same weights, converted for CTranslate2 on first use."""
    checkpoint = find_checkpoint(name)
    folder = cache_folder() / "benchmark" / checkpoint.fingerprint()
    if not (folder / "model.bin").exists():
        converter = [Path(sys.executable).with_name("ct2-transformers-converter"), "--force"]
        copied = ["--copy_files", "tokenizer.json", "preprocessor_config.json"]
        paths = ["--model", checkpoint.folder, "--output_dir", folder]
        subprocess.run([*converter, *paths, *copied, "--quantization", "int8"], check=True)
    return folder


def run(command: list[object], audio: list[Path]) -> tuple[float, float, dict[str, str]]:
    """Seconds, peak resident gigabytes, and each recording's text."""
    with tempfile.TemporaryDirectory() as folder:
        started = time.perf_counter()
        # From a new folder, so that it can't go on from an interrupted race.
        paths = [path.resolve() for path in audio]
        arguments = [str(each) for each in (*command, "--output-dir", folder, *paths)]
        process = subprocess.Popen(arguments, cwd=folder)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        if status:
            sys.exit(f"{command} failed")
        texts = {path.stem: read_text(path) for path in Path(folder).glob("*.txt")}
    return seconds, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9, texts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model", default="small")
    parser.add_argument("--beam-size", default="5")
    parser.add_argument("--language", help="for both; by default, both detect it")
    parser.add_argument("--every", type=int, default=1, help="take every Nth recording")
    parser.add_argument(
        "--against",
        nargs="*",
        choices=["clips", "batched", "sequential", "exact", "greedy"],
        default=["clips"],
        help="faster-whisper's modes, and our own --exact and --beam-size 1",
    )
    arguments = parser.parse_args()

    audio = find_recordings(arguments.folder)[:: arguments.every]
    references = {
        path.stem: read_text(path.with_suffix(".txt"))
        for path in audio
        if path.with_suffix(".txt").exists()
    }
    shared = ["--beam-size", arguments.beam_size]
    shared += ["--language", arguments.language] if arguments.language else []
    model = find_checkpoint(arguments.model).folder.resolve() if "/" in arguments.model else None
    ours = [sys.executable, "-m", "asr", "transcribe", "--model", model or arguments.model, *shared]
    variants = {"exact": ["--exact"], "greedy": ["--beam-size", "1"]}
    runners: dict[str, list[object]] = {"asr": [*ours]}
    for name in arguments.against:
        if name in variants:
            runners[f"asr {' '.join(variants[name])}"] = [*ours, *variants[name]]
        else:
            peer = [sys.executable, HERE / "peer.py", "--model", peer_model(arguments.model)]
            runners[f"faster-whisper {name}"] = [*peer, "--mode", name, *shared]

    print(f"{arguments.model}, {len(audio)} recordings\n")
    print("| System | Seconds | Times ours | WER | Peak GB |\n|---|---|---|---|---|", flush=True)
    first = None
    for name, command in runners.items():
        run(command, [WARM_UP])
        seconds, gigabytes, texts = run(command, audio)
        first = first or seconds
        scored = {key: texts[key] for key in references}
        wer = asr.score(references, scored, normalizer="whisper").wer if references else None
        figures = (
            f"{seconds:.1f} | {seconds / first:.2f} | {'n/a' if wer is None else f'{wer:.2%}'}"
        )
        print(f"| {name} | {figures} | {gigabytes:.2f} |", flush=True)


if __name__ == "__main__":
    main()
