"""Whisper behind the interface that all model families share."""

from collections.abc import Sequence

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from asr.audio import SAMPLE_RATE
from asr.models.attention_decoder import AttentionDecoder, DecoderParts
from asr.models.checkpoints import Checkpoint
from asr.models.interface import Encoding, Span, SpeechDecoder, TimedDecoder, TokenTimes
from asr.models.kernels import attend_in_bfloat16, has_fast_bfloat16
from asr.models.layers import attend
from asr.models.precision import Precision
from asr.models.token_times import retokenized, times_from_attention
from asr.models.tokenizer import ByteLevelTokenizer, Tokenizer
from asr.models.weights import PreparedWeights
from asr.models.whisper.network import EMBEDDING, POSITION_SAMPLES, AudioEncoder, text_decoder
from asr.models.whisper.prompts import Prompts
from asr.search import Hypothesis

LONGEST_WINDOW = 30.0  # seconds
_FRAME_SECONDS = POSITION_SAMPLES / SAMPLE_RATE
_SMOOTHING = 7  # frames over which attention is averaged


class Whisper:
    longest_window = LONGEST_WINDOW
    error_bias = 0.45

    def __init__(self, checkpoint: Checkpoint, precision: Precision, exact: bool) -> None:
        config = checkpoint.json("config.json")
        weights = PreparedWeights(checkpoint, precision)
        self._device = precision.device
        self.prompts = prompts = Prompts(checkpoint)
        self.tokenizer: Tokenizer = ByteLevelTokenizer(checkpoint.tokenizer())
        self.objective = prompts.objective
        self.languages = tuple(prompts.language_tokens) or ("en",)
        self.detects_language = len(self.languages) > 1
        self.default_language = prompts.language if self.detects_language else "en"
        # Turbo, and other models whose decoder was cut down, were trained only to transcribe.
        translates = self.detects_language and config["decoder_layers"] == config["encoder_layers"]
        tasks = [prompts.task or "transcribe", "transcribe", *["translate"] * translates]
        self.tasks = tuple(dict.fromkeys(tasks))

        merging = not exact and precision.device.type == "cpu"  # a GPU would gain little
        bfloat16 = precision.name in ("int8", "bfloat16") and has_fast_bfloat16(precision.device)
        attention = attend_in_bfloat16 if bfloat16 else attend
        self.encoder = AudioEncoder(weights, config, not exact, merging, attention)
        output = "proj_out" if weights.has("proj_out.weight") else EMBEDDING
        self.parts = DecoderParts(
            text_decoder(weights, config),
            weights.output_layer(output, prompts.end + 1, prompts.outputs),
            precision,
            _FRAME_SECONDS,
            prompts.alignment_heads,
        )
        control = checkpoint.tensor(f"{output}.weight")[prompts.end :]
        self.control_embedding = control.to(precision.device, torch.float32)

    def batch_limit(self, seconds: float) -> int:
        return self.parts.batch_limit(self.encoder.final_positions(int(seconds * SAMPLE_RATE)))

    def encode(self, windows: Sequence[np.ndarray]) -> list[Encoding]:
        # One window has rows enough for a CPU, and its activations stay in the cache.
        size = 1 if self._device.type == "cpu" else 64
        encodings = []
        for first in range(0, len(windows), size):
            batch = [torch.from_numpy(window) for window in windows[first : first + size]]
            features = [self.encoder.features(window) for window in batch]
            encodings += self.encoder(features, [len(window) for window in batch])
        return encodings

    def attend(self, encodings: Sequence[Encoding]) -> WhisperMemory:
        return WhisperMemory(self, encodings)


class WhisperMemory:
    def __init__(self, model: Whisper, encodings: Sequence[Encoding]) -> None:
        self._model, self._prompts = model, model.prompts
        # Every prompt begins with the start token, whose state also tells the language.
        self._started = AttentionDecoder(model.parts, encodings)
        self._states = self._started.read([self._prompts.start])

    def no_speech(self, best: Sequence[Hypothesis]) -> np.ndarray:
        probabilities = self._control_logits(self._states).softmax(1)
        return probabilities[:, self._prompts.no_speech - self._prompts.end].numpy()

    def languages(self, spans: Sequence[Span] | None = None) -> np.ndarray:
        prompts, states = self._prompts, self._states
        if spans is not None:
            states = self._started.read_spans([prompts.start], spans)
        columns = [token - prompts.end for token in prompts.language_tokens.values()]
        return self._control_logits(states)[:, columns].softmax(1).numpy()

    def decoder(self, languages: Sequence[str | None], task: str) -> SpeechDecoder:
        prompts = [self._prompts.prompt(language or "en", task) for language in languages]
        decoder = self._started.fork(torch.tensor(prompts)[:, 1:])
        return TimedDecoder(
            decoder, lambda item, hypothesis: _token_times(decoder.attention(item, hypothesis.rows))
        )

    def align(self, item: int, pieces: Sequence[str], language: str, task: str) -> TokenTimes:
        """Times for another model's tokens, given the text of each."""
        tokenizer, start = self._model.tokenizer, self._model.objective.start
        prompt = self._prompts.prompt(language, task)
        room = len(self._model.parts.network.positions) - len(prompt) - 1
        tokens = tokenizer.encode("".join(pieces))[:room]
        attention = self._started.forced_attention(item, [*prompt, start, *tokens])
        times = _token_times(attention[:, len(prompt) :])
        return retokenized(times, tokenizer.pieces(tokens), pieces)

    def _control_logits(self, states: Tensor) -> Tensor:
        return (states.float() @ self._model.control_embedding.T).cpu()


def _token_times(attention: Tensor) -> TokenTimes:
    """From the alignment heads' attention [heads, tokens and the end token, frames]."""
    # Frames that every token attends to say nothing of time; standardizing removes them.
    standard = attention - attention.mean(1, keepdim=True)
    standard = standard / standard.square().mean(1, keepdim=True).sqrt().clamp(min=1e-12)
    both = torch.stack([attention.mean(0), standard.mean(0)])[:, :-1]
    plain, contrasted = F.avg_pool1d(both, _SMOOTHING, 1, _SMOOTHING // 2).cpu().numpy()
    times = times_from_attention(plain, _FRAME_SECONDS)
    return times._replace(sources=contrasted.argmax(1) * _FRAME_SECONDS)


load = Whisper
