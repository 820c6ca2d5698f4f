"""Transcribe files with faster-whisper at its best settings, and write one .txt for each."""

import argparse
import os
from pathlib import Path

from faster_whisper import BatchedInferencePipeline, WhisperModel

MODES = {
    "clips": {"without_timestamps": True},
    "sequential": {},
    "batched": {"batch_size": 8},
}
Model = WhisperModel | BatchedInferencePipeline


def load(folder: Path, mode: str) -> Model:
    model = WhisperModel(str(folder), "cpu", compute_type="int8", cpu_threads=os.cpu_count())
    return BatchedInferencePipeline(model) if mode == "batched" else model


def transcribe(model: Model, path: Path, mode: str, beam_size: int, language: str | None) -> str:
    segments, _ = model.transcribe(str(path), beam_size=beam_size, language=language, **MODES[mode])
    return "".join(segment.text for segment in segments).strip()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("audio", nargs="+", type=Path)
    parser.add_argument("--model", type=Path, required=True, help="a CTranslate2 model folder")
    parser.add_argument("--mode", choices=MODES, required=True)
    parser.add_argument("--beam-size", type=int, default=5)
    parser.add_argument("--language")
    parser.add_argument("--output-dir", type=Path, required=True)
    arguments = parser.parse_args()

    model = load(arguments.model, arguments.mode)
    arguments.output_dir.mkdir(parents=True, exist_ok=True)
    for path in arguments.audio:
        text = transcribe(model, path, arguments.mode, arguments.beam_size, arguments.language)
        (arguments.output_dir / f"{path.stem}.txt").write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
