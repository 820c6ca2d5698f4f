"""Canary behind the interface that all model families share.

Its encoder moves speech about in time, so its attention can't say when a word was said, or in
which language a part of a window is. The smallest Whisper answers both beside it.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import torch

from asr.models.attention_decoder import AttentionDecoder, DecoderParts, TimedDecoder
from asr.models.checkpoints import Checkpoint, find_checkpoint
from asr.models.conformer import FRAME_SECONDS, LANGUAGES, LONGEST_WINDOW, ConformerEncoder
from asr.models.interface import Encoding, Span, SpeechDecoder, TokenTimes
from asr.models.layers import DecoderLayer, LayerNames, TextDecoder, layer_norm, sinusoids
from asr.models.precision import Precision
from asr.models.tokenizer import SentencePieceTokenizer, Tokenizer
from asr.models.weights import PreparedWeights
from asr.models.whisper.model import Whisper, WhisperMemory
from asr.search import LOOP_TOKENS, Hypothesis, Objective

ALIGNER = "tiny"
_ALIGNER_DELAY = 0.06  # seconds from the start of a word to where its attention begins
_MAX_TOKENS = 400  # 30 s of quick Greek or Finnish is about 300
_EMBEDDING = "model.decoder.embed_tokens"
_NAMES = LayerNames(
    self_norm="input_layernorm",
    cross_norm="post_attention_layernorm",
    feed_norm="final_layernorm",
    output="o_proj",
    widen="mlp.fc1",
    narrow="mlp.fc2",
    activation=torch.relu_,
)
# The prompt is the opening, the spoken and the written language, the style, and the start token.
_OPENING = ("startofcontext", "startoftranscript", "emo:undefined")
_STYLE = ("pnc", "noitn", "notimestamp")  # with punctuation and capitals
_START = "nodiarize"


class Canary:
    languages: tuple[str, ...] = LANGUAGES
    detects_language = True
    tasks: tuple[str, ...] = ("transcribe", "translate")
    default_language: str | None = None
    longest_window = LONGEST_WINDOW

    def __init__(self, checkpoint: Checkpoint, precision: Precision, exact: bool) -> None:
        config = checkpoint.json("config.json")
        weights = PreparedWeights(checkpoint, precision)
        tokenizer = SentencePieceTokenizer(checkpoint.tokenizer())
        self.tokenizer: Tokenizer = tokenizer
        self._control = tokenizer.control_tokens
        start, end = self.control_tokens(_START, "endoftext")
        masked = tuple(token for token in self._control.values() if token != end)
        self.objective = Objective(
            start, end, max_tokens=_MAX_TOKENS, masked=masked, loop_tokens=LOOP_TOKENS
        )
        self._encoder = ConformerEncoder(weights, "model.encoder", config["encoder_config"])
        network = _text_decoder(weights, config["decoder_config"])
        output = "proj_out.weight" if weights.has("proj_out.weight") else f"{_EMBEDDING}.weight"
        self.parts = DecoderParts(
            network,
            weights.matrix("output", lambda: weights.read(output), weights.tensor("proj_out.bias")),
            precision,
            FRAME_SECONDS,
        )
        self.aligner = Whisper(find_checkpoint(ALIGNER), precision, exact)

    def control_tokens(self, *names: str) -> list[int]:
        return [self._control[f"<|{name}|>"] for name in names]

    def batch_limit(self, seconds: float) -> int:
        return self.parts.batch_limit(int(seconds / FRAME_SECONDS) + 1)

    def encode(self, windows: Sequence[np.ndarray]) -> list[Encoding]:
        pairs = zip(self._encoder(windows), self.aligner.encode(windows), strict=True)
        return [replace(own, auxiliary=aligner) for own, aligner in pairs]

    def attend(self, encodings: Sequence[Encoding]) -> "CanaryMemory":
        return CanaryMemory(self, encodings)


class CanaryMemory:
    def __init__(self, model: Canary, encodings: Sequence[Encoding]) -> None:
        self._model, self._encodings = model, encodings
        self._started = AttentionDecoder(model.parts, encodings)
        # After the opening, the model predicts the spoken language.
        states = self._started.read(model.control_tokens(*_OPENING))
        logits = model.parts.output_layer(states).float().cpu()
        self._languages = logits[:, model.control_tokens(*LANGUAGES)].softmax(1)

    def no_speech(self, best: Sequence[Hypothesis]) -> np.ndarray:
        """Without speech, it finds all languages alike. So this is their entropy, from 0 to 1."""
        return torch.special.entr(self._languages).sum(1).numpy() / np.log(len(LANGUAGES))

    def languages(self, spans: Sequence[Span] | None = None) -> np.ndarray:
        if spans is None:
            return self._languages.numpy()
        columns = [self._model.aligner.languages.index(language) for language in LANGUAGES]
        probabilities = self._aligner.languages(spans)[:, columns]
        return probabilities / probabilities.sum(1, keepdims=True)

    def decoder(self, languages: Sequence[str | None], task: str) -> SpeechDecoder:
        spoken = [language or "en" for language in languages]
        prompts = [
            self._model.control_tokens(each, "en" if task == "translate" else each, *_STYLE)
            for each in spoken
        ]

        def token_times(item: int, hypothesis: Hypothesis) -> TokenTimes:
            pieces = self._model.tokenizer.pieces(hypothesis.tokens[:-1])
            times = self._aligner.align(item, pieces, spoken[item], task)
            return TokenTimes(*(np.maximum(each - _ALIGNER_DELAY, 0) for each in times))

        return TimedDecoder(self._started.fork(torch.tensor(prompts)), token_times)

    @cached_property
    def _aligner(self) -> WhisperMemory:
        encodings = [each.auxiliary for each in self._encodings if each.auxiliary is not None]
        return self._model.aligner.attend(encodings)


def _text_decoder(weights: PreparedWeights, config: dict[str, Any]) -> TextDecoder:
    width, precision = config["hidden_size"], weights.precision
    positions = sinusoids(torch.arange(config["max_position_embeddings"]), width).flatten(1)
    return TextDecoder(
        weights.table(f"{_EMBEDDING}.weight"),
        (positions / width**0.5).to(precision.device, precision.dtype),
        [
            DecoderLayer(weights, f"model.decoder.layers.{index}", _NAMES)
            for index in range(config["num_hidden_layers"])
        ],
        config["num_attention_heads"],
        output_norm=layer_norm(weights, "model.decoder.norm"),
        input_norm=layer_norm(weights, "model.decoder.embedding_layernorm"),
    )


load = Canary
