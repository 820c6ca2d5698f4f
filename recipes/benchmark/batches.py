"""Time a model's encoder and the search on batches of several sizes, such as on a GPU.

Each window is 8 s of synthetic speech. Texts are ended at 25 tokens, about as many as that speech
has, so random weights will do. Reading audio, speech detection and word times are not counted.
"""

import argparse
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

import asr
from asr.audio import SAMPLE_RATE
from asr.models.interface import Model
from asr.search import beam_search
from asr.training.speech import model_input

SPEECH = Path(__file__).resolve().parents[2] / "samples" / "weather.flac"
SECONDS, TOKENS = 8, 25


@torch.inference_mode()
def time_batch(model: Model, count: int) -> tuple[float, float]:
    """Seconds in the encoder and in the search."""
    window = np.resize(model_input(asr.Source(SPEECH)), SECONDS * SAMPLE_RATE)
    objective = replace(model.objective, max_tokens=TOKENS)
    started = time.perf_counter()
    encodings = model.encode([window] * count)
    memory = model.attend(encodings)
    encodings[-1].states.cpu()  # waits for the device
    encoded = time.perf_counter()
    beam_search(memory.decoder(["en"] * count, "transcribe"), objective, count)
    return encoded - started, time.perf_counter() - encoded


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+")
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--windows", type=int, nargs="+", default=[1, 32, 256])
    arguments = parser.parse_args()
    asr.tune_process()

    print("| Model | Windows | Encoder, s | Search at width 5, s | Times real time |")
    print("|---|---|---|---|---|")
    for name in arguments.models:
        with asr.load(name, device=arguments.device) as recognizer:
            for count in arguments.windows:
                time_batch(recognizer.engine.model, count)  # a warm-up
                encoder, search = time_batch(recognizer.engine.model, count)
                speed = count * SECONDS / (encoder + search)
                print(f"| {name} | {count} | {encoder:.3f} | {search:.3f} | {speed:.0f} |")


if __name__ == "__main__":
    main()
