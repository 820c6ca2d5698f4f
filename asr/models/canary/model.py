"""Canary behind the interface that all model families share."""

from collections.abc import Callable, Sequence
from copy import copy
from typing import Any

import numpy as np
import torch

from asr.models.aligner import Aligner, AlignerMemory, with_samples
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


Encoder = Callable[[Sequence[np.ndarray]], list[Encoding]]


class CanaryText:
    """The tokenizer, the objective and the prompts, none of which needs the weights."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self.tokenizer = SentencePieceTokenizer(checkpoint.tokenizer())
        start, end = self.control_tokens(_START, "endoftext")
        masked = tuple(token for token in self.tokenizer.control_tokens.values() if token != end)
        self.objective = Objective(
            start, end, max_tokens=_MAX_TOKENS, masked=masked, loop_tokens=LOOP_TOKENS
        )
        self.opening = self.control_tokens(*_OPENING)

    def control_tokens(self, *names: str) -> list[int]:
        return [self.tokenizer.control_tokens[f"<|{name}|>"] for name in names]

    def prompt(self, language: str, task: str) -> list[int]:
        """What stands between the opening and the start token."""
        return self.control_tokens(language, "en" if task == "translate" else language, *_STYLE)


class Canary:
    languages: tuple[str, ...] = LANGUAGES
    detects_language = True
    tasks: tuple[str, ...] = ("transcribe", "translate")
    default_language: str | None = None
    longest_window = LONGEST_WINDOW
    error_bias = 1.1

    def __init__(self, checkpoint: Checkpoint, precision: Precision, exact: bool) -> None:
        self._config = config = checkpoint.json("config.json")
        weights = PreparedWeights(checkpoint, precision)
        self.text = CanaryText(checkpoint)
        self.tokenizer: Tokenizer = self.text.tokenizer
        self.objective = self.text.objective
        self.encoder: Encoder = ConformerEncoder(
            weights, "model.encoder", config["encoder_config"], exact
        )
        self.parts = _decoder_parts(weights, config["decoder_config"])
        self.aligner = Aligner(precision, exact)

    def with_decoder(self, weights: PreparedWeights) -> Canary:
        """A model that shares this one's encoder."""
        other = copy(self)
        other.parts = _decoder_parts(weights, self._config["decoder_config"])
        return other

    def batch_limit(self, seconds: float) -> int:
        return self.parts.batch_limit(int(seconds / FRAME_SECONDS) + 1)

    def encode(self, windows: Sequence[np.ndarray]) -> list[Encoding]:
        return with_samples(self.encoder(windows), windows)

    def attend(self, encodings: Sequence[Encoding]) -> CanaryMemory:
        return CanaryMemory(self, encodings)


class CanaryMemory:
    def __init__(self, model: Canary, encodings: Sequence[Encoding]) -> None:
        self._model, self._aligner = model, AlignerMemory(model.aligner, encodings)
        self._started = AttentionDecoder(model.parts, encodings)
        # After the opening, the model predicts the spoken language.
        states = self._started.read(model.text.opening)
        logits = model.parts.output_layer(states).float().cpu()
        self._languages = logits[:, model.text.control_tokens(*LANGUAGES)].softmax(1)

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
        prompts = [self._model.text.prompt(each, task) for each in spoken]

        def token_times(item: int, hypothesis: Hypothesis) -> TokenTimes:
            pieces = self._model.tokenizer.pieces(hypothesis.tokens[:-1])
            return self._aligner.token_times(item, pieces, [spoken[item]], task)

        return TimedDecoder(self._started.fork(torch.tensor(prompts)), token_times)


def output_name(weights: PreparedWeights) -> str:
    """Of the output layer's matrix, which a checkpoint may tie to the embedding."""
    return "proj_out.weight" if weights.has("proj_out.weight") else f"{_EMBEDDING}.weight"


def _decoder_parts(weights: PreparedWeights, config: dict[str, Any]) -> DecoderParts:
    bias, precision = weights.tensor("proj_out.bias"), weights.precision
    output = weights.matrix("output", lambda: weights.read(output_name(weights)), bias)
    network = text_decoder(weights, config, precision.dtype)
    return DecoderParts(network, output, precision, FRAME_SECONDS)


def text_decoder(
    weights: PreparedWeights, config: dict[str, Any], dtype: torch.dtype
) -> TextDecoder:
    """`dtype` is that of the states between its layers."""
    width = config["hidden_size"]
    positions = sinusoids(torch.arange(config["max_position_embeddings"]), width).flatten(1)
    return TextDecoder(
        weights.table(f"{_EMBEDDING}.weight"),
        (positions / width**0.5).to(weights.precision.device, dtype),
        [
            DecoderLayer(weights, f"model.decoder.layers.{index}", _NAMES)
            for index in range(config["num_hidden_layers"])
        ],
        config["num_attention_heads"],
        output_norm=layer_norm(weights, "model.decoder.norm"),
        input_norm=layer_norm(weights, "model.decoder.embedding_layernorm"),
    )


load = Canary
