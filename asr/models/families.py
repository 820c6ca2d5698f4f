"""Loading a checkpoint as the model family that its config.json names."""

from importlib import import_module

from asr.errors import AsrError
from asr.models.checkpoints import Checkpoint
from asr.models.interface import Model
from asr.models.precision import Precision
from asr.models.versions import check_version

# model_type -> the module whose `load(checkpoint, precision, exact)` returns a Model.
_FAMILIES = {
    "canary": "asr.models.canary.model",
    "parakeet_tdt": "asr.models.parakeet.model",
    "whisper": "asr.models.whisper.model",
    "rnn": "asr.models.rnn.model",
}


def load_model(checkpoint: Checkpoint, precision: Precision, exact: bool) -> Model:
    check_version(checkpoint)
    family = checkpoint.json("config.json")["model_type"]
    try:
        return import_module(_FAMILIES[family]).load(checkpoint, precision, exact)
    except KeyError as error:
        raise AsrError(f"{checkpoint.folder}: its JSON files lack the key {error}") from error
