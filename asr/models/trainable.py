"""What a model family supplies to be trained. The trainer knows one from another no further."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from asr.models.interface import Model
from asr.models.tokenizer import Tokenizer
from asr.search import Objective

_PADDING = -1


@dataclass(frozen=True)
class Example:
    features: Tensor  # [frames, bands], from `Trainable.features` and then masked
    samples: int
    tokens: tuple[int, ...]  # without the end token


@dataclass(frozen=True)
class TrainingSetup:
    language: str
    device: torch.device
    seed: int
    scratch: Path  # a folder for files that last as long as the run, once it has begun


class Trainable(Protocol):
    tokenizer: Tokenizer
    objective: Objective
    tensors: dict[str, Tensor]  # live, by name; those that require a gradient learn
    config: dict[str, Any]  # the folder's config.json
    files: dict[str, str]  # the folder's other text files, by name

    def features(self, samples: Tensor) -> Tensor:
        """[frames, bands], 10 ms apart. Padding may follow the audio.

        A family whose encoder is fixed gives the encoder's output, and takes no augmentation.
        """

    def loss(self, batch: Sequence[Example], smoothing: float) -> Tensor:
        """In nats a token."""

    def to_save(self, tensors: dict[str, Tensor]) -> dict[str, Tensor]:
        """The checkpoint's tensors that follow from these values of `self.tensors`."""
        return tensors

    def fixed_shards(self) -> Iterator[dict[str, Tensor]]:
        """The rest of the checkpoint, which is written only once."""
        return iter(())

    def in_memory(self, tensors: dict[str, Tensor]) -> Model | None:
        """The model with these values, where that is much cheaper than saving and loading it."""
        return None


def has_gpu_bfloat16(device: torch.device) -> bool:
    return device.type == "cuda" and torch.cuda.is_bf16_supported(False)


def teacher_tokens(
    batch: Sequence[Example], prompt: Sequence[int], end: int, device: torch.device
) -> tuple[Tensor, Tensor]:
    """A decoder's inputs, and the token that should follow each: both [batch, length]."""
    inputs = [torch.tensor([*prompt, *example.tokens]) for example in batch]
    unscored = [_PADDING] * (len(prompt) - 1)
    targets = [torch.tensor([*unscored, *example.tokens, end]) for example in batch]
    return (
        pad_sequence(inputs, batch_first=True, padding_value=end).to(device),
        pad_sequence(targets, batch_first=True, padding_value=_PADDING).to(device),
    )


def token_loss(
    states: Tensor, targets: Tensor, weight: Tensor, bias: Tensor | None, smoothing: float
) -> Tensor:
    """Cross-entropy through an output layer, which is spared the positions without a target."""
    scored = targets != _PADDING
    logits = F.linear(states[scored], weight, bias).float()
    return F.cross_entropy(logits, targets[scored], label_smoothing=smoothing)
