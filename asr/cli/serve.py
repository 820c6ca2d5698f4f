"""asr serve"""

import gc
import logging
import os
import signal
import socket
from pathlib import Path
from types import FrameType
from typing import Any

import click

from asr.cli.console import note
from asr.cli.model_flags import Decoding, decoding_flags
from asr.errors import UsageError
from asr.server import check_extra, create_app
from asr.server.addresses import KEY_VARIABLE, listen, url_of
from asr.server.limits import Limits

_POSITIVE = click.FloatRange(min=0, min_open=True)


@click.command()
@click.option(
    "--host",
    default="127.0.0.1",
    show_default=True,
    help=f"The address to listen on. One that other computers can reach needs {KEY_VARIABLE}.",
)
@click.option(
    "--port",
    default=8000,
    type=click.IntRange(0, 65535),
    show_default=True,
    help="0 is any free one.",
)
@click.option(
    "--max-upload-mb",
    default=Limits.upload_mb,
    type=_POSITIVE,
    metavar="MB",
    show_default=True,
    help="The largest upload.",
)
@click.option(
    "--max-hours",
    default=Limits.hours,
    type=_POSITIVE,
    metavar="HOURS",
    show_default=True,
    help="The longest recording.",
)
@click.option(
    "--max-requests",
    default=Limits.requests,
    type=click.IntRange(min=1),
    metavar="N",
    show_default=True,
    help="The most requests at once, waiting ones included.",
)
@click.option(
    "--speaker-model",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="An ONNX model for requests that ask for speakers, in place of the download.",
)
@decoding_flags
def serve(
    decoding: Decoding,
    host: str,
    port: int,
    max_upload_mb: float,
    max_hours: float,
    max_requests: int,
    speaker_model: Path | None,
) -> None:
    """Serve OpenAI's audio API, and a page that transcribes a dropped file.

    If ASR_API_KEY is set, requests need that key.
    """
    check_extra()
    if "task" in decoding.options:
        raise UsageError("serve takes no --task; send translations to /v1/audio/translations")
    api_key = os.environ.get(KEY_VARIABLE) or None
    # Before the model loads, so that a port in use is reported at once. Early clients wait.
    with listen(host, port, has_key=api_key is not None) as listener:
        note("Loading the model.")
        app = create_app(
            decoding.load(),
            api_key=api_key,
            max_upload_mb=max_upload_mb,
            max_hours=max_hours,
            max_requests=max_requests,
            speaker_model=speaker_model,
            **decoding.options,
        )
        gc.freeze()
        _log_requests()
        _run(app, listener)


for _flag in serve.params:
    if isinstance(_flag, click.Option) and _flag.name == "task":
        _flag.hidden = True  # the endpoint chooses it


def _run(app: Any, listener: socket.socket) -> None:
    import uvicorn

    class Server(uvicorn.Server):
        def handle_exit(self, sig: int, frame: FrameType | None) -> None:
            if self.should_exit and sig == signal.SIGINT:
                os._exit(128 + sig)  # uvicorn would print a traceback for each request
            self.should_exit = True

        async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
            if self.server_state.tasks:
                note("Finishing the requests that are under way. Ctrl-C stops at once.")
            await super().shutdown(sockets)

    # Its own log of requests would have their URLs, in which a client may put anything.
    server = Server(uvicorn.Config(app, log_level="error", access_log=False, ws="none"))
    signal.signal(signal.SIGTERM, server.handle_exit)  # until uvicorn has set it itself
    url = url_of(listener)
    note(f"Ready at {url} (OpenAI clients take {url}/v1 as their base URL).")
    server.run([listener])


def _log_requests() -> None:
    handler, log = logging.StreamHandler(), logging.getLogger("asr.server")
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    logging.getLogger("python_multipart").setLevel(logging.CRITICAL)  # it quotes what it can't read
