"""Receiving a request's form within the limits."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import asynccontextmanager

from starlette.datastructures import FormData, UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import Request

from asr.server import limits
from asr.server.errors import ApiError

_MOST_FIELDS = limits.MAX_TERMS + 200
_MOST_TEXT = 10_000_000  # bytes in all fields but the file, since they are held in memory
_HOW = "send the recording itself as the field 'file' of a multipart/form-data request"


@asynccontextmanager
async def received_form(request: Request, allowed: limits.Limits) -> AsyncIterator[FormData]:
    """A large upload goes to a temporary file with no name, so not even a crash leaves it."""
    if not request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        raise ApiError(400, _HOW, "file")

    def check_size(size: int) -> None:
        if size > allowed.upload_mb * 1e6:
            message = f"the upload is larger than the limit of {allowed.upload_mb:,g} MB"
            raise ApiError(413, f"{message} (--max-upload-mb)", "file", "file_too_large")

    async def body() -> AsyncGenerator[bytes]:
        """A chunked request states no length, so its bytes are counted as they come."""
        size, chunks = 0, request.stream()
        while chunk := await asyncio.wait_for(anext(chunks, b""), limits.STALLED_SECONDS):
            check_size(size := size + len(chunk))
            if sum(len(text) for _, text in parser.items if isinstance(text, str)) > _MOST_TEXT:
                raise ApiError(413, f"the fields hold more than {_MOST_TEXT // 10**6} MB of text")
            yield chunk

    check_size(int(request.headers.get("content-length", 0)))
    parser = MultiPartParser(request.headers, body(), max_files=1, max_fields=_MOST_FIELDS)
    try:
        form = await parser.parse()
    except MultiPartException as error:
        raise ApiError(400, f"the form can't be read: {error.message}") from error
    except TimeoutError as error:
        raise ApiError(408, f"the upload stalled for {limits.STALLED_SECONDS:g} s") from error
    except OSError as error:
        raise ApiError(507, f"the upload can't be stored: {error.strerror}") from error
    try:
        yield form
    finally:
        await form.close()


def upload_of(form: FormData) -> UploadFile:
    if not isinstance(upload := form.get("file"), UploadFile):
        raise ApiError(400, _HOW, "file")
    return upload
