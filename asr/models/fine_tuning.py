"""What fine-tuning is the same in for Whisper and Canary."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from asr.errors import UsageError
from asr.files import read_text
from asr.models.checkpoints import Checkpoint
from asr.models.interface import Encoding
from asr.models.layers import TextDecoder, attend, pad_biases
from asr.models.layout import CONFIG, PROCESSOR_FILES
from asr.models.trainable import Example, teacher_tokens, token_loss


def check_language(language: str, known: Collection[str]) -> None:
    if language not in known:
        raise UsageError(f"the model has no language {language!r}; it has: {' '.join(known)}")


def float32_config(checkpoint: Checkpoint) -> dict[str, Any]:
    config = checkpoint.json(CONFIG)
    return config | {key: "float32" for key in ("dtype", "torch_dtype") if key in config}


def copied_files(checkpoint: Checkpoint, *others: str) -> dict[str, str]:
    """The text of the tokenizer's files, and of those that transformers needs to open a model."""
    names = (*checkpoint.tokenizer_files(), *PROCESSOR_FILES, *others)
    return {name: read_text(checkpoint.file(name)) for name in names if checkpoint.has(name)}


@dataclass(frozen=True)
class DecoderLoss:
    """The cross-entropy of texts that a decoder reads whole, each after the same prompt."""

    decoder: TextDecoder
    prompt: Sequence[int]  # with the start token
    end: int
    output_weight: Tensor
    output_bias: Tensor | None = None

    def __call__(
        self, batch: Sequence[Example], encodings: Sequence[Encoding], smoothing: float
    ) -> Tensor:
        audio = pad_sequence([encoding.states for encoding in encodings], batch_first=True)
        bias = pad_biases([encoding.bias for encoding in encodings])
        inputs, targets = teacher_tokens(batch, self.prompt, self.end, audio.device)
        heads, layers = self.decoder.heads, self.decoder.layers
        states = self.decoder(
            inputs,
            0,
            lambda layer, queries, memory: attend(queries, memory, heads, causal=True),
            lambda layer, queries: attend(queries, layers[layer].memorize(audio), heads, bias),
        )
        return token_loss(states, targets, self.output_weight, self.output_bias, smoothing)
