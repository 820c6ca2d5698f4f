"""The version of the model folders that training writes."""

from typing import TYPE_CHECKING

from asr.errors import AsrError

if TYPE_CHECKING:
    from asr.models.checkpoints import Checkpoint

FORMAT_KEY, FORMAT_VERSION = "asr_format_version", 1  # in config.json; other tools' have none


def check_version(checkpoint: Checkpoint) -> None:
    version = checkpoint.json("config.json").get(FORMAT_KEY, FORMAT_VERSION)
    if not isinstance(version, int) or version > FORMAT_VERSION:
        raise AsrError(
            f"{checkpoint.folder}: its format version is {version!r}, and this asr reads up to "
            f"{FORMAT_VERSION}; upgrade asr-beam"
        )
