"""The RNN behind the interface that all model families share."""

import math
from collections.abc import Sequence
from dataclasses import fields
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from asr.audio import SAMPLE_RATE
from asr.audio.features import HOP
from asr.errors import AsrError
from asr.models.checkpoints import Checkpoint
from asr.models.interface import Encoding, Span, TokenTimes
from asr.models.precision import Precision
from asr.models.rnn.ctc import CtcPrefixes
from asr.models.rnn.network import Network, Shape, State, features, padding_bias
from asr.models.token_times import times_from_attention
from asr.models.tokenizer import ByteLevelTokenizer, Tokenizer
from asr.search import LOOP_TOKENS, Hypothesis, Objective

_BATCH_BYTES = 256 << 20  # for one batch's CTC tables
_BATCH_WINDOWS = 64


def read_shape(config: dict[str, Any]) -> Shape:
    return Shape(**{field.name: config[field.name] for field in fields(Shape)})


def read_objective(config: dict[str, Any]) -> Objective:
    end = config["tokens"] - 1
    return Objective(end, end, max_tokens=config["max_tokens"], loop_tokens=LOOP_TOKENS)


class Rnn:
    """It is small enough to compute in float32, whatever the precision."""

    tasks: tuple[str, ...] = ("transcribe",)
    detects_language = False
    longest_window = 30.0
    error_bias = 0.45  # Whisper's; it wasn't fitted for this family

    def __init__(self, checkpoint: Checkpoint, precision: Precision, exact: bool) -> None:
        config = checkpoint.json("config.json")
        self._shape, self._device = read_shape(config), precision.device
        self.tokenizer: Tokenizer = ByteLevelTokenizer(checkpoint.tokenizer())
        self.objective = read_objective(config)
        self.languages: tuple[str, ...] = (config["language"],)
        self.default_language: str | None = config["language"]
        self.frame_seconds = math.prod(self._shape.strides) * HOP / SAMPLE_RATE
        self.ctc_share: float = config["ctc_share"]
        self.network = Network(self._shape, config["tokens"])
        tensors = {name: checkpoint.tensor(name) for name in checkpoint.names()}
        try:
            self.network.load_state_dict(tensors)
        except RuntimeError as error:
            raise AsrError(f"{checkpoint.folder}: the weights don't fit config.json") from error
        self.network.to(self._device).eval().requires_grad_(False)

    def batch_limit(self, seconds: float) -> int:
        window_bytes = 16 * (self.objective.end + 1) * (seconds / self.frame_seconds + 1)
        return int(np.clip(_BATCH_BYTES // window_bytes, 1, _BATCH_WINDOWS))

    def encode(self, windows: Sequence[np.ndarray]) -> list[Encoding]:
        samples = [torch.from_numpy(window).to(self._device) for window in windows]
        batch, lengths = self.network.encoder(
            [features(each, self._shape.bands) for each in samples]
        )
        return [
            Encoding(states[:length], length, states.new_zeros(length))
            for states, length in zip(batch, lengths.tolist(), strict=True)
        ]

    def attend(self, encodings: Sequence[Encoding]) -> RnnMemory:
        return RnnMemory(self, encodings)


class RnnMemory:
    def __init__(self, model: Rnn, encodings: Sequence[Encoding]) -> None:
        self.model = model
        self.frames = [encoding.frames for encoding in encodings]
        states = pad_sequence([encoding.states for encoding in encodings], batch_first=True)
        self.bias = padding_bias(torch.tensor(self.frames, device=states.device), states.shape[1])
        self.audio, self.first_state = model.network.decoder.begin(states)
        self.ctc_logits: Tensor = model.network.ctc(states)

    def no_speech(self, best: Sequence[Hypothesis]) -> np.ndarray:
        # No speech is the empty text.
        start = torch.full((len(self.frames),), self.model.objective.start)
        first = RnnDecoder(self).advance(start).softmax(1)
        return first[:, self.model.objective.end].cpu().numpy()

    def languages(self, spans: Sequence[Span] | None = None) -> np.ndarray:
        return np.ones((len(self.frames if spans is None else spans), 1))

    def decoder(self, languages: Sequence[str | None], task: str) -> RnnDecoder:
        return RnnDecoder(self)


class RnnDecoder:
    """Its logits mix the attention decoder's log-probabilities with those of CTC.

    The objective normalizes the mix like any model's logits, so that the search and forced scoring
    get the same CTC term without knowing of it.
    """

    def __init__(self, memory: RnnMemory) -> None:
        self._memory, self._state = memory, memory.first_state
        self._network, self._share = memory.model.network.decoder, memory.model.ctc_share
        self._ctc = CtcPrefixes(memory.ctc_logits, memory.bias) if self._share else None
        self._items = torch.arange(len(memory.frames), device=memory.bias.device)
        self._weights: list[Tensor] = []  # for each step, [rows, positions]

    def advance(self, tokens: Tensor) -> Tensor:
        audio, bias = self._memory.audio, self._memory.bias[self._items]
        tokens = tokens.to(bias.device)
        states, self._state = self._network(tokens, self._state, audio, bias, self._product)
        self._weights.append(self._state.weights.half())
        logits = self._network.output(states)
        if self._ctc is None:
            return logits
        ctc = self._ctc.advance(tokens, self._items, self._product)
        return logits.lerp(ctc.to(logits.device), self._share)

    def select(self, parents: Tensor) -> None:
        parents = parents.to(self._items.device)
        self._items = self._items[parents]
        self._state = State(*(part[parents] for part in self._state))
        if self._ctc is not None:
            self._ctc.select(parents)

    def token_times(self, item: int, hypothesis: Hypothesis) -> TokenTimes:
        rows = hypothesis.rows[:-1]
        weights = torch.stack([self._weights[step][row] for step, row in enumerate(rows)])
        attention = weights[:, : self._memory.frames[item]].float().cpu().numpy()
        return times_from_attention(attention, self._memory.model.frame_seconds)

    rough_token_times = token_times

    def _product(self, rows: Tensor, matrices: Tensor) -> Tensor:
        """As weighted sums of a table's lines, so that no window's matrix is copied for a beam."""
        lines = matrices.shape[1]
        indices = self._items[:, None] * lines + torch.arange(lines, device=self._items.device)
        table = matrices.flatten(0, 1)
        return F.embedding_bag(indices.to(rows.device), table, mode="sum", per_sample_weights=rows)


load = Rnn
