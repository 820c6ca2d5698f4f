"""Fine-tuning Whisper: the network that transcribes, over weights that take gradients."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from asr.errors import UsageError
from asr.files import read_text
from asr.models.checkpoints import Checkpoint
from asr.models.kernels import Linear
from asr.models.layers import attend, pad_biases
from asr.models.layout import PROCESSOR_FILES
from asr.models.tokenizer import ByteLevelTokenizer, Tokenizer
from asr.models.trainable import Example, teacher_tokens, token_loss
from asr.models.weights import fused_bias, fused_weight
from asr.models.whisper.network import EMBEDDING, AudioEncoder, text_decoder
from asr.models.whisper.prompts import Prompts

_EMBEDDING, _OUTPUT = f"{EMBEDDING}.weight", "proj_out.weight"
_SINUSOIDS = "model.encoder.embed_positions.weight"


class TrainableWhisper:
    def __init__(self, checkpoint: Checkpoint, language: str, device: torch.device) -> None:
        self.config = checkpoint.json("config.json")
        if self.config.get("model_type") != "whisper":
            raise UsageError(f"{checkpoint.folder}: not a Whisper model")
        self.config |= {key: "float32" for key in ("dtype", "torch_dtype") if key in self.config}
        paths = [
            checkpoint.folder / name for name in (*checkpoint.tokenizer_files(), *PROCESSOR_FILES)
        ]
        self.files = {path.name: read_text(path) for path in paths if path.is_file()}
        self.tokenizer: Tokenizer = ByteLevelTokenizer(checkpoint.tokenizer())

        prompts = Prompts(checkpoint)
        if language not in (known := tuple(prompts.language_tokens) or ("en",)):
            raise UsageError(f"the model has no language {language!r}; it has: {' '.join(known)}")
        self.files |= prompts.files_after_training(language)
        self.objective = prompts.objective
        self._prompt = [*prompts.prompt(language, "transcribe"), self.objective.start]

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
        self._decoder = text_decoder(self, self.config)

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
        mixed = self._device.type == "cuda" and torch.cuda.is_bf16_supported(False)
        with torch.autocast("cuda", torch.bfloat16, enabled=mixed):
            inputs, targets = teacher_tokens(batch, self._prompt, self.objective.end, self._device)
            output = self.tensors.get(_OUTPUT, self.tensors[_EMBEDDING])
            return token_loss(self._states(batch, inputs), targets, output, None, smoothing)

    def _states(self, batch: Sequence[Example], tokens: Tensor) -> Tensor:
        encodings = self._encoder(
            [each.features for each in batch], [each.samples for each in batch]
        )
        audio = pad_sequence([encoding.states for encoding in encodings], batch_first=True)
        bias = pad_biases([encoding.bias for encoding in encodings])
        heads, layers = self._decoder.heads, self._decoder.layers
        return self._decoder(
            tokens,
            0,
            lambda layer, queries, memory: attend(queries, memory, heads, causal=True),
            lambda layer, queries: attend(queries, layers[layer].memorize(audio), heads, bias),
        )
