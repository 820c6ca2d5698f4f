"""Gradient descent on a model's tensors, with all the state that resuming needs."""

import math
from collections import defaultdict
from collections.abc import Sequence

import torch
from torch import Tensor

from asr.errors import AsrError
from asr.models.trainable import Example, Trainable
from asr.training.config import Schedule

_LARGEST_GRADIENT = 1.0  # its norm


class Learner:
    def __init__(self, model: Trainable, schedule: Schedule) -> None:
        self._model, self._schedule = model, schedule
        self._learning = {name: each for name, each in model.tensors.items() if each.requires_grad}
        # Gains and biases don't decay.
        matrices = [each for each in self._learning.values() if each.dim() > 1]
        vectors = [each for each in self._learning.values() if each.dim() <= 1]
        groups: list[dict] = [{"params": matrices}, {"params": vectors, "weight_decay": 0.0}]
        self._optimizer = torch.optim.AdamW(
            groups,
            betas=(0.9, 0.98),
            weight_decay=schedule.weight_decay,
            fused=True,
        )
        self._averages = {
            name: tensor.detach().clone()
            for name, tensor in model.tensors.items()
            if schedule.averaging and tensor.is_floating_point()
        }

    def learn(self, batch: Sequence[Example], step: int, done: float) -> float:
        """Take the step numbered `step`, which lies a share `done` into the run. Gives the loss."""
        schedule = self._schedule
        if done < schedule.warmup:
            scale = done / schedule.warmup
        else:
            scale = (1 - done) / (1 - schedule.warmup)
        for group in self._optimizer.param_groups:
            group["lr"] = schedule.learning_rate * scale

        loss = self._model.loss(batch, schedule.label_smoothing)
        loss.backward()
        norm = torch.nn.utils.clip_grad_norm_(self._learning.values(), _LARGEST_GRADIENT)
        if not math.isfinite(norm):
            raise AsrError(
                f"training diverged at step {step + 1}; "
                "start again in another folder, with a lower training.learning_rate"
            )
        self._optimizer.step()
        self._optimizer.zero_grad()
        # Early on, the average is short: it would otherwise be mostly the untrained weights.
        rate = max(1 - schedule.averaging, 10 / (step + 10))
        for name, average in self._averages.items():
            average.lerp_(self._model.tensors[name].detach(), rate)
        return loss.item()

    def weights(self) -> dict[str, Tensor]:
        """Those to transcribe with."""
        return self._model.tensors | self._averages

    def state(self) -> dict[str, Tensor]:
        parts = {"weight": self._model.tensors, "average": self._averages}
        for index, moments in self._optimizer.state_dict()["state"].items():
            parts[str(index)] = moments
        return {f"{part}/{name}": each[name] for part, each in parts.items() for name in each}

    @torch.no_grad()
    def restore(self, state: dict[str, Tensor]) -> None:
        parts: dict[str, dict[str, Tensor]] = defaultdict(dict)
        for key, tensor in state.items():
            part, name = key.split("/", 1)
            parts[part][name] = tensor.clone()
        for part, tensors in (("weight", self._model.tensors), ("average", self._averages)):
            for name, tensor in parts.pop(part, {}).items():
                tensors[name].copy_(tensor)
        moments = {int(index): each for index, each in parts.items()}
        self._optimizer.load_state_dict(self._optimizer.state_dict() | {"state": moments})
