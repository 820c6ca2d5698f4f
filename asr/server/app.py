"""The routes."""

import time
from collections.abc import Awaitable, Callable
from importlib.resources import files

from fastapi import APIRouter, Depends, FastAPI, Request
from starlette.exceptions import HTTPException
from starlette.responses import HTMLResponse, Response

from asr.reports.html.review import render_review
from asr.reports.html.templating import environment
from asr.server import formats
from asr.server.access import Access
from asr.server.errors import ApiError, as_api_error
from asr.server.exchange import Call, Capacity, Endpoint, Exchange
from asr.server.formats import Json
from asr.server.service import Service
from asr.transcripts.transcript import Segment

# The review page takes this one's place in the tab, so the policy has to allow what both need.
_PAGE_POLICY = (
    "default-src 'none'; connect-src 'self'; img-src data:; media-src blob:; "
    "style-src 'unsafe-inline'; script-src 'unsafe-inline'; frame-ancestors 'none'"
)


def build_app(service: Service, api_key: str | None) -> FastAPI:
    access, capacity, started = Access(api_key), Capacity(service), int(time.time())
    app = FastAPI(
        openapi_url=None,  # and so no pages of documentation, which load scripts from other sites
        dependencies=[Depends(access.check_site)],
        exception_handlers={ApiError: _refuse, HTTPException: _refuse},
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    template = (files(__package__) / "upload.html").read_text(encoding="utf-8")
    page = environment().from_string(template).render(needs_key=access.needs_key)

    @app.get("/")
    async def upload_page() -> Response:
        return HTMLResponse(page, headers={"Content-Security-Policy": _PAGE_POLICY})

    @app.api_route("/health", methods=["GET", "HEAD"])
    async def health() -> Json:
        return {"status": "ok", "requests": capacity.requests}

    private = APIRouter(dependencies=[Depends(access.check_key)])

    def described(name: str) -> Json:
        return {"id": name, "object": "model", "created": started, "owned_by": "asr"}

    @private.get("/v1/models")
    async def models() -> Json:
        return {"object": "list", "data": list(map(described, service.models))}

    @private.get("/v1/models/{name:path}")
    async def model(name: str) -> Json:
        service.check_model(name)
        return described(name)

    def route(endpoint: Endpoint) -> Callable[[], Awaitable[Response]]:
        async def exchange() -> Response:
            return Exchange(capacity, endpoint)

        return exchange

    private.post("/v1/audio/transcriptions")(route(Endpoint("transcribe", _answer)))
    private.post("/v1/audio/translations")(route(Endpoint("translate", _answer)))
    private.post("/review")(route(Endpoint("transcribe", _review, is_review=True)))
    app.include_router(private)
    return app


async def _refuse(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException) and error.status_code == 404:
        error = ApiError(404, "there is no such path; a client's base URL ends in /v1")
    return as_api_error(error).response


def _answer(service: Service, call: Call) -> Response | Json:
    if not call.fields.stream:
        return formats.response(service.transcribe(call.order, call.cancel), call.fields)
    events = formats.Events(call.fields)

    def announce(segment: Segment) -> None:
        for event in events.of_segment(segment):
            call.emit(event)

    return events.last(service.transcribe(call.order, call.cancel, announce))


def _review(service: Service, call: Call) -> Json:
    """For the page at `/`: the share that is done, and then the review page."""

    def progress(seconds: float, _: float) -> None:
        call.emit({"done": min(seconds / call.order.seconds, 1)})

    transcript = service.transcribe(call.order, call.cancel, progress=progress)
    return {"page": render_review(transcript, call.order.source, call.name or "recording")}
