"""Whisper behind the interface that all model families share."""

from collections.abc import Sequence

import numpy as np
import torch

from asr.audio import SAMPLE_RATE
from asr.models.checkpoints import Checkpoint
from asr.models.interface import Encoding
from asr.models.kernels import attend_in_bfloat16, has_bfloat16_products
from asr.models.precision import Precision
from asr.models.tokenizer import Tokenizer
from asr.models.whisper.cross_attention import AudioKeys, ByteKeys, FloatKeys
from asr.models.whisper.decoder import WhisperDecoder
from asr.models.whisper.network import POSITION_SAMPLES, AudioEncoder, TextDecoder, attend
from asr.models.whisper.prompts import Prompts
from asr.models.whisper.weights import PreparedWeights

_CPU_BATCH_BYTES = 208 << 20  # for one batch's keys, values and encoder states
_CPU_BATCH_WINDOWS = 24  # more are no faster, and the logits of their beams set the peak memory
_DEVICE_BATCH_WINDOWS = 256


class Whisper:
    frame_seconds = POSITION_SAMPLES / SAMPLE_RATE

    def __init__(self, checkpoint: Checkpoint, precision: Precision, exact: bool) -> None:
        config = checkpoint.json("config.json")
        weights = PreparedWeights(checkpoint, precision)
        self.precision = precision
        self.prompts = Prompts(checkpoint)
        self.tokenizer = Tokenizer(checkpoint.tokenizer())
        self.objective = self.prompts.objective
        self.languages = tuple(self.prompts.language_tokens) or ("en",)
        # Turbo, and other models whose decoder was cut down, were trained only to transcribe.
        whole = config["decoder_layers"] == config["encoder_layers"]
        self.translates = whole and len(self.languages) > 1

        merging = not exact and precision.device.type == "cpu"  # a GPU would gain little
        halved = precision.name in ("int8", "bfloat16") and has_bfloat16_products(precision.device)
        attention = attend_in_bfloat16 if halved else attend
        self.encoder = AudioEncoder(weights, config, not exact, merging, attention)
        self.network = TextDecoder(weights, config)
        self.output_layer = weights.output_layer(self.prompts.end + 1, self.prompts.outputs)
        control = checkpoint.tensor(weights.output_name)[self.prompts.end :]
        self.control_embedding = control.to(precision.device, torch.float32)
        self.alignment_heads = self.prompts.alignment_heads

    def batch_limit(self, seconds: float) -> int:
        if self.precision.device.type != "cpu":
            return _DEVICE_BATCH_WINDOWS
        key_bytes = 1.125 if self.precision.name == "int8" else self.precision.dtype.itemsize
        position_bytes = self.network.width * (2 * len(self.network.layers) * key_bytes + 4)
        positions = sum(self.encoder.positions(int(seconds * SAMPLE_RATE)))
        return int(np.clip(_CPU_BATCH_BYTES // (positions * position_bytes), 4, _CPU_BATCH_WINDOWS))

    def encode(self, windows: Sequence[np.ndarray]) -> list[Encoding]:
        # One window has rows enough for a processor, and its activations stay in the cache.
        size = 1 if self.precision.device.type == "cpu" else 64
        encodings = []
        for first in range(0, len(windows), size):
            batch = [torch.from_numpy(window) for window in windows[first : first + size]]
            features = [self.encoder.features(window) for window in batch]
            encodings += self.encoder(features, [len(window) for window in batch])
        return encodings

    def attend(self, encodings: Sequence[Encoding]) -> "WhisperMemory":
        return WhisperMemory(self, encodings)


class WhisperMemory:
    def __init__(self, model: Whisper, encodings: Sequence[Encoding]) -> None:
        self._model = model
        keys: AudioKeys = (ByteKeys if model.precision.name == "int8" else FloatKeys)(
            model.network, encodings
        )
        # Every prompt begins with the start token, whose state also tells the language.
        self._started = WhisperDecoder(
            model.network,
            model.output_layer,
            keys,
            encodings,
            model.alignment_heads,
            model.precision,
        )
        self._states, _ = self._started.feed(torch.full((len(encodings),), model.prompts.start))

    def identify(self) -> tuple[np.ndarray, np.ndarray]:
        prompts = self._model.prompts
        logits = (self._states.float() @ self._model.control_embedding.T).cpu()
        no_speech = logits.softmax(1)[:, prompts.no_speech - prompts.end]
        columns = [token - prompts.end for token in prompts.language_tokens.values()] or [0]
        return logits[:, columns].softmax(1).numpy(), no_speech.numpy()

    def decoder(self, languages: Sequence[str], task: str) -> WhisperDecoder:
        prompts = [self._model.prompts.prompt(language, task) for language in languages]
        return self._started.fork(torch.tensor(prompts)[:, 1:])


load = Whisper
