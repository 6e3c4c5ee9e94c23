"""What every route needs from HTTP: a body in, JSON or a stream out, and errors in the caller's format."""

from collections.abc import Awaitable, Callable, Mapping
from typing import Any, TypeVar

import msgspec
from fastapi import Request, Response
from starlette.types import Receive, Scope, Send

from app.api.bodies import parse_body, receive_body
from app.api.formats.base import Exchange
from app.caller import Origin
from app.errors import GatewayError
from app.upstream.client import VIA_HEADER

T = TypeVar("T")

# nginx would otherwise hold a stream back until its buffer fills.
_STREAM_HEADERS = [
    (b"content-type", b"text/event-stream"),
    (b"cache-control", b"no-cache"),
    (b"x-accel-buffering", b"no"),
]
# Agents allow 120 s of silence or more, and proxies 30 s or more.
HEARTBEAT_S = 10
INTERNAL_ERROR = (500, "internal_error", "The gateway failed. Its log has the cause.")


def origin_of(scope: Scope) -> Origin:
    caller, headers = scope["state"]["caller"], scope["state"]["headers"]
    return Origin(
        caller, headers.get(VIA_HEADER, ""), headers.get("traceparent", ""), headers.get("tracestate", "")
    )


async def read_body(request: Request, parse: Callable[[bytes], T]) -> T:
    with request.app.state.memory.share() as share:
        return await parse_body(await receive_body(request.scope, request.receive, share), parse)


def json_response(body: Any, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(msgspec.json.encode(body), status, headers, "application/json")


async def send_json(send: Send, body: Any, status: int, headers: Mapping[str, str]) -> None:
    encoded = msgspec.json.encode(body)
    described = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(encoded))]
    await send({"type": "http.response.start", "status": status, "headers": described + _encoded(headers)})
    await write(send, encoded, more=False)


def send_error(
    send: Send, error: GatewayError, wire: type[Exchange], headers: Mapping[str, str], **beside: object
) -> Awaitable[None]:
    return send_json(send, wire.error_body(error) | beside, error.status, {**error.headers, **headers})


async def disconnected(receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass


def start_stream(send: Send, headers: Mapping[str, str] | None = None) -> Awaitable[None]:
    fields = _STREAM_HEADERS + _encoded(headers or {})
    return send({"type": "http.response.start", "status": 200, "headers": fields})


def write(send: Send, frames: bytes, *, more: bool = True) -> Awaitable[None]:
    return send({"type": "http.response.body", "body": frames, "more_body": more})


def _encoded(headers: Mapping[str, str]) -> list[tuple[bytes, bytes]]:
    return [(name.lower().encode(), value.encode()) for name, value in headers.items()]
