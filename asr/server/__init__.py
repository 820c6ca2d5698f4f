"""OpenAI's audio API in front of a recognizer. Importing this needs no `server` extra."""

# Without this, `inspect.signature` fails on the types that only a type checker imports.
from __future__ import annotations

from importlib.util import find_spec
from typing import TYPE_CHECKING, Unpack

from asr.errors import UsageError
from asr.server.limits import Limits

if TYPE_CHECKING:
    from fastapi import FastAPI

    from asr.transcription.options import OptionArguments
    from asr.transcription.recognizer import Recognizer
    from asr.transcription.speakers.request import SpeakerModelPath


def create_app(
    recognizer: Recognizer,
    *,
    api_key: str | None = None,
    max_upload_mb: float = Limits.upload_mb,
    max_hours: float = Limits.hours,
    max_requests: int = Limits.requests,
    speaker_model: SpeakerModelPath = None,
    **options: Unpack[OptionArguments],
) -> FastAPI:
    """The ASGI application of `asr serve`. The model is loaded and warm when this returns.

    Without `api_key`, it answers only on a loopback address. `options` hold for every request
    that doesn't set its own. The recognizer stays the caller's to close.
    """
    check_extra()
    from asr.server.app import build_app
    from asr.server.service import Service

    limits = Limits(max_upload_mb, max_hours, max_requests)
    return build_app(Service(recognizer, options, speaker_model, limits), api_key)


def check_extra() -> None:
    if not all(map(find_spec, ("fastapi", "uvicorn", "python_multipart"))):
        advice = 'pip install ".[server]" in the checkout'
        raise UsageError(f"the server needs the server extra: {advice}")
