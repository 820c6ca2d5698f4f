"""Fine-tuning Canary's decoder. The encoder is the one that transcribes, and it runs only once."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor
from xxhash import xxh3_128_hexdigest

from asr.audio.features import to_int16
from asr.models.canary.model import Canary, CanaryText, Encoder, output_name, text_decoder
from asr.models.checkpoints import Checkpoint
from asr.models.conformer import LANGUAGES, plain_encoding
from asr.models.fine_tuning import DecoderLoss, check_language, copied_files, float32_config
from asr.models.interface import Encoding, Model
from asr.models.kernels import has_fast_bfloat16
from asr.models.layout import GENERATION
from asr.models.low_rank import LowRankWeights
from asr.models.precision import Precision, choose_precision
from asr.models.trainable import Example, Trainable, TrainingSetup, has_gpu_bfloat16
from asr.models.weights import PreparedWeights
from asr.tensor_files import write_tensors

_SHARD_BYTES = 500e6  # one shard is in memory while it is written


class TrainableCanary(Trainable):
    def __init__(self, checkpoint: Checkpoint, setup: TrainingSetup) -> None:
        check_language(setup.language, LANGUAGES)
        self._checkpoint, self._setup = checkpoint, setup
        self.config, self.files = float32_config(checkpoint), copied_files(checkpoint, GENERATION)
        text = CanaryText(checkpoint)
        self.tokenizer, self.objective = text.tokenizer, text.objective

        device = setup.device
        self._mixed = has_fast_bfloat16(device) or has_gpu_bfloat16(device)
        precision = Precision(device, "bfloat16" if self._mixed else "float32")
        self._weights = weights = LowRankWeights(checkpoint, precision, setup.seed)
        self._loss = DecoderLoss(
            text_decoder(weights, self.config["decoder_config"], torch.float32),
            [*text.opening, *text.prompt(setup.language, "transcribe"), self.objective.start],
            self.objective.end,
            weights.read(output_name(weights)).to(device, precision.dtype),
            weights.tensor("proj_out.bias"),
        )
        self.tensors = weights.factors

    def features(self, samples: Tensor) -> Tensor:
        with torch.inference_mode():
            [encoding] = self._pretrained.encoder([samples.numpy()])
        return encoding.states.to(torch.float32, copy=True)

    def loss(self, batch: Sequence[Example], smoothing: float) -> Tensor:
        with torch.autocast(self._setup.device.type, torch.bfloat16, enabled=self._mixed):
            return self._loss(batch, [plain_encoding(each.features) for each in batch], smoothing)

    def to_save(self, tensors: dict[str, Tensor]) -> dict[str, Tensor]:
        return self._weights.merged(tensors)

    def fixed_shards(self) -> Iterator[dict[str, Tensor]]:
        shard: dict[str, Tensor] = {}
        for name in sorted(set(self._checkpoint.names()) - self._weights.adapted_names()):
            if sum(each.nbytes for each in shard.values()) >= _SHARD_BYTES:
                yield shard
                shard = {}
            shard[name] = self._weights.read(name)
        yield shard

    @torch.inference_mode()
    def in_memory(self, tensors: dict[str, Tensor]) -> Model:
        precision = self._pretrained.parts.precision
        weights = _ChangedWeights(self._checkpoint, precision, self.to_save(tensors))
        return self._pretrained.with_decoder(weights)

    @cached_property
    def _pretrained(self) -> Canary:
        precision = choose_precision(str(self._setup.device), None)
        with torch.inference_mode():
            model = Canary(self._checkpoint, precision, exact=False)
        model.encoder = _StoredEncoder(model.encoder, self._setup.scratch / "encodings", precision)
        return model


class _ChangedWeights(PreparedWeights):
    """A checkpoint with some tensors replaced. They last one epoch, so nothing is cached."""

    def __init__(
        self, checkpoint: Checkpoint, precision: Precision, changed: dict[str, Tensor]
    ) -> None:
        super().__init__(checkpoint, precision)
        self._changed = changed

    def read(self, name: str) -> Tensor:
        return self._changed[name] if name in self._changed else super().read(name)

    def cached(self, name: str, compute: Callable[[], dict[str, Tensor]]) -> dict[str, Tensor]:
        return compute()


class _StoredEncoder:
    """Keeps each window's encoding in a file: 185 MB for an hour of speech."""

    def __init__(self, encoder: Encoder, folder: Path, precision: Precision) -> None:
        self._encoder, self._folder, self._precision = encoder, folder, precision

    def __call__(self, windows: Sequence[np.ndarray]) -> list[Encoding]:
        # Training keeps its speech in 16 bits, and a window has the same name before and after.
        paths = [self._folder / xxh3_128_hexdigest(to_int16(each).tobytes()) for each in windows]
        new = {path: each for path, each in zip(paths, windows, strict=True) if not path.exists()}
        for path, encoding in zip(new, self._encoder(list(new.values())), strict=True):
            write_tensors(path, {"states": encoding.states}, {})
        device, dtype = self._precision.device, self._precision.dtype
        return [plain_encoding(load_file(path)["states"].to(device, dtype)) for path in paths]


load = TrainableCanary
