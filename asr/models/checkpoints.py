"""Finding a checkpoint by name, and reading its files."""

from __future__ import annotations

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from safetensors import SafetensorError, safe_open

from asr.errors import AsrError, UsageError

if TYPE_CHECKING:
    from torch import Tensor

_SIZES = ("tiny", "base", "small", "medium")
_NAMES = {
    **{name: name for name in (*_SIZES, *(f"{size}.en" for size in _SIZES))},
    **{name: name for name in ("large-v2", "large-v3", "large-v3-turbo")},
    "large": "large-v3",
    "turbo": "large-v3-turbo",
}
_WEIGHTS, _SHARD_INDEX = "model.safetensors", "model.safetensors.index.json"


@dataclass(frozen=True)
class Checkpoint:
    """A folder in Hugging Face's layout: config.json, tokenizer.json and safetensors."""

    folder: Path

    def file(self, name: str) -> Path:
        if not (self.folder / name).is_file():
            raise AsrError(f"{self.folder}: not a whole checkpoint: {name} is missing")
        return self.folder / name

    def json(self, name: str) -> dict[str, Any]:
        try:
            return json.loads(self.file(name).read_bytes())
        except ValueError as error:
            raise AsrError(f"{self.folder / name}: not valid JSON: {error}") from error

    def tensor(self, name: str) -> Tensor:
        """Mapped from its file: pages are read when touched, and stay until all users are gone."""
        if name not in self._readers:
            raise AsrError(f"{self.folder}: the checkpoint has no tensor {name}")
        return self._readers[name].get_tensor(name)

    def names(self) -> list[str]:
        return list(self._readers)

    def weight_files(self) -> list[Path]:
        if (self.folder / _WEIGHTS).exists() or not (self.folder / _SHARD_INDEX).exists():
            return [self.file(_WEIGHTS)]
        shards = set(self.json(_SHARD_INDEX)["weight_map"].values())
        return [self.file(name) for name in sorted(shards)]

    def fingerprint(self) -> str:
        """Changes whenever one of the checkpoint's files does."""
        paths = [*self.weight_files(), *sorted(self.folder.glob("*.json"))]
        facts = [(path.resolve(), path.stat().st_size, path.stat().st_mtime_ns) for path in paths]
        return hashlib.sha256(repr(facts).encode(errors="replace")).hexdigest()[:16]

    @cached_property
    def _readers(self) -> dict[str, Any]:
        try:
            readers = [safe_open(path, "pt") for path in self.weight_files()]
        except SafetensorError as error:
            raise AsrError(f"{self.folder}: the weights are damaged: {error}") from error
        return {name: reader for reader in readers for name in reader.keys()}  # noqa: SIM118


def find_checkpoint(name: str | Path) -> Checkpoint:
    """A folder, a Whisper size or a Hugging Face id. The network is used on first use only."""
    if (Path(name) / "config.json").is_file() or (Path(name).is_dir() and name not in _NAMES):
        return Checkpoint(Path(name))
    repository = f"openai/whisper-{_NAMES[str(name)]}" if name in _NAMES else str(name)
    if repository.count("/") != 1 or repository.startswith((".", "/")):
        known = ", ".join(_NAMES)
        raise UsageError(f"the model '{name}' is no folder, Hugging Face id or one of {known}")

    from huggingface_hub import try_to_load_from_cache
    from huggingface_hub.errors import HFValidationError

    try:
        config = try_to_load_from_cache(repository, "config.json")
    except HFValidationError as error:
        raise UsageError(f"the model '{name}' is no folder or Hugging Face id") from error
    if isinstance(config, str):
        cached = Checkpoint(Path(config).parent)
        try:
            cached.weight_files(), cached.file("tokenizer.json")
            cached.file("generation_config.json")
        except AsrError:
            pass  # an interrupted download, or another tool's partial one
        else:
            return cached
    return _download(repository)


def _download(repository: str) -> Checkpoint:
    from huggingface_hub import snapshot_download

    # By name: repositories also hold the same weights in other formats and precisions.
    files = ["*config.json", "tokenizer.json", _WEIGHTS, _SHARD_INDEX, "model-*-of-*.safetensors"]
    try:
        return Checkpoint(Path(snapshot_download(repository, allow_patterns=files)))
    except Exception as error:  # its HTTP client's errors share no base class with its own
        cause = (str(error).strip() or repr(error)).splitlines()[0]
        raise AsrError(
            f"{repository} isn't on this computer and couldn't be downloaded. "
            f"Check the name and the network, or give a folder. ({cause})"
        ) from error
