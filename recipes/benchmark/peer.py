"""Transcribe files with another program at its best settings, and write one .txt for each.

clips, sequential, batched   faster-whisper in int8; the model is a CTranslate2 folder
onnx-asr                     Parakeet in int8, greedy; the model is a folder of its ONNX files
transformers                 Canary in bfloat16 if the CPU has it, on clips of up to 30 s
"""

import argparse
import os
from collections.abc import Callable
from functools import cache
from pathlib import Path

import av
import numpy as np

RATE = 16_000
WHISPER_MODES = {
    "clips": {"without_timestamps": True},
    "sequential": {},
    "batched": {"batch_size": 8},
}
MODES = [*WHISPER_MODES, "onnx-asr", "transformers"]
Peer = Callable[[np.ndarray], str]


def read(path: Path) -> np.ndarray:
    resampler = av.AudioResampler("s16", "mono", RATE)
    with av.open(str(path)) as container:
        decoded = [*container.decode(audio=0), None]  # None empties the resampler
        blocks = [block.to_ndarray() for frame in decoded for block in resampler.resample(frame)]
    return np.concatenate(blocks, 1)[0].astype(np.float32) / 32768


def faster_whisper(folder: Path, mode: str, beam_size: int, language: str | None) -> Peer:
    from faster_whisper import BatchedInferencePipeline, WhisperModel

    model = WhisperModel(str(folder), "cpu", compute_type="int8", cpu_threads=os.cpu_count())
    runner = BatchedInferencePipeline(model) if mode == "batched" else model
    settings = {"beam_size": beam_size, "language": language, **WHISPER_MODES[mode]}
    return lambda samples: "".join(each.text for each in runner.transcribe(samples, **settings)[0])


def onnx_parakeet(folder: Path) -> Peer:
    import onnx_asr

    model = onnx_asr.load_model("nemo-conformer-tdt", folder, quantization="int8")

    @cache
    def with_detector():
        # Its default of 100 ms cuts sentences into pieces, which is slower and less accurate.
        settings = {"min_silence_duration_ms": 1000, "speech_pad_ms": 200, "batch_size": 1}
        return model.with_vad(onnx_asr.load_vad("silero", folder), **settings)

    def transcribe(samples: np.ndarray) -> str:
        if len(samples) <= 30 * RATE:
            return model.recognize(samples)
        return " ".join(segment.text for segment in with_detector().recognize(samples))

    return transcribe


def transformers_canary(folder: Path, beam_size: int, language: str | None) -> Peer:
    import tokenizers
    import torch
    from transformers import CanaryForConditionalGeneration, ParakeetFeatureExtractor

    dtype = torch.bfloat16 if torch.ops.mkldnn._is_mkldnn_bf16_supported() else torch.float32
    model = CanaryForConditionalGeneration.from_pretrained(folder, dtype=dtype)
    tokenizer = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
    extractor, code = ParakeetFeatureExtractor(128), language or "en"
    names = f"startofcontext startoftranscript emo:undefined {code} {code} pnc noitn notimestamp"
    prompt = [tokenizer.token_to_id(f"<|{name}|>") for name in (*names.split(), "nodiarize")]

    def transcribe(samples: np.ndarray) -> str:
        inputs = extractor(samples, sampling_rate=RATE, return_tensors="pt").to(dtype)
        start = torch.tensor([prompt])
        [tokens] = model.generate(
            **inputs, decoder_input_ids=start, num_beams=beam_size, max_new_tokens=400
        )
        return tokenizer.decode(tokens[len(prompt) :].tolist())

    return transcribe


def load(folder: Path, mode: str, beam_size: int, language: str | None) -> Peer:
    if mode == "onnx-asr":
        return onnx_parakeet(folder)
    if mode == "transformers":
        return transformers_canary(folder, beam_size, language)
    return faster_whisper(folder, mode, beam_size, language)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("audio", nargs="+", type=Path)
    parser.add_argument("--model", type=Path, required=True)
    parser.add_argument("--mode", choices=MODES, required=True)
    parser.add_argument("--beam-size", type=int, default=5)
    parser.add_argument("--language")
    parser.add_argument("--output-dir", type=Path, required=True)
    arguments = parser.parse_args()

    transcribe = load(arguments.model, arguments.mode, arguments.beam_size, arguments.language)
    arguments.output_dir.mkdir(parents=True, exist_ok=True)
    for path in arguments.audio:
        text = transcribe(read(path)).strip()
        (arguments.output_dir / f"{path.stem}.txt").write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
