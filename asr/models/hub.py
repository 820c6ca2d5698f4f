"""Hugging Face repositories: our names for some, their place in the cache, and requests."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path

from asr.errors import AsrError, UsageError

# name -> (repository, commit). The commit keeps results the same when a repository changes.
_MODELS = {
    "canary": ("nvidia/canary-1b-v2", "d455706339a6b32e1aa40f82c713a482a0c938e2"),
    "parakeet": ("nvidia/parakeet-tdt-0.6b-v3", "541d1f99c6b0c3cd0b11a95167540bb8edefd82b"),
    "tiny": ("openai/whisper-tiny", "169d4a4341b33bc18d8881c4b69c2e104e1cc0af"),
    "base": ("openai/whisper-base", "e37978b90ca9030d5170a5c07aadb050351a65bb"),
    "small": ("openai/whisper-small", "973afd24965f72e36ca33b3055d56a652f456b4d"),
    "medium": ("openai/whisper-medium", "abdf7c39ab9d0397620ccaea8974cc764cd0953e"),
    "tiny.en": ("openai/whisper-tiny.en", "87c7102498dcde7456f24cfd30239ca606ed9063"),
    "base.en": ("openai/whisper-base.en", "911407f4214e0e1d82085af863093ec0b66f9cd6"),
    "small.en": ("openai/whisper-small.en", "e8727524f962ee844a7319d92be39ac1bd25655a"),
    "medium.en": ("openai/whisper-medium.en", "2e98eb6279edf5095af0c8dedb36bdec0acd172b"),
    "large-v2": ("openai/whisper-large-v2", "ae4642769ce2ad8fc292556ccea8e901f1530655"),
    "large-v3": ("openai/whisper-large-v3", "06f233fe06e710322aca913c1bc4249a0d71fce1"),
    "large-v3-turbo": ("openai/whisper-large-v3-turbo", "41f01f3fe87f28c78e2fbf8b568835947dd65ed9"),
}
NAMES = _MODELS | {"large": _MODELS["large-v3"], "turbo": _MODELS["large-v3-turbo"]}
_PINS = dict(_MODELS.values())

_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)
_REVISION = re.compile(r"\w[\w.+-]*(/\w[\w.+-]*)*")  # such as a commit, v1.0 or refs/pr/3


@dataclass(frozen=True)
class Repository:
    id: str
    revision: str  # a commit, a branch or a tag

    @classmethod
    def parse(cls, model: str) -> Repository:
        """One of our names or `org/name`, either with an optional `@revision`."""
        name, pinned, revision = model.partition("@")
        repository = NAMES[name][0] if name in NAMES else name
        if not _ID.fullmatch(repository):
            known = "auto", *NAMES
            similar = get_close_matches(name.lower().removeprefix("whisper-"), known, 1, 0.75)
            raise UsageError(
                f"the model '{model}' is no folder, Hugging Face id or one of {', '.join(known)}"
                + "".join(f". Did you mean {each}?" for each in similar)
            )
        if pinned and not _REVISION.fullmatch(revision):
            raise UsageError(f"the model '{model}' needs a commit, a branch or a tag after its @")
        return cls(repository, revision or _PINS.get(repository, "main"))

    def snapshot(self) -> Path:
        """Where Hugging Face's cache has this revision's files, if it has any.

        This follows the cache's documented layout: the client takes five times as long to import.
        """
        from huggingface_hub import constants

        root = Path(constants.HF_HUB_CACHE).expanduser() / f"models--{self.id.replace('/', '--')}"
        reference = root / "refs" / self.revision
        commit = reference.read_text().strip() if reference.is_file() else self.revision
        return root / "snapshots" / commit

    def absence_marker(self, name: str) -> Path:
        """The empty file by which the cache records that this revision has no file `name`."""
        snapshot = self.snapshot()
        return snapshot.parent.parent / ".no_exist" / snapshot.name / name

    def list_files(self) -> dict[str, int]:
        """The size in bytes of each file at the top of the repository. Folders have size 0."""
        with self._request():
            from huggingface_hub import HfApi

            # Without a network this fails at once, where the listing would retry for 20 s.
            commit = HfApi().model_info(self.id, revision=self.revision, timeout=60).sha
            entries = HfApi().list_repo_tree(self.id, revision=commit)
            return {entry.path: getattr(entry, "size", 0) for entry in entries}

    def fetch(self, name: str) -> Path:
        """Download one file into the cache, unless it is there."""
        with self._request():
            from huggingface_hub import hf_hub_download

            return Path(hf_hub_download(self.id, name, revision=self.revision))

    @contextmanager
    def _request(self) -> Iterator[None]:
        from huggingface_hub import constants, errors

        # Otherwise the client reports torch's version and the tool that runs it, and its transfer
        # library reports statistics. The client reads the variable only when it is imported.
        os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
        constants.HF_HUB_DISABLE_TELEMETRY = True
        try:
            yield
        except errors.HFValidationError as error:
            raise UsageError(f"the model '{self.id}' is no folder or Hugging Face id") from error
        except errors.GatedRepoError as error:
            raise AsrError(
                f"{self.id} is a gated repository. Ask for access at {constants.ENDPOINT}/"
                f"{self.id}, then log in with `hf auth login` or set HF_TOKEN"
            ) from error
        except errors.RepositoryNotFoundError as error:
            raise AsrError(
                f"{self.id} is no folder, and Hugging Face has no public model of that name. "
                "If it is private, log in with `hf auth login` or set HF_TOKEN"
            ) from error
        except errors.RevisionNotFoundError as error:
            raise AsrError(f"{self.id} has no commit, branch or tag '{self.revision}'") from error
        except errors.OfflineModeIsEnabled as error:
            raise AsrError(
                f"{self.id} isn't on this computer and couldn't be downloaded, "
                "because HF_HUB_OFFLINE is set"
            ) from error
        except Exception as error:  # its HTTP client's errors share no base class with its own
            cause = (str(error).strip() or repr(error)).splitlines()[0]
            raise AsrError(
                f"{self.id} isn't on this computer and couldn't be downloaded ({cause}). "
                "Check the network and the free disk space, or give a folder"
            ) from error
