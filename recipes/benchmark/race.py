"""Race `asr transcribe` against other programs on a folder of NAME.ext beside NAME.txt.

Each is timed as a whole process, start-up included, in turn, after a warm-up on one short clip.
"""

import argparse
import subprocess
import sys
from pathlib import Path

import peer
from processes import ASR, transcribe

import asr
from asr.audio.folders import find_recordings
from asr.files import cache_folder, read_text
from asr.models.checkpoints import find_checkpoint

HERE = Path(__file__).resolve().parent
WARM_UP = HERE.parent.parent / "samples" / "silicon-valley.flac"


def peer_model(name: str, mode: str) -> Path:
    """The weights as the peer reads them. They are converted for CTranslate2 on first use."""
    if mode == "onnx-asr":
        return Path(name).resolve()
    checkpoint = find_checkpoint(name)
    if mode == "transformers":
        return checkpoint.folder
    folder = cache_folder() / "benchmark" / checkpoint.fingerprint()
    if not (folder / "model.bin").exists():
        converter = [Path(sys.executable).with_name("ct2-transformers-converter"), "--force"]
        copied = ["--copy_files", "tokenizer.json", "preprocessor_config.json"]
        paths = ["--model", checkpoint.folder, "--output_dir", folder]
        subprocess.run([*converter, *paths, *copied, "--quantization", "int8"], check=True)
    return folder


def peer_command(model: str, mode: str) -> list[object]:
    return [sys.executable, HERE / "peer.py", "--model", peer_model(model, mode), "--mode", mode]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model", nargs="+", default=["small"], help="one or several of ours")
    parser.add_argument("--peer-model", help="if not the first of those; for onnx-asr, its folder")
    parser.add_argument("--beam-size", default="5")
    parser.add_argument("--language", help="for both; by default, both detect it")
    parser.add_argument("--every", type=int, default=1, help="take every Nth recording")
    parser.add_argument(
        "--against",
        nargs="*",
        choices=[*peer.MODES, "exact", "greedy"],
        default=["clips"],
        help="the modes of peer.py, and our own --exact and --beam-size 1",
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
    runners: dict[str, list[object]] = {}
    for name in arguments.model:
        model = find_checkpoint(name).folder.resolve() if "/" in name else name
        runners[f"asr {name}"] = [*ASR, "transcribe", "--model", model, *shared]
    ours = runners[f"asr {arguments.model[0]}"]
    variants = {"exact": ["--exact"], "greedy": ["--beam-size", "1"]}
    for mode in arguments.against:
        if mode in variants:
            runners[f"asr {' '.join(variants[mode])}"] = [*ours, *variants[mode]]
        else:
            name = f"faster-whisper {mode}" if mode in peer.WHISPER_MODES else mode
            runners[name] = [
                *peer_command(arguments.peer_model or arguments.model[0], mode),
                *shared,
            ]

    print(f"{len(audio)} recordings\n")
    print("| System | Seconds | Times the first | WER | WER, Whisper's normalizer | Peak GB |")
    print("|---|---|---|---|---|---|", flush=True)
    first = None
    for name, command in runners.items():
        transcribe(command, [WARM_UP])
        seconds, gigabytes, texts = transcribe(command, audio)
        first = first or seconds
        scored = {key: texts[key] for key in references}
        rates = [
            f"{asr.score(references, scored, normalizer=each).wer:.2%}" if references else "n/a"
            for each in ("default", "whisper")
        ]
        figures = [f"{seconds:.1f}", f"{seconds / first:.2f}", *rates, f"{gigabytes:.2f}"]
        print(f"| {name} | {' | '.join(figures)} |", flush=True)


if __name__ == "__main__":
    main()
