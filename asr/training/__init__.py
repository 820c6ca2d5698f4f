"""The one trainer: an RNN from scratch, or Canary or Whisper on a user's data."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

from asr.errors import AsrError
from asr.training.history import History


@dataclass(frozen=True)
class Trained:
    folder: Path  # for `asr.load` and --model
    history: History


def train(
    config: str | Path | Mapping[str, Any],
    changes: Mapping[str, Any] | None = None,
    *,
    device: str | None = None,
    threads: int | None = None,
    note: Callable[[str], None] = lambda message: None,
    progress: Callable[[str, float, float], None] = lambda stage, done, total: None,
) -> Trained:
    """Train as a TOML file, or a dict of its tables, says. A run that was stopped goes on.

    `changes` replaces settings by name, as in {"training.epochs": 5}. `note` gets a line for each
    epoch and for each utterance that is left out.
    """
    from asr.training.config import read_config

    checked = read_config(config, changes or {})  # before the wait for torch
    _require("torchaudio", "filelock")
    from asr.training.trainer import Listener, run

    return Trained(checked.output, run(checked, device, threads, Listener(note, progress)))


def _require(*modules: str) -> None:
    for module in modules:
        try:
            import_module(module)
        except (ImportError, OSError, RuntimeError) as error:
            if isinstance(error, ModuleNotFoundError) and error.name == module:
                message = f'training needs {module}: pip install ".[train]" in the checkout'
            else:  # as with PyPI's torchaudio beside a torch that was built without CUDA
                cause = str(error).partition("\n")[0]
                message = (
                    f"{module} doesn't load; install it from the same index as torch ({cause})"
                )
            raise AsrError(message) from error
