"""The model families, by the type that a checkpoint's config.json names. Light to import."""

from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

from asr.errors import AsrError, UsageError
from asr.models.versions import check_version

if TYPE_CHECKING:
    from asr.models.checkpoints import Checkpoint
    from asr.models.interface import Model
    from asr.models.precision import Precision
    from asr.models.trainable import Trainable, TrainingSetup


class Family(NamedTuple):
    """A package whose model.py has `load(checkpoint, precision, exact)`."""

    package: str
    fine_tunes: bool = False  # its trainable.py has `load(checkpoint, setup)`


FAMILIES = {
    "whisper": Family("asr.models.whisper", fine_tunes=True),
    "canary": Family("asr.models.canary", fine_tunes=True),
    "parakeet_tdt": Family("asr.models.parakeet"),
    "rnn": Family("asr.models.rnn"),  # it is only trained from scratch
}


def load_model(checkpoint: Checkpoint, precision: Precision, exact: bool) -> Model:
    family = FAMILIES[_model_type(checkpoint)]
    try:
        return import_module(f"{family.package}.model").load(checkpoint, precision, exact)
    except KeyError as error:
        raise AsrError(f"{checkpoint.folder}: its JSON files lack the key {error}") from error


def load_trainable(checkpoint: Checkpoint, expected: str, setup: TrainingSetup) -> Trainable:
    """A checkpoint of the family `expected`, ready to be fine-tuned."""
    kind = _model_type(checkpoint)
    if not FAMILIES[kind].fine_tunes:
        known = " and ".join(name for name, each in FAMILIES.items() if each.fine_tunes)
        raise UsageError(f"{expected}.model is a {kind} model; only {known} can be fine-tuned")
    if kind != expected:
        raise UsageError(f"{expected}.model is a {kind} model; name it in a [{kind}] table")
    return import_module(f"{FAMILIES[kind].package}.trainable").load(checkpoint, setup)


def _model_type(checkpoint: Checkpoint) -> str:
    check_version(checkpoint)
    return checkpoint.json("config.json")["model_type"]
