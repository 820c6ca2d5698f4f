"""Who may use the server."""

import hmac
import re

from starlette.requests import Request

from asr.errors import UsageError
from asr.server.addresses import KEY_VARIABLE, is_loopback
from asr.server.errors import ApiError

_HOST = re.compile(r"(?:\[(.*)\]|([^:]*))(?::\d*)?")  # an IPv6 address is in brackets


class Access:
    def __init__(self, api_key: str | None) -> None:
        if api_key is not None and not re.fullmatch(r"[!-~]+", api_key):
            raise UsageError("an API key is one or more ASCII characters, with no spaces")
        self._key = api_key

    @property
    def needs_key(self) -> bool:
        return self._key is not None

    async def check_site(self, request: Request) -> None:
        """Refuse pages of other sites, and without a key, all that is not this computer."""
        host, origin = request.headers.get("host", "").lower(), request.headers.get("origin")
        # A site can point its own name at 127.0.0.1, but its requests still carry that name.
        if not self.needs_key and not (_names_loopback(host) and _came_to_loopback(request)):
            advice = f"to use any other name or address, start it with {KEY_VARIABLE} set"
            raise ApiError(403, f"this server answers only as localhost or 127.0.0.1; {advice}")
        # A proxy may change the host. Only the browser itself can set Sec-Fetch-Site.
        is_own = request.headers.get("sec-fetch-site") == "same-origin"
        if origin is not None and origin.partition("://")[2].lower() != host and not is_own:
            raise ApiError(403, "a web page from another origin can't use this server")

    async def check_key(self, request: Request) -> None:
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        if self._key is None:
            return
        matches = hmac.compare_digest(given.strip().encode(), self._key.encode())
        if not matches or scheme.lower() != "bearer":
            message = "the API key is wrong or missing; send it as Authorization: Bearer KEY"
            raise ApiError(401, message, code="invalid_api_key")


def _names_loopback(host: str) -> bool:
    return bool((match := _HOST.fullmatch(host)) and is_loopback(match[1] or match[2]))


def _came_to_loopback(request: Request) -> bool:
    """A program may have put the app on any address. A Unix socket has no port."""
    address, port = request.scope.get("server") or (None, None)
    return port is None or is_loopback(address)
