"""Where a server may listen. Light to import, so that a wrong address is refused at once."""

import ipaddress
import socket

from asr.errors import AsrError, UsageError

KEY_VARIABLE = "ASR_API_KEY"


def is_loopback(host: str | None) -> bool:
    """Whether only this computer has this address. No name but `localhost` is trusted to be."""
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


def listen(host: str, port: int, has_key: bool) -> socket.socket:
    if not (has_key or is_loopback(host)):
        raise UsageError(
            f"other computers could reach {host or 'every address'}, so it needs an API key; "
            f"set {KEY_VARIABLE}"
        )
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise AsrError(f"can't listen on port {port} of {host}: {error.strerror}") from error
    # Connections inherit this. Without it, an answer's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
