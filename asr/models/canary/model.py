"""Canary behind the interface that all model families share."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from asr.models.aligner import Aligner, AlignerMemory
from asr.models.attention_decoder import AttentionDecoder, DecoderParts
from asr.models.checkpoints import Checkpoint
from asr.models.conformer import FRAME_SECONDS, LANGUAGES, LONGEST_WINDOW, ConformerEncoder
from asr.models.interface import Encoding, Span, SpeechDecoder, TimedDecoder, TokenTimes
from asr.models.layers import DecoderLayer, LayerNames, TextDecoder, layer_norm, sinusoids
from asr.models.precision import Precision
from asr.models.tokenizer import SentencePieceTokenizer, Tokenizer
from asr.models.weights import PreparedWeights
from asr.search import LOOP_TOKENS, Hypothesis, Objective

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
        self.aligner = Aligner(precision, exact)

    def control_tokens(self, *names: str) -> list[int]:
        return [self._control[f"<|{name}|>"] for name in names]

    def batch_limit(self, seconds: float) -> int:
        return self.parts.batch_limit(int(seconds / FRAME_SECONDS) + 1)

    def encode(self, windows: Sequence[np.ndarray]) -> list[Encoding]:
        return self.aligner.add_to(self._encoder(windows), windows)

    def attend(self, encodings: Sequence[Encoding]) -> "CanaryMemory":
        return CanaryMemory(self, encodings)


class CanaryMemory:
    def __init__(self, model: Canary, encodings: Sequence[Encoding]) -> None:
        self._model, self._aligner = model, AlignerMemory(model.aligner, encodings)
        self._started = AttentionDecoder(model.parts, encodings)
        # After the opening, the model predicts the spoken language.
        states = self._started.read(model.control_tokens(*_OPENING))
        logits = model.parts.output_layer(states).float().cpu()
        self._languages = logits[:, model.control_tokens(*LANGUAGES)].softmax(1)

    def no_speech(self, best: Sequence[Hypothesis]) -> np.ndarray:
        """Without speech, it finds all languages alike. So this is their entropy, from 0 to 1."""
        return torch.special.entr(self._languages).sum(1).numpy() / np.log(len(LANGUAGES))

    def languages(self, spans: Sequence[Span] | None = None) -> np.ndarray:
        # Its own positions don't keep to their time, so it can't judge a part of a window.
        return (
            self._languages.numpy() if spans is None else self._aligner.languages(LANGUAGES, spans)
        )

    def decoder(self, languages: Sequence[str | None], task: str) -> SpeechDecoder:
        spoken = [language or "en" for language in languages]
        prompts = [
            self._model.control_tokens(each, "en" if task == "translate" else each, *_STYLE)
            for each in spoken
        ]

        def token_times(item: int, hypothesis: Hypothesis) -> TokenTimes:
            pieces = self._model.tokenizer.pieces(hypothesis.tokens[:-1])
            return self._aligner.token_times(item, pieces, [spoken[item]], task)

        return TimedDecoder(self._started.fork(torch.tensor(prompts)), token_times)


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
