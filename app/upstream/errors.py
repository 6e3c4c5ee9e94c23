"""What an upstream's error means, whichever server wrote it."""

import re
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime
from typing import Any

import msgspec

from app.chat.reply import Failure, Fault

_DETAIL_CHARS = 2000

_WORDING_BYTES = 65_536
_UNDER_A_200 = 200

# An error may quote the prompt or the reply, and either may speak of a context window, so these are narrow.
_OVERFLOW = re.compile(
    r"context_length_exceeded|exceed_context_size|maximum (?:context|model|prompt) length"
    r"|(?:prompt|input) is too long"
    r"|exceeds? (?:[\w']+ ){0,3}context (?:length|size|window|limit)|exceeds the maximum number of tokens",
    re.IGNORECASE,
)
# All that LM Studio's several wordings have in common.
_LIKELY_OVERFLOW = re.compile(r"context length", re.IGNORECASE)
_BAD_KEY = re.compile(r"insufficient_quota|API_KEY_INVALID|API key not valid|Incorrect API key")
_MODERATED = re.compile(r"flagged|moderation", re.IGNORECASE)
_STATED_CONTEXT = re.compile(
    r'(?:"n_ctx":|context (?:length|size|window) (?:is|of|\()|model length of|tokens >)\D{0,8}(\d{2,9})'
)
_NO_TOOLS = re.compile(
    r"(?:not |that )support tool|--enable-auto-tool-choice|requires --jinja", re.IGNORECASE
)
# Local servers answer these with a 500, though the request is the cause.
_REQUEST_AT_FAULT = re.compile(
    r"image input|not (?:a )?multi-?modal|not support (?:image|vision)"
    r"|jinja exception|raise_exception|roles must alternate"
    r"|failed to parse (?:input|tool call)|error parsing tool call|extra_forbidden",
    re.IGNORECASE,
)


class UpstreamError(Exception):
    def __init__(self, failure: Failure, wording: str = "", status: int | None = None) -> None:
        super().__init__(failure.fault)
        self.status = status
        """The server's HTTP status, if it sent one."""
        self.failure = failure
        self.wording = wording
        """The whole error as the server wrote it, in which to look for a quirk."""


def from_response(status: int, headers: Mapping[str, str], body: bytes) -> UpstreamError:
    try:
        error = msgspec.json.decode(body)
    except (ValueError, RecursionError):
        error = None if "html" in headers.get("content-type", "") else body.decode(errors="replace")
    return _classify(status, error, _retry_after_s(headers))


def from_frame(error: Any) -> UpstreamError:
    """An error sent after a 200."""
    code = error.get("code") if isinstance(error, dict) else None
    return _classify(code if isinstance(code, int) else _UNDER_A_200, error, None)


def _classify(status: int, error: Any, retry_after_s: float | None) -> UpstreamError:
    wording = msgspec.json.encode(error)[:_WORDING_BYTES].decode(errors="ignore")
    refusal = Failure(Fault.REFUSED, _message(error)[:_DETAIL_CHARS])
    if _REQUEST_AT_FAULT.search(wording) or (status == 403 and _MODERATED.search(wording)):
        failure = refusal
    elif status in (401, 402, 403) or _BAD_KEY.search(wording):
        failure = Failure(Fault.UNAUTHORIZED)
    elif status == 429:
        failure = Failure(Fault.THROTTLED, retry_after_s=retry_after_s)
    elif _OVERFLOW.search(wording) or (status in (400, _UNDER_A_200) and _LIKELY_OVERFLOW.search(wording)):
        stated = _STATED_CONTEXT.search(wording)
        failure = Failure(Fault.NO_ROOM, context_length=int(stated[1]) if stated else None)
    elif _NO_TOOLS.search(wording):
        failure = Failure(Fault.NO_TOOLS)
    elif status in (400, 413, 415, 422):
        failure = refusal
    else:
        failure = Failure(Fault.UPSTREAM_ERROR, retry_after_s=retry_after_s if status == 503 else None)
    return UpstreamError(failure, wording, status)


def _message(error: Any) -> str:
    """Gemini wraps the error in a list; Mistral puts `message` at the top, sometimes as an object."""
    match error:
        case [inner, *_] | {"error": inner} | {"message": inner} | {"detail": inner}:
            return _message(inner)
        case None | str():
            return error or ""
    return msgspec.json.encode(error).decode()


def _retry_after_s(headers: Mapping[str, str]) -> float | None:
    for name, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        if re.fullmatch(r"\d{1,9}(\.\d+)?", value := headers.get(name, "")):
            return float(value) / per_second
    try:
        return max(0, parsedate_to_datetime(headers.get("retry-after", "")).timestamp() - time.time())
    except (ValueError, OverflowError):
        return None
