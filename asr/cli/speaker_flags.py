"""The flags of every command that can label speakers."""

from collections.abc import Callable
from pathlib import Path

import click

from asr.audio.folders import is_recording
from asr.errors import UsageError
from asr.transcription.speakers.request import SpeakerRequest


def _checked(context: click.Context, flag: click.Parameter, text: str | None) -> str | None:
    """A wrong value is refused before any model loads."""
    if text is not None:
        if is_recording(Path(text)) and Path(text).is_file():
            raise UsageError(f"--speakers needs auto, a number or names before {text}")
        SpeakerRequest.parse(text)
    return text


def speaker_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Add `speakers` and `speaker_model`, whose values the library takes as they are."""
    speakers = click.option(
        "--speakers",
        metavar="auto|N|NAMES",
        callback=_checked,
        help="Label the speakers. Give auto to count them, their number, or names such as "
        "Ann,Ben in the order in which they first speak.",
    )
    model = click.option(
        "--speaker-model",
        type=click.Path(exists=True, dir_okay=False, path_type=Path),
        help="An ONNX speaker embedding model, in place of the download.",
    )
    return speakers(model(command))
