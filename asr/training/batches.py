"""Batches of like length, at perturbed speeds and with SpecAugment's masks."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torchaudio.transforms import SpecAugment, Speed

from asr.audio import SAMPLE_RATE
from asr.audio.features import HOP
from asr.models.trainable import Example, Trainable
from asr.training.config import Augmentation, Config
from asr.training.speech import LONGEST, Speech

_JITTER = 0.05  # of the lengths that are sorted, so that each epoch has other batches


class Draw(NamedTuple):
    utterance: int
    speed: float


def plan_epoch(lengths: Mapping[int, int], config: Config, epoch: int) -> list[list[Draw]]:
    """Each utterance once, given its samples. The plan follows from the seed and the epoch."""
    random = np.random.default_rng([config.seed, epoch])
    utterances, samples = list(lengths), np.array(list(lengths.values()))
    speeds = random.choice(config.augmentation.speeds, len(samples))
    speeds[samples / speeds >= LONGEST] = 1
    seconds = samples / speeds / SAMPLE_RATE
    batches: list[list[Draw]] = []
    longest = np.inf
    for at in np.argsort(seconds * random.uniform(1 - _JITTER, 1 + _JITTER, len(seconds))):
        longest = max(longest, seconds[at])
        if not batches or longest * (len(batches[-1]) + 1) > config.training.batch_seconds:
            batches.append([])
            longest = seconds[at]
        batches[-1].append(Draw(utterances[at], float(speeds[at])))
    return [batches[at] for at in random.permutation(len(batches))]


class Examples:
    """Makes what a model learns from. Masks come from torch's random numbers."""

    def __init__(
        self,
        model: Trainable,
        speech: Speech,
        tokens: Mapping[int, tuple[int, ...]],
        settings: Augmentation,
    ) -> None:
        self._model, self._speech, self._tokens, self._settings = model, speech, tokens, settings
        # Speed rounds its source rate down, so that 0.57 * 16000 would be 9119 and not 9120.
        self._speeds = {each: Speed(SAMPLE_RATE, each + 1e-9) for each in {1.0, *settings.speeds}}
        self.lengths = {utterance: int(speech.lengths[utterance]) for utterance in tokens}

    def __call__(self, draw: Draw) -> Example:
        samples, _ = self._speeds[draw.speed](torch.from_numpy(self._speech[draw.utterance]))
        features = self._model.features(samples)
        frames = len(samples) // HOP  # any padding after these stays silent
        features[:frames] = self._masked(features[:frames])
        return Example(features, len(samples), self._tokens[draw.utterance])

    def _masked(self, features: Tensor) -> Tensor:
        settings, rate = self._settings, SAMPLE_RATE / HOP
        frames, bands = features.shape
        masks = SpecAugment(
            n_time_masks=round(settings.time_masks_per_second * frames / rate),
            time_mask_param=min(round(settings.time_mask_seconds * rate), frames),
            n_freq_masks=settings.band_masks,
            freq_mask_param=round(settings.band_mask_share * bands),
        )
        return masks(features.T).T
