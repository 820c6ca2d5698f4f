"""Parakeet's prediction and joint networks."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from asr.models.kernels import Linear
from asr.models.weights import PreparedWeights


class Predictor:
    """An LSTM over the text so far."""

    def __init__(self, weights: PreparedWeights, config: dict[str, Any]) -> None:
        self._precision = weights.precision
        self._embedding = weights.table("decoder.embedding.weight")
        self._cells = [_cell(weights, layer) for layer in range(config["num_decoder_layers"])]
        self._project = weights.linear("decoder.decoder_projector")

    def first_state(self, rows: int) -> Tensor:
        """[rows, layers, hidden and cell state, width]"""
        shape = rows, len(self._cells), 2, self._embedding.shape[1]
        return torch.zeros(shape, dtype=self._precision.dtype, device=self._precision.device)

    def __call__(self, tokens: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """The text's input to the joint network [rows, width], and the next state."""
        inputs, layers = F.embedding(tokens, self._embedding).to(state.dtype), []
        for layer, gates in enumerate(self._cells):
            hidden, cell = state[:, layer].unbind(1)
            admit, forget, update, show = gates(torch.cat([inputs, hidden], 1)).chunk(4, 1)
            cell = forget.sigmoid() * cell + admit.sigmoid() * update.tanh()
            inputs = show.sigmoid() * cell.tanh()
            layers.append(torch.stack([inputs, cell], 1))
        return self._project(inputs), torch.stack(layers, 1)


def _cell(weights: PreparedWeights, layer: int) -> Linear:
    """An LSTM layer's four gates, from its input and its hidden state side by side."""
    name = f"decoder.lstm.{{}}_l{layer}".format

    def weight() -> Tensor:
        return torch.cat([weights.read(name("weight_ih")), weights.read(name("weight_hh"))], 1)

    bias = weights.tensor(name("bias_ih")) + weights.tensor(name("bias_hh"))
    return weights.matrix(name("gates"), weight, bias)


class Joint:
    """From a frame of audio and the text so far, to the next token or blank, and its duration."""

    def __init__(self, weights: PreparedWeights, config: dict[str, Any]) -> None:
        self.blank: int = config["blank_token_id"]
        self.durations: list[int] = config["durations"]  # frames to move on by
        self.project_audio = weights.linear("encoder_projector", quantize=False)
        self._head = weights.linear("joint.head")
        self._rows = weights.table("joint.head.weight")
        self._bias = weights.tensor("joint.head.bias")

    def __call__(self, audio: Tensor, text: Tensor) -> tuple[Tensor, Tensor]:
        """Float32 logits of the tokens, of which the blank is last, and of the durations."""
        logits = self._head((audio + text).relu_()).float()
        return logits[..., : self.blank + 1], logits[..., self.blank + 1 :]

    def token_logits(self, audio: Tensor, text: Tensor, tokens: Tensor) -> Tensor:
        """One token's logit for each row: [rows, frames], from `audio` [rows, frames, width]."""
        rows = F.embedding(tokens, self._rows).to(audio.dtype)
        logits = ((audio + text).relu_() @ rows[:, :, None])[:, :, 0]
        return logits.float() + self._bias[tokens, None]
