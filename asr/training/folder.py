"""A run's folder: the best model at its top, and the run's own files in training/."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from safetensors import SafetensorError, safe_open
from torch import Tensor

from asr.errors import AsrError, UsageError
from asr.files import read_text, write_text
from asr.models.layout import CONFIG, SHARD_INDEX, WEIGHTS
from asr.models.trainable import Trainable
from asr.models.versions import FORMAT_KEY, FORMAT_VERSION
from asr.tensor_files import write_tensors
from asr.training.history import History

_TRAINED_SHARD = "model-trained.safetensors"
_METADATA = {"format": "pt"}


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.records = path / "training"
        self.scratch = self.records / "unfinished"  # removed when the run ends
        self._settings = self.records / "asr-run.json"
        self._history = self.records / "history.json"
        self._state = self.scratch / "state.safetensors"

    def check(self, settings: dict[str, Any]) -> None:
        """Refuse a folder that holds anything but a run with these settings."""
        if not self._settings.is_file():
            files = (each for each in self.path.rglob("*") if not each.is_dir())
            # A run that was killed as it began has left no more than a part of its settings.
            if self.path.is_file() or any(not each.match("training/.*.part") for each in files):
                raise UsageError(f"{self.path}: it holds other files; choose another output folder")
            return
        try:
            before = json.loads(read_text(self._settings))
        except ValueError as error:
            raise AsrError(f"{self._settings}: not valid JSON: {error}") from error
        changes = [
            f"{name} was {before.get(name, 'unset')} and is now {settings.get(name, 'unset')}"
            for name in before | settings
            if before.get(name) != settings.get(name)
        ]
        if changes:
            raise UsageError(
                f"{self.path} holds a run with other settings: {'; '.join(changes)}. "
                "Change them back, or choose another output folder"
            )

    @contextmanager
    def claim(self, settings: dict[str, Any]) -> Iterator[None]:
        """Make the folder this process's alone."""
        self.check(settings)
        if not self._settings.exists():
            write_text(self._settings, json.dumps(settings, indent=1))
        try:
            lock = FileLock(self.records / ".lock").acquire(blocking=False)
        except Timeout as error:
            raise AsrError(f"{self.path}: another process is training into it") from error
        with lock:
            self.check(settings)  # another run may have begun at the same moment
            # What a killed write leaves: our scratch files, and those of safetensors.
            for pattern in (f".{'[0-9a-f]' * 32}.part", ".tmp??????"):
                for left in list(self.path.rglob(pattern)):
                    left.unlink()
            yield

    def finished(self, epochs: int) -> History | None:
        if not self._history.exists():
            return None
        history = History.from_text(read_text(self._history))
        return history if history.finished_epochs == epochs else None

    def save(self, history: History, state: dict[str, Tensor]) -> None:
        """The history goes in one file with the tensors, so that the two can't disagree."""
        write_tensors(self._state, state, {"history": history.to_text()})

    def load(self) -> tuple[History, dict[str, Tensor]] | None:
        if not self._state.exists():
            return None
        try:
            with safe_open(self._state, "pt") as file:
                state = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
                return History.from_text(file.metadata()["history"]), state
        except SafetensorError as error:
            raise AsrError(f"{self._state}: damaged; delete it to start again ({error})") from error

    def publish(self, history: History) -> None:
        history.plot(self.records / "curves.png")
        write_text(self._history, history.to_text())

    def tidy(self) -> None:
        shutil.rmtree(self.scratch, ignore_errors=True)


def write_model(folder: Path, model: Trainable, tensors: dict[str, Tensor]) -> None:
    """Only one file differs from one time to the next, so the folder is never half changed."""
    files: dict[str, str] = {}  # by the name of a tensor
    for number, shard in enumerate(model.fixed_shards(), 1):
        path = folder / f"model-fixed-{number}.safetensors"
        files |= dict.fromkeys(shard, path.name)
        if not path.exists():
            write_tensors(path, shard, _METADATA)
    weights = model.to_save(tensors)
    write_tensors(folder / (_TRAINED_SHARD if files else WEIGHTS), weights, _METADATA)
    if files:
        index = {"metadata": {}, "weight_map": files | dict.fromkeys(weights, _TRAINED_SHARD)}
        write_text(folder / SHARD_INDEX, json.dumps(index, indent=1))
    config = json.dumps(model.config | {FORMAT_KEY: FORMAT_VERSION}, indent=2)
    for name, text in (model.files | {CONFIG: config}).items():
        write_text(folder / name, text)
