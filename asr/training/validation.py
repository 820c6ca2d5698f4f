"""Transcribing with a model in training, by the path that `asr evaluate` takes."""

from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor

from asr.datasets.test_sets import TestSet
from asr.errors import AsrError
from asr.evaluation.scoring import evaluate
from asr.models.trainable import Trainable
from asr.text.equivalences import with_equivalences
from asr.training.config import Config
from asr.training.folder import write_model
from asr.transcription.recognizer import Recognizer, load
from asr.transcription.workers import Setup

# Places the references of long recordings where the model has yet to learn anything.
PLACING_MODEL = "small"


class Validator:
    def __init__(
        self,
        config: Config,
        held_out: TestSet,
        scratch: Path,
        device: torch.device,
        note: Callable[[str], None],
    ) -> None:
        self._config, self._held_out, self._note = config, held_out, note
        self._candidate, self._device = scratch / "model", str(device)
        self._failures: set[str] = set()
        self._normalizer = config.validation.normalizer
        if equivalences := config.validation.equivalences:
            self._normalizer = with_equivalences(equivalences, self._normalizer)

    def before_training(self, pretrained: Trainable | None) -> Recognizer:
        """A recognizer that is good enough to place references."""
        known = pretrained and self._in_memory(pretrained, pretrained.tensors)
        return known or load(self._config.pretrained or PLACING_MODEL, device=self._device)

    def wer(self, model: Trainable, tensors: dict[str, Tensor]) -> float:
        """On the held-out utterances, with these values of the model's tensors."""
        if (recognizer := self._in_memory(model, tensors)) is None:
            write_model(self._candidate, model, tensors)
            recognizer = load(self._candidate, device=self._device, precision="float32")
        with recognizer:
            evaluation = evaluate(
                recognizer,
                self._held_out,
                normalizer=self._normalizer,
                language=self._config.data.language,
                beam_size=self._config.validation.beam_size,
                n_best=1,
            )
        for failed in evaluation.failures:
            if failed.id not in self._failures:
                self._note(f"Held-out {failed.id} counts as deleted: {failed.failure}")
                self._failures.add(failed.id)
        if evaluation.wer is None:
            raise AsrError("the held-out references have no words once they are normalized")
        return evaluation.wer

    def _in_memory(self, model: Trainable, tensors: dict[str, Tensor]) -> Recognizer | None:
        name, loaded = self._config.pretrained, model.in_memory(tensors)
        if name is None or loaded is None:
            return None
        return Recognizer(name, Setup(device=self._device), loaded=loaded)
