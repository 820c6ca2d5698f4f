"""Errors in OpenAI's shape."""

import logging
import traceback
from collections.abc import Mapping
from typing import Any

from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse

from asr.errors import AsrError, AudioError, ClusterError, UsageError, printable

_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}}
_LONGEST_MESSAGE = 1000  # characters; a message may quote what the client sent
_log = logging.getLogger(__name__)


class ApiError(Exception):
    """A request that is refused, or that failed. `param` is the field at fault."""

    def __init__(
        self,
        status: int,
        message: str,
        param: str | None = None,
        code: str | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(printable(message[:_LONGEST_MESSAGE]))
        self.status, self.param, self.code = status, param, code
        self._headers = headers or _HEADERS.get(status)

    @property
    def body(self) -> dict[str, Any]:
        kind = "server_error" if self.status >= 500 else "invalid_request_error"
        kind = "rate_limit_error" if self.status == 429 else kind
        param = self.param and printable(self.param)
        return {"error": {"message": str(self), "type": kind, "param": param, "code": self.code}}

    @property
    def response(self) -> JSONResponse:
        return JSONResponse(self.body, self.status, self._headers)


def as_api_error(error: Exception) -> ApiError:
    """What the client is told of any exception. A fault of the server's own is logged too."""
    if isinstance(error, ApiError):
        return error
    if isinstance(error, HTTPException):
        return ApiError(error.status_code, error.detail, headers=error.headers)
    if isinstance(error, AudioError):
        return ApiError(400, str(error), "file", "invalid_audio")
    if isinstance(error, UsageError):
        return ApiError(400, str(error))
    if isinstance(error, AsrError):
        return ApiError(503 if isinstance(error, ClusterError) else 500, str(error))
    # Without the exception's message, which might quote a request.
    frames = "".join(traceback.format_tb(error.__traceback__))
    _log.error("%s, raised at:\n%s", type(error).__name__, frames)
    return ApiError(500, "the server failed; its log says where")
