"""Fine-tuning Whisper: the network that transcribes, over weights that take gradients."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from asr.models.checkpoints import Checkpoint
from asr.models.fine_tuning import DecoderLoss, check_language, copied_files, float32_config
from asr.models.kernels import Linear
from asr.models.tokenizer import ByteLevelTokenizer, Tokenizer
from asr.models.trainable import Example, Trainable, TrainingSetup, has_gpu_bfloat16
from asr.models.weights import fused_bias, fused_weight
from asr.models.whisper.network import EMBEDDING, AudioEncoder, text_decoder
from asr.models.whisper.prompts import Prompts

_EMBEDDING, _OUTPUT = f"{EMBEDDING}.weight", "proj_out.weight"
_SINUSOIDS = "model.encoder.embed_positions.weight"


class TrainableWhisper(Trainable):
    def __init__(self, checkpoint: Checkpoint, setup: TrainingSetup) -> None:
        language, device, prompts = setup.language, setup.device, Prompts(checkpoint)
        check_language(language, tuple(prompts.language_tokens) or ("en",))
        self.config = float32_config(checkpoint)
        self.files = copied_files(checkpoint) | prompts.files_after_training(language)
        self.tokenizer: Tokenizer = ByteLevelTokenizer(checkpoint.tokenizer())
        self.objective = prompts.objective

        self.tensors = {
            name: checkpoint.tensor(name).to(device, torch.float32, copy=True)
            for name in checkpoint.names()
        }
        # transformers would tie such a copy to the embedding again, whatever it had learned.
        if _OUTPUT in self.tensors and self.tensors[_OUTPUT].equal(self.tensors[_EMBEDDING]):
            del self.tensors[_OUTPUT]
        for name, tensor in self.tensors.items():
            tensor.requires_grad_(name != _SINUSOIDS)
        self._device = device
        self._encoder = AudioEncoder(self, self.config, sparse=True)
        self._loss = DecoderLoss(
            text_decoder(self, self.config),
            [*prompts.prompt(language, "transcribe"), self.objective.start],
            self.objective.end,
            self.tensors.get(_OUTPUT, self.tensors[_EMBEDDING]),
        )

    def tensor(self, name: str) -> Tensor:
        return self.tensors[name]

    table = tensor

    def has(self, name: str) -> bool:
        return name in self.tensors

    def linear(self, *layers: str, outliers: bool = False, quantize: bool = True) -> Linear:
        return lambda inputs: F.linear(
            inputs, fused_weight(self.tensor, layers), fused_bias(self, layers)
        )

    def features(self, samples: Tensor) -> Tensor:
        return self._encoder.features(samples)

    def loss(self, batch: Sequence[Example], smoothing: float) -> Tensor:
        features, samples = [each.features for each in batch], [each.samples for each in batch]
        with torch.autocast("cuda", torch.bfloat16, enabled=has_gpu_bfloat16(self._device)):
            return self._loss(batch, self._encoder(features, samples), smoothing)


load = TrainableWhisper
