"""Reads a request's body within its limits and the memory budget, and parses it without stalling others."""

import codecs
from collections.abc import Callable
from typing import TypeVar

import msgspec
from starlette.types import Receive, Scope

from app.chat.limits import MAX_BODY_BYTES, TOO_DEEP, check_values
from app.chat.memory import Share
from app.chat.request import LARGE_BYTES
from app.chat.surrogates import whole_characters
from app.engine.failures import CALLER_LEFT
from app.errors import GatewayError, invalid
from app.off_loop import off_loop

T = TypeVar("T")


async def receive_body(scope: Scope, receive: Receive, share: Share) -> list[bytes]:
    """Counts it twice in `share`, for the copy that joining or parsing makes.

    It is counted as it arrives, so that no one can take up the budget by only announcing large bodies.
    """
    content_length = scope["state"]["headers"].get("content-length", "")
    declared = int(content_length) if content_length.isdecimal() else 0
    if declared > MAX_BODY_BYTES:
        raise _too_large()
    if not share.could_be(2 * declared):
        raise out_of_memory()
    chunks, size, more = [], 0, True
    while more:
        message = await receive()
        if message["type"] == "http.disconnect":
            raise GatewayError(*CALLER_LEFT)
        chunks.append(message["body"])
        size, more = size + len(message["body"]), message.get("more_body", False)
        if size > MAX_BODY_BYTES:
            raise _too_large()
        if not share.resize(2 * size):
            raise out_of_memory()
    return chunks


async def parse_body(chunks: list[bytes], parse: Callable[[bytes], T]) -> T:
    """The body is JSON whatever its content type says, so that a bare `curl -d` works."""
    if (size := sum(map(len, chunks))) <= LARGE_BYTES:
        return _parsed(chunks, parse)
    return await off_loop(size, _parsed, chunks, parse)


def out_of_memory() -> GatewayError:
    message = "The gateway's memory budget (max_memory_mb) has no room for this request."
    return GatewayError(429, "rate_limited", message, retry_after_s=1)


def _too_large() -> GatewayError:
    message = f"The body is over the limit of {MAX_BODY_BYTES // 2**20} MiB."
    return GatewayError(413, "request_too_large", message)


def _parsed(chunks: list[bytes], parse: Callable[[bytes], T]) -> T:
    body = b"".join(chunks)
    chunks.clear()
    try:
        check_values(body)
        return _with_whole_characters(body.removeprefix(codecs.BOM_UTF8), parse)
    except UnicodeError:
        raise invalid("The body is not valid UTF-8.") from None
    except ValueError as error:
        raise invalid(f"The body is not valid JSON: {error}" if _is_syntax(error) else str(error)) from None
    except RecursionError:
        raise invalid(TOO_DEEP) from None


def _with_whole_characters(body: bytes, parse: Callable[[bytes], T]) -> T:
    """JavaScript writes half an emoji when it cuts a string, and then sends it with every later turn."""
    try:
        return parse(body)
    except msgspec.DecodeError as error:
        if not _is_syntax(error) or (mended := whole_characters(body)) == body:
            raise
    return parse(mended)


def _is_syntax(error: Exception) -> bool:
    return isinstance(error, msgspec.DecodeError) and not isinstance(error, msgspec.ValidationError)
