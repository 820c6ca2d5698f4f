"""Training the RNN from scratch: its tokenizer, and its two losses."""

import math
from collections.abc import Sequence
from typing import Any

import tokenizers
import torch
import torch.nn.functional as F
from torch import Tensor

from asr.models.rnn.model import read_objective, read_shape
from asr.models.rnn.network import Network, features, padding_bias
from asr.models.tokenizer import ByteLevelTokenizer, Tokenizer
from asr.models.trainable import Example, Trainable, teacher_tokens, token_loss

_CAP_SECONDS = 60  # a window may hold as many tokens as this much speech does on average


def learn_tokenizer(texts: Sequence[str], merges: int) -> tokenizers.Tokenizer:
    """Byte-level BPE. Every byte is a token, so that any reference can be scored."""
    alphabet = tokenizers.pre_tokenizers.ByteLevel.alphabet()
    tokenizer = tokenizers.Tokenizer(tokenizers.models.BPE())
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = tokenizers.decoders.ByteLevel()
    trainer = tokenizers.trainers.BpeTrainer(
        vocab_size=len(alphabet) + merges, initial_alphabet=alphabet, show_progress=False
    )
    tokenizer.train_from_iterator(texts, trainer)
    return tokenizer


class TrainableRnn(Trainable):
    def __init__(
        self, settings: dict[str, Any], texts: Sequence[str], seconds: float, device: torch.device
    ) -> None:
        """`settings` are a config's [rnn] table and its language; `texts` last `seconds` in all."""
        learned = learn_tokenizer(texts, settings["merges"])
        self.files = {"tokenizer.json": learned.to_str()}
        self.tokenizer: Tokenizer = ByteLevelTokenizer(learned)
        count = sum(len(self.tokenizer.encode(text)) + 1 for text in texts)
        self.config = {
            "model_type": "rnn",
            **settings,
            "tokens": learned.get_vocab_size() + 1,
            "max_tokens": math.ceil(_CAP_SECONDS * count / seconds),
        }
        self.objective = read_objective(self.config)
        self._device = device
        self._network = Network(read_shape(self.config), self.config["tokens"], settings["dropout"])
        self.tensors: dict[str, Tensor] = self._network.to(device).state_dict(keep_vars=True)

    def features(self, samples: Tensor) -> Tensor:
        return features(samples, self.config["bands"])

    def loss(self, batch: Sequence[Example], smoothing: float) -> Tensor:
        states, lengths = self._network.encoder([each.features.to(self._device) for each in batch])
        end, decoder = self.objective.end, self._network.decoder
        inputs, targets = teacher_tokens(batch, [self.objective.start], end, self._device)

        audio, state = decoder.begin(states)
        bias, steps = padding_bias(lengths, states.shape[1]), []
        for tokens in inputs.T:
            step, state = decoder(tokens, state, audio, bias, _product)
            steps.append(step)
        output = decoder.output
        attention = token_loss(
            torch.stack(steps, 1), targets, output.weight, output.bias, smoothing
        )

        # CTC makes the encoder align sounds with tokens long before attention could teach it to.
        counts = torch.tensor([len(example.tokens) for example in batch])
        logprobs = self._network.ctc(states).log_softmax(2).transpose(0, 1)
        ctc = F.ctc_loss(logprobs, inputs[:, 1:], lengths, counts, end, "sum", zero_infinity=True)
        return attention.lerp(ctc / (counts + 1).sum().item(), self.config["ctc_weight"])


def _product(rows: Tensor, matrices: Tensor) -> Tensor:
    return (rows[:, None] @ matrices)[:, 0]
