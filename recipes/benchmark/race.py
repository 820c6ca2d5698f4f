"""Race `asr transcribe` against faster-whisper on a folder of NAME.ext beside NAME.txt.

Each is timed as a whole process, start-up included, in turn, after a warm-up on one short clip.
"""

import argparse
import subprocess
import sys
from pathlib import Path

from processes import ASR, transcribe

import asr
from asr.audio.folders import find_recordings
from asr.files import cache_folder, read_text
from asr.models.checkpoints import find_checkpoint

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


def peer_command(model: str, mode: str) -> list[object]:
    return [sys.executable, HERE / "peer.py", "--model", peer_model(model), "--mode", mode]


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

    audio = find_recordings(arguments.folder).recordings[:: arguments.every]
    references = {
        path.stem: read_text(path.with_suffix(".txt"))
        for path in audio
        if path.with_suffix(".txt").exists()
    }
    shared = ["--beam-size", arguments.beam_size]
    shared += ["--language", arguments.language] if arguments.language else []
    model = find_checkpoint(arguments.model).folder.resolve() if "/" in arguments.model else None
    ours = [*ASR, "transcribe", "--model", model or arguments.model, *shared]
    variants = {"exact": ["--exact"], "greedy": ["--beam-size", "1"]}
    runners: dict[str, list[object]] = {"asr": [*ours]}
    for name in arguments.against:
        if name in variants:
            runners[f"asr {' '.join(variants[name])}"] = [*ours, *variants[name]]
        else:
            runners[f"faster-whisper {name}"] = [*peer_command(arguments.model, name), *shared]

    print(f"{arguments.model}, {len(audio)} recordings\n")
    print("| System | Seconds | Times ours | WER | Peak GB |\n|---|---|---|---|---|", flush=True)
    first = None
    for name, command in runners.items():
        transcribe(command, [WARM_UP])
        seconds, gigabytes, texts = transcribe(command, audio)
        first = first or seconds
        scored = {key: texts[key] for key in references}
        wer = asr.score(references, scored, normalizer="whisper").wer if references else None
        figures = (
            f"{seconds:.1f} | {seconds / first:.2f} | {'n/a' if wer is None else f'{wer:.2%}'}"
        )
        print(f"| {name} | {figures} | {gigabytes:.2f} |", flush=True)


if __name__ == "__main__":
    main()
