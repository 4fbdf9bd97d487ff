"""The ASGI application: its routes, and the protections that every response gets."""

import re
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from differentia.server._door import Door
from differentia.server._live_catalog import LiveCatalog
from differentia.server._settings import Settings
from differentia.server.http._calls import Api
from differentia.server.http._openapi import JSON, openapi
from differentia.server.http._operations import OPERATIONS
from differentia.server.http._problems import problem
from differentia.system.addresses import host_of, is_loopback

_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_ABSOLUTE_TARGET = re.compile(rb"https?://(?P<host>[^/]*)(?P<path>.*)", re.IGNORECASE)
_CONTENT_POLICY = (
    b"default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    b"base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
_PROTECTIVE_HEADERS = [
    (b"cache-control", b"no-store"),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"no-referrer"),
    (b"content-security-policy", _CONTENT_POLICY),
]


def application(catalog: LiveCatalog, door: Door, settings: Settings, is_ready: Callable[[], bool]) -> ASGIApp:
    async def health(_: Request) -> Response:
        if door.is_open and is_ready():
            return Response(b'{"status":"SERVING"}', media_type=JSON)
        return problem(503, "SERVER_UNAVAILABLE", "The server is starting or stopping.")

    routes = [
        *_api_routes(Api(catalog, door, settings.cds_threshold)),
        Route("/healthz", health),
        Route("/openapi.json", _serving(openapi, JSON)),
        *_page_routes(),
    ]
    routed = Starlette(routes=routes, exception_handlers={HTTPException: _no_such_operation})
    routed.router.redirect_slashes = False
    app: ASGIApp = routed
    if settings.cors_origin:
        app = CORSMiddleware(
            app,
            allow_origins=settings.cors_origin,
            allow_methods=["GET", "POST"],
            allow_headers=["*"],  # the origin is trusted, and tracers and gateways add headers of their own
            expose_headers=["x-request-id", "retry-after"],
        )
    return partial(_protected, app, settings)


def _api_routes(api: Api) -> list[Route]:
    routes = []
    for operation in OPERATIONS:
        method = "POST" if operation.body else "GET"
        routes.append(Route(operation.path, partial(api.handle, operation), methods=[method]))
    return routes


def _page_routes() -> list[Route]:
    routes = []
    for file in Path(__file__).with_name("page").iterdir():
        if file.suffix in _MEDIA_TYPES:
            path = "/" if file.name == "index.html" else f"/{file.name}"
            routes.append(Route(path, _serving(file.read_bytes, _MEDIA_TYPES[file.suffix])))
    return routes


def _serving(content: Callable[[], bytes], media_type: str) -> Callable[[Request], Awaitable[Response]]:
    async def respond(_: Request) -> Response:
        return Response(content(), media_type=media_type)

    return respond


async def _no_such_operation(_: Request, error: Any) -> Response:
    reason = "NOT_FOUND" if error.status_code == 404 else "INVALID_ARGUMENT"
    return problem(error.status_code, reason, "/openapi.json lists the paths and their methods.", error.headers)


async def _protected(app: ASGIApp, settings: Settings, scope: Scope, receive: Receive, send: Send) -> None:
    """Refuse a request that is for another host, and add the protective headers to every response."""

    async def send_with_headers(message: Message) -> None:
        if message["type"] == "http.response.start":
            message["headers"] = [*message["headers"], *_PROTECTIVE_HEADERS]
        await send(message)

    scope = _in_origin_form(scope)
    if _is_for_another_host(scope, settings):
        app = problem(400, "FOREIGN_HOST", "This server does not answer to that name. Its `http_host=` can add it.")
    elif scope["method"] == "OPTIONS" and scope["path"] == "*":  # HTTP's ping
        app = Response()
    await app(scope, receive, send_with_headers)


def _in_origin_form(scope: Scope) -> Scope:
    """Turn a target such as http://host/path into a path and a Host header, as RFC 9112, section 3.2.2 requires."""
    target = _ABSOLUTE_TARGET.fullmatch(scope["raw_path"])
    if not target:
        return scope
    raw_path = target["path"] or b"/"
    headers = [(name, value) for name, value in scope["headers"] if name != b"host"]
    headers.append((b"host", target["host"]))
    return {**scope, "raw_path": raw_path, "path": unquote(raw_path), "headers": headers}


def _is_for_another_host(scope: Scope, settings: Settings) -> bool:
    """Check the Host header. A site can point its own name at this machine, and reach a server that trusts loopback."""
    knows_its_names = settings.http_host or is_loopback(settings.host)
    if not knows_its_names:
        return False
    header = dict(scope["headers"]).get(b"host")
    if header is None:  # HTTP/1.0 needs none, and browsers always send one
        return False
    host = host_of(header.decode("latin-1")).lower().removesuffix(".")
    names = [name.lower().removesuffix(".") for name in settings.http_host or ()]
    return not is_loopback(host) and host not in names
