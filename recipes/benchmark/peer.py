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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("audio", nargs="+", type=Path)
    parser.add_argument("--model", required=True, help="a CTranslate2 model folder")
    parser.add_argument("--mode", choices=MODES, required=True)
    parser.add_argument("--beam-size", type=int, default=5)
    parser.add_argument("--language")
    parser.add_argument("--output-dir", type=Path, required=True)
    arguments = parser.parse_args()

    model = WhisperModel(arguments.model, "cpu", compute_type="int8", cpu_threads=os.cpu_count())
    if arguments.mode == "batched":
        model = BatchedInferencePipeline(model)
    arguments.output_dir.mkdir(parents=True, exist_ok=True)
    for path in arguments.audio:
        segments, _ = model.transcribe(
            str(path),
            beam_size=arguments.beam_size,
            language=arguments.language,
            **MODES[arguments.mode],
        )
        text = "".join(segment.text for segment in segments).strip()
        (arguments.output_dir / f"{path.stem}.txt").write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
