"""Finding a checkpoint by name, and reading its files."""

import json
import logging
import os
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import tokenizers
from safetensors import SafetensorError, safe_open

from asr.cache import content_key, state_key
from asr.errors import AsrError, UsageError
from asr.files import read_text
from asr.models import layout
from asr.models.families import FAMILIES
from asr.models.hub import NAMES, Repository

if TYPE_CHECKING:
    from torch import Tensor

_log = logging.getLogger("asr")


@dataclass(frozen=True)
class Checkpoint:
    """A folder in Hugging Face's layout: config.json, a tokenizer and safetensors."""

    folder: Path

    def has(self, name: str) -> bool:
        return (self.folder / name).is_file()

    def file(self, name: str) -> Path:
        if not self.has(name):
            raise layout.missing_file(self.folder, name)
        return self.folder / name

    def json(self, name: str) -> dict[str, Any]:
        try:
            content = json.loads(read_text(self.file(name)))
        except (ValueError, RecursionError) as error:
            raise AsrError(f"{self.folder / name}: not valid JSON: {error}") from error
        if not isinstance(content, dict):
            raise AsrError(f"{self.folder / name}: not a JSON object")
        return content

    def tokenizer(self) -> tokenizers.Tokenizer:
        """A new tokenizer, from tokenizer.json or else from vocab.json and merges.txt."""
        names = self.tokenizer_files()
        try:
            if layout.TOKENIZER in names:
                return tokenizers.Tokenizer.from_str(read_text(self.file(layout.TOKENIZER)))
            return self._byte_level_tokenizer()
        except AsrError:
            raise
        except Exception as error:  # tokenizers has no error class of its own
            raise AsrError(f"{self.folder}: {' or '.join(names)} is damaged: {error}") from error

    def tokenizer_files(self) -> list[str]:
        return layout.tokenizer_files(self.folder, self._file_names())

    def tensor(self, name: str) -> Tensor:
        """Mapped from its file: pages are read when touched, and stay until all users are gone."""
        return self._get(self._mapped, name)

    def read(self, name: str) -> Tensor:
        """A copy, which leaves no pages of the file in this process's memory."""
        return self._get(self._unmapped, name)

    def names(self) -> list[str]:
        return list(self._mapped)

    def weight_names(self) -> list[str]:
        """The names of the files that hold the weights, whether they are present or not."""
        if self.has(layout.WEIGHTS) or not self.has(layout.SHARD_INDEX):
            return [layout.WEIGHTS]
        shards = self.json(layout.SHARD_INDEX).get("weight_map")
        if not isinstance(shards, dict) or not shards:
            raise AsrError(f"{self.folder / layout.SHARD_INDEX}: it has no weight_map")
        return sorted(set(map(str, shards.values())))

    def weight_files(self) -> list[Path]:
        return [self.file(name) for name in self.weight_names()]

    def fingerprint(self) -> str:
        """Changes whenever a file that affects the text does. It doesn't read the weights."""
        settings = [self.folder / name for name in layout.SETTINGS_FILES if self.has(name)]
        return state_key([*self.weight_files(), *settings])

    def weights_key(self) -> str:
        """The same for equal weights in any folder. They are read once, and after any change."""
        return content_key(self.weight_files())

    def check(self) -> None:
        """Refuse a folder that isn't a whole checkpoint, and say what it is."""
        layout.check_weights_format(self.folder, self._file_names())
        layout.check_config(self.folder, self.json(layout.CONFIG))
        self.weight_files()
        self.tokenizer_files()

    def _file_names(self) -> list[str]:
        try:
            return [path.name for path in self.folder.iterdir() if path.exists()]
        except OSError as error:
            raise AsrError(f"{self.folder}: {error.strerror}") from error

    def _byte_level_tokenizer(self) -> tokenizers.Tokenizer:
        lines = read_text(self.file(layout.MERGES)).split("\n")
        merges = [line.split() for line in lines if line and not line.startswith("#version")]
        model = tokenizers.models.BPE(self.json(layout.VOCAB), [(a, b) for a, b in merges])
        tokenizer = tokenizers.Tokenizer(model)
        tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
        tokenizer.decoder = tokenizers.decoders.ByteLevel()
        added = self.json(layout.ADDED_TOKENS) if self.has(layout.ADDED_TOKENS) else {}
        tokenizer.add_special_tokens(sorted(added, key=added.__getitem__))  # numbered in order
        return tokenizer

    def _get(self, readers: dict[str, Any], name: str) -> Tensor:
        if name not in readers:
            raise AsrError(f"{self.folder}: the checkpoint has no tensor {name}")
        return readers[name].get_tensor(name)

    @cached_property
    def _mapped(self) -> dict[str, Any]:
        return self._readers("mmap")

    @cached_property
    def _unmapped(self) -> dict[str, Any]:
        return self._readers("pread")

    def _readers(self, backend: str) -> dict[str, Any]:
        try:
            readers = [safe_open(path, "pt", backend=backend) for path in self.weight_files()]
        except (SafetensorError, OSError) as error:
            raise AsrError(
                f"{self.folder}: the weights are damaged or can't be read ({error}). "
                "Download them again, or run `git lfs pull` if this is a git clone"
            ) from error
        return {name: reader for reader in readers for name in reader.keys()}  # noqa: SIM118


def find_checkpoint(name: str | Path) -> Checkpoint:
    """A folder, one of our names, or `org/name[@revision]`. Only a first use needs the network."""
    if _is_local(name):
        return _open_folder(Path(name).expanduser())
    repository = Repository.parse(str(name))
    return _cached(repository) or _download(repository)


def _is_local(name: str | Path) -> bool:
    # A folder of recordings that happens to be called "small" doesn't hide the model.
    path = os.path.expanduser(Path(name, layout.CONFIG) if str(name) in NAMES else name)  # noqa: PTH111
    return os.path.exists(path)  # noqa: PTH110 (Path takes "" for ".")


def _open_folder(path: Path) -> Checkpoint:
    if not path.is_dir():
        if path.suffix in (".bin", ".pt", ".gguf", ".onnx", ".nemo"):
            layout.check_weights_format(path, [path.name])
        raise UsageError(f"the model '{path}' is a file; give the checkpoint's folder")
    checkpoint = Checkpoint(path)
    checkpoint.check()
    return checkpoint


def _cached(repository: Repository) -> Checkpoint | None:
    checkpoint = Checkpoint(repository.snapshot())
    try:
        checkpoint.check()
    except AsrError:
        return None  # no download, an interrupted one, or another tool's partial one
    # Without its generation settings a Whisper is prompted differently, so they may be missing
    # here only if the repository has none.
    if checkpoint.json(layout.CONFIG)["model_type"] != "whisper":
        return checkpoint
    known = (
        checkpoint.has(layout.GENERATION) or repository.absence_marker(layout.GENERATION).exists()
    )
    return checkpoint if known else None


def _download(repository: Repository) -> Checkpoint:
    """Fetch by name, since repositories also hold the weights in other formats and precisions."""
    sizes = repository.list_files()
    layout.check_weights_format(repository.id, sizes)
    if layout.CONFIG not in sizes:
        raise layout.missing_file(repository.id, layout.CONFIG)
    checkpoint = Checkpoint(repository.fetch(layout.CONFIG).parent)
    config = checkpoint.json(layout.CONFIG)
    layout.check_config(repository.id, config)
    names = layout.tokenizer_files(repository.id, sizes)
    if FAMILIES[config["model_type"]].fine_tunes:
        names += [name for name in (layout.GENERATION, *layout.PROCESSOR_FILES) if name in sizes]

    # All the files come from one commit, even if the branch moves on meanwhile.
    commit = Repository(repository.id, checkpoint.folder.name)
    if layout.WEIGHTS not in sizes:
        commit.fetch(layout.SHARD_INDEX)
    names += checkpoint.weight_names()
    if absent := [name for name in names if name not in sizes]:
        raise layout.missing_file(repository.id, absent[0])

    if needed := [name for name in names if not checkpoint.has(name)]:
        size = _format_size(sum(sizes[name] for name in needed))
        _log.warning("Downloading %s (%s). This is needed only once.", repository.id, size)
    for name in needed:
        commit.fetch(name)
    if layout.GENERATION not in sizes:
        with suppress(OSError):
            marker = commit.absence_marker(layout.GENERATION)
            marker.parent.mkdir(parents=True, exist_ok=True)
            marker.touch()
    return checkpoint


def _format_size(size: int) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{max(size / 1e6, 1):.0f} MB"
