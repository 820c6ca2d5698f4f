"""One upload's life: its admission, its work on a thread, its answer, and its end."""

import asyncio
import json
import logging
import threading
import time
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass

from starlette.datastructures import UploadFile
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from asr.server import limits
from asr.server.errors import ApiError, as_api_error
from asr.server.fields import Fields
from asr.server.formats import Json
from asr.server.service import Order, Service
from asr.server.uploads import received_form, upload_of

_KEEP_ALIVE_SECONDS = 15.0  # clients and proxies drop a stream that is silent for long
_STREAM_HEADERS = [
    (b"content-type", b"text/event-stream; charset=utf-8"),
    (b"cache-control", b"no-store"),
    (b"x-accel-buffering", b"no"),  # nginx would hold the events back
]
_GONE = 499  # the status that is logged for a client that left, as nginx has it
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Call:
    """What an endpoint works on."""

    fields: Fields
    order: Order
    name: str  # the client's, for its file
    cancel: threading.Event
    emit: Callable[[Json], None]  # sends an event, if the answer is a stream


@dataclass(frozen=True)
class Endpoint:
    task: str
    # It runs on a thread. Its result is the response, or the last event of a stream.
    work: Callable[[Service, Call], Response | Json]
    is_review: bool = False  # it streams and shows times, whatever the fields say


class Capacity:
    """What all requests share. Only the event loop's thread touches it."""

    def __init__(self, service: Service) -> None:
        self.service, self.requests = service, 0
        self.long_turns = asyncio.Semaphore(limits.LONG_AT_ONCE)
        self._threads = ThreadPoolExecutor(service.limits.requests, "asr-request")

    @contextmanager
    def admitted(self) -> Iterator[None]:
        if self.requests >= (most := self.service.limits.requests):
            message = f"the server has its limit of {most} requests (--max-requests); try again"
            raise ApiError(429, message, code="rate_limit_exceeded")
        self.requests += 1
        try:
            yield
        finally:
            self.requests -= 1

    def on_thread[Result](self, function: Callable[[], Result]) -> Awaitable[Result]:
        return asyncio.wrap_future(self._threads.submit(function))


class Exchange(Response):
    """It reads the request as well as answering it, so that one scope holds the upload."""

    def __init__(self, capacity: Capacity, endpoint: Endpoint) -> None:
        super().__init__()
        self._capacity, self._endpoint = capacity, endpoint
        self._cancel = threading.Event()
        self._is_streaming, self._seconds = False, 0.0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started, status = time.monotonic(), 200
        try:
            with self._capacity.admitted():
                response = await self._handle(scope, receive, send)
        except ClientDisconnect:
            response, status = None, _GONE
        except Exception as exception:
            error = as_api_error(exception)
            response, status = error.body if self._is_streaming else error.response, error.status
        finally:
            self._cancel.set()
        if isinstance(response, Response):
            await response(scope, receive, send)
        elif response is not None:
            ending = _event(response) + b"data: [DONE]\n\n"
            await send({"type": "http.response.body", "body": ending})
        figures = self._endpoint.task, status, self._seconds, time.monotonic() - started
        _log.info("%s %d: %.1f s of audio in %.2f s", *figures)

    async def _handle(self, scope: Scope, receive: Receive, send: Send) -> Response | Json:
        """Closing the upload at the end also stops any reading that a thread is still doing."""
        async with received_form(Request(scope, receive), self._capacity.service.limits) as form:
            work = asyncio.create_task(self._work(Fields.from_form(form), upload_of(form), send))
            gone = asyncio.create_task(_disconnection(receive))
            try:
                await asyncio.wait([work, gone], return_when=asyncio.FIRST_COMPLETED)
                if not work.done():
                    raise ClientDisconnect
                return work.result()
            finally:
                work.cancel()
                gone.cancel()

    async def _work(self, fields: Fields, upload: UploadFile, send: Send) -> Response | Json:
        capacity, endpoint, name = self._capacity, self._endpoint, upload.filename or ""
        order = await capacity.on_thread(
            lambda: capacity.service.order(
                fields, endpoint.task, upload.file, name, endpoint.is_review
            )
        )
        self._seconds = order.seconds
        events: asyncio.Queue[Json | None] = asyncio.Queue()
        loop = asyncio.get_running_loop()

        def emit(event: Json) -> None:
            loop.call_soon_threadsafe(events.put_nowait, event)

        async def run() -> Response | Json:
            call = Call(fields, order, name, self._cancel, emit)
            async with (
                capacity.long_turns if order.seconds > limits.LONG_SECONDS else nullcontext()
            ):
                return await capacity.on_thread(lambda: endpoint.work(capacity.service, call))

        if not (fields.stream or endpoint.is_review):
            return await run()
        running = asyncio.create_task(run())
        running.add_done_callback(lambda _: events.put_nowait(None))
        try:
            await self._stream(events, send)
            return running.result()
        finally:
            running.cancel()

    async def _stream(self, events: asyncio.Queue[Json | None], send: Send) -> None:
        """Send server-sent events until None comes."""
        self._is_streaming = True
        await send({"type": "http.response.start", "status": 200, "headers": _STREAM_HEADERS})
        while True:
            try:
                async with asyncio.timeout(_KEEP_ALIVE_SECONDS):
                    if (event := await events.get()) is None:
                        return
                body = _event(event)
            except TimeoutError:
                body = b":\n\n"  # a comment
            await send({"type": "http.response.body", "body": body, "more_body": True})


async def _disconnection(receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass


def _event(event: Json) -> bytes:
    return f"data: {json.dumps(event)}\n\n".encode()
