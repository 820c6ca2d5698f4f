"""Time the encoder and the search on random weights of turbo's shape, such as on a GPU.

Random weights never stop, so every text is ended at 25 tokens, as a clip of 8 s would be. Reading
audio, speech detection and word times are not counted.
"""

import argparse
import shutil
import tempfile
import time
from dataclasses import replace

import numpy as np
import torch
from transformers import WhisperConfig, WhisperForConditionalGeneration

import asr
from asr.models.checkpoints import find_checkpoint
from asr.search import beam_search

SECONDS, TOKENS = 8, 25


def save_random_turbo(folder: str, tokens_from: str) -> None:
    sizes = {"encoder_layers": 32, "decoder_layers": 4, "d_model": 1280, "num_mel_bins": 128}
    for side in ("encoder", "decoder"):
        sizes |= {f"{side}_attention_heads": 20, f"{side}_ffn_dim": 5120}
    WhisperForConditionalGeneration(WhisperConfig(**sizes)).half().save_pretrained(folder)
    for name in ("tokenizer.json", "generation_config.json"):
        shutil.copyfile(find_checkpoint(tokens_from).file(name), f"{folder}/{name}")


@torch.inference_mode()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--windows", type=int, nargs="+", default=[1, 32, 256])
    parser.add_argument("--tokens-from", default="tiny", help="the checkpoint whose tokens to use")
    arguments = parser.parse_args()
    asr.tune_process()

    with tempfile.TemporaryDirectory() as folder:
        save_random_turbo(folder, arguments.tokens_from)
        model = asr.load(folder, device=arguments.device).engine.model
    objective = replace(model.objective, max_tokens=TOKENS)
    random = np.random.default_rng(0)
    print("| Windows | Encoder, s | Search at width 5, s | Times real time |\n|---|---|---|---|")
    for count in arguments.windows:
        windows = list(random.normal(0, 0.1, (count, SECONDS * 16_000)).astype(np.float32))
        for _ in range(2):  # the first is a warm-up
            started = time.perf_counter()
            memory = model.attend(model.encode(windows))
            memory.languages()  # waits for the device
            encoded = time.perf_counter()
            beam_search(memory.decoder(["en"] * count, "transcribe"), objective, count)
            ended = time.perf_counter()
        speed = count * SECONDS / (ended - started)
        print(f"| {count} | {encoded - started:.3f} | {ended - encoded:.3f} | {speed:.0f} |")


if __name__ == "__main__":
    main()
