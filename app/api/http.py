"""What every route needs from HTTP: a bounded body, JSON out, and errors in the caller's format."""

import codecs
import re
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, TypeVar

import msgspec
from fastapi import Request, Response
from starlette.types import Receive, Send

from app.api.formats.base import Exchange, Json
from app.chat.limits import MAX_BODY_BYTES, TOO_DEEP
from app.errors import GatewayError, invalid

T = TypeVar("T")

# nginx would otherwise hold a stream back until its buffer fills.
_STREAM_HEADERS = {
    "content-type": "text/event-stream",
    "cache-control": "no-cache",
    "x-accel-buffering": "no",
}
HEARTBEAT_S = 10
# JavaScript writes this when it has cut a string in the middle of an emoji.
_LONE_SURROGATE = re.compile(rb"\\ud[89ab]..(?!\\ud[c-f])", re.IGNORECASE)


def json_response(body: Any, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(msgspec.json.encode(body), status, headers, "application/json")


def error_response(
    error: GatewayError,
    wire: type[Exchange],
    beside: Json | None = None,
    headers: Mapping[str, str] | None = None,
) -> Response:
    return json_response(
        wire.error_body(error) | (beside or {}), error.status, {**error.headers, **(headers or {})}
    )


async def read_body(request: Request, parse: Callable[[bytes], T]) -> T:
    """The body is JSON whatever its content type says, so that a bare `curl -d` works."""
    declared = request.headers.get("content-length", "")
    size, chunks = int(declared) if declared.isdecimal() else 0, []
    if size <= MAX_BODY_BYTES:
        size = 0
        async for chunk in request.stream():
            if (size := size + len(chunk)) > MAX_BODY_BYTES:
                break
            chunks.append(chunk)
    if size > MAX_BODY_BYTES:
        raise GatewayError(
            413, "request_too_large", f"The body is over the limit of {MAX_BODY_BYTES // 2**20} MiB."
        )
    body = b"".join(chunks).removeprefix(codecs.BOM_UTF8)
    try:
        return parse(body)
    except UnicodeError:
        raise invalid("The body is not valid UTF-8.") from None
    except ValueError as error:
        unreadable = isinstance(error, msgspec.DecodeError) and not isinstance(error, msgspec.ValidationError)
        cause = "it holds half of a surrogate pair" if unreadable and _LONE_SURROGATE.search(body) else error
        raise invalid(f"The body is not valid JSON: {cause}" if unreadable else str(error)) from None
    except RecursionError:
        raise invalid(TOO_DEEP) from None


async def disconnected(receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass


def start_stream(send: Send, headers: Mapping[str, str] | None = None) -> Awaitable[None]:
    raw = [(name.encode(), value.encode()) for name, value in {**_STREAM_HEADERS, **(headers or {})}.items()]
    return send({"type": "http.response.start", "status": 200, "headers": raw})


def write(send: Send, frames: bytes, *, more: bool = True) -> Awaitable[None]:
    return send({"type": "http.response.body", "body": frames, "more_body": more})
