"""Checking a GPU that was chosen automatically against float32 on the CPU."""

import logging
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from asr.audio import SAMPLE_RATE
from asr.cache import cached_tensors
from asr.errors import AsrError, first_line
from asr.models.checkpoints import Checkpoint
from asr.models.families import load_model
from asr.models.interface import Model
from asr.models.precision import Precision, choose_precision
from asr.search import Vocabulary, beam_search

_MOST_DIVERGENCE = 0.1  # nats between the two distributions of the first token


def load_checked(
    checkpoint: Checkpoint, precision: Precision, exact: bool
) -> tuple[Model, Precision]:
    """The model on this device if it works there, and otherwise on the CPU, with a note."""
    on_cpu = Precision(torch.device("cpu"), "float32")

    def expected() -> dict[str, Tensor]:
        return {"logprobs": _trial(load_model(checkpoint, on_cpu, exact))}

    name = f"device-check/{checkpoint.fingerprint()}-{exact}"
    try:
        model = load_model(checkpoint, precision, exact)
        found, right = _trial(model), cached_tensors(name, expected)["logprobs"]
        if not (right.exp() * (right - found)).sum() < _MOST_DIVERGENCE:
            raise ArithmeticError("its results differ from the CPU's")
    except AsrError:
        raise
    except Exception as error:  # a driver, a kernel or our own code can raise anything
        message = "The GPU can't run this model, so the CPU does (%s)"
        logging.getLogger("asr").warning(message, first_line(error))
    else:
        return model, precision
    precision = choose_precision("cpu", None, exact)
    return load_model(checkpoint, precision, exact), precision


def _trial(model: Model) -> Tensor:
    """Run all of a model on a synthetic vowel, and return its first log-probabilities."""
    time = np.arange(2 * SAMPLE_RATE) / SAMPLE_RATE
    vowel = sum(np.sin(2 * np.pi * 120 * n * time * (1 + time / 8)) / n for n in range(1, 20))
    noise = np.random.default_rng(0).normal(0, 0.01, len(time))
    samples = (0.1 * vowel * np.sin(np.pi * time) ** 2 + noise).astype(np.float32)
    memory = model.attend(model.encode([samples]))
    languages, task = [model.default_language or "en"], model.tasks[0]

    objective = replace(model.objective, max_tokens=4, masked_first=(model.objective.end,))
    objective = replace(objective, vocabulary=Vocabulary([model.tokenizer.encode(" ah ha")]))
    decoder = memory.decoder(languages, task)
    [[best, *_]] = beam_search(decoder, objective, width=2)
    memory.no_speech([best])
    if model.tokenizer.decode(best.tokens[:-1]).strip():
        decoder.token_times(0, best)
    logits = memory.decoder(languages, task).advance(torch.tensor([objective.start]))
    return logits[0].float().log_softmax(0).cpu()
