"""What an upstream's error means, whichever server wrote it."""

import re
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime
from typing import Any

import msgspec

from app.chat.reply import Failure, Fault
from app.chat.surrogates import whole_characters

_MESSAGE_CHARS = 2000
_ERROR_JSON_BYTES = 16_384
_UNDER_A_200 = 200


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE)


# An error may quote the prompt or the reply, and either may speak of a context window, so these are narrow.
_OVERFLOW = _any_of(
    r"context_(?:length|window)_exceeded|exceed_context_size|context window exceeds",
    r"maximum (?:context|model|prompt|allowed|allowed input) length|(?:prompt|input) (?:is )?too long",
    r"(?:exceed(?:s|ed)?|longer than) (?:[\w']+ ){0,3}(?:context (?:length|size|window|limit)|token limit)",
    r"exceeds the maximum number of tokens|token count of \d+ exceeds|range of input length",
    r"tokens \+ \W?max_new_tokens|inputs\W? must have less than|reduce the length of the messages",
    r"tokens in the prompt cannot exceed|prompt exceeds max(?:imum)? length",
)
# Groq's 413, and OpenAI's 429, for one request that is over the whole allowance of tokens for a minute.
_TOO_LARGE = _any_of(r"request.too.large")
# LM Studio words an overflow in several ways, which share only this.
_LIKELY_OVERFLOW = _any_of(r"context length")
_STATED_CONTEXT = re.compile(
    r'(?:"n_ctx":|context (?:length|size|window) (?:is|of|\()|model length of|allowed length \('
    r"|tokens >|max_new_tokens\W? must be <=)\D{0,8}(\d{2,9})"
)
_BAD_KEY = re.compile(r"insufficient_quota|API_KEY_INVALID|API key not valid|Incorrect API key")
_GUARDRAIL = _any_of(
    r"flagged|moderat|guardrail|(?:content|usage|safety).{0,12}(?:polic|filter|safety|system|check)",
    r"(?:request|prompt|content|message|input) (?:\w+ ){0,2}blocked|prompt.injection|inappropriate",
)
_NO_TOOLS = _any_of(r"(?:not |that )support tool|--enable-auto-tool-choice|requires --jinja")
_IMAGE_TROUBLE = (
    r"(?:decod|load|process|identify|fetch|pars|invalid|corrupt|truncated|unsupported|unknown format)"
)
# Servers answer these with a 500, though the request is the cause.
_REQUEST_AT_FAULT = _any_of(
    r"image input|not (?:a )?multi-?modal|not support (?:image|vision|param)|unsupported (?:param|value)",
    rf"{_IMAGE_TROUBLE}[\w ]{{0,20}}\bimage|\bimage\b[\w :]{{0,30}}{_IMAGE_TROUBLE}",
    r"jinja exception|raise_exception|roles must alternate",
)
# These are the request's fault too. They quote it or the reply, so the rest of their words mean nothing.
_FAILED_TO_PARSE = _any_of(r"failed to parse (?:input|tool call)|error parsing tool call|extra_forbidden")
# pydantic's place of a fault, as JSON or, from vLLM, as Python's repr inside a message.
_LOC = re.compile(r"""loc\\*['"]: ?[\[(]([^\])]{1,300})""")
_PARAM = re.compile(r'"param":"([^"]{1,300})"')
# OpenAI's reasoning models answer 400 when the cap is spent before any text.
_CAP_SPENT = re.compile(r"max_tokens or model output limit was reached")


class UpstreamError(Exception):
    def __init__(
        self, failure: Failure, status: int | None = None, message: str = "", error_json: str = ""
    ) -> None:
        super().__init__(failure.fault)
        self.failure = failure
        self.status = status
        """The server's HTTP status, if it sent one."""
        self.message = message
        """The server's message, which may quote the prompt."""
        places = _LOC.findall(error_json)
        self.paths = [re.findall(r"[A-Za-z_][\w-]*", place) for place in places or _PARAM.findall(error_json)]
        """Where in the request the server says that the fault is, such as `["messages", "name"]`."""
        self.quotes_input = bool(places)
        """pydantic's errors quote what was sent, so a field's name in one blames nothing."""

    @property
    def is_refusal(self) -> bool:
        """The server has said why it will not take this request. Not a 401, which may quote the key."""
        fault = self.failure.fault
        if fault in (Fault.UNAUTHORIZED, Fault.UPSTREAM_ERROR):
            return self.status in (402, 403, 404)
        return self.status is not None and fault is not Fault.THROTTLED

    @property
    def cap_was_spent(self) -> bool:
        return bool(_CAP_SPENT.search(self.message))


def from_response(status: int, headers: Mapping[str, str], body: bytes) -> UpstreamError:
    if 300 <= status < 400:
        # The query is left off, since a sign-in page's holds tokens.
        target = re.match(r"[!-\"$->@-~]{0,200}", headers.get("location", ""))
        where = target[0] if target and target[0] else "another address"
        reason = f"it redirects ({status}) to {where}, and redirects are not followed; correct the base_url"
        return UpstreamError(Failure(Fault.UPSTREAM_ERROR, reason=reason), status)
    error = _decoded(body)
    if error is None and "html" not in headers.get("content-type", ""):
        error = body.decode(errors="replace")
    return _classify(status, error, _retry_after_s(headers))


def from_frame(error: Any) -> UpstreamError:
    """An error sent after a 200."""
    code = error.get("code") if isinstance(error, dict) else None
    return _classify(code if type(code) is int and 400 <= code < 600 else _UNDER_A_200, error, None)


def _decoded(encoded: bytes) -> Any:
    try:
        return msgspec.json.decode(whole_characters(encoded))
    except (ValueError, RecursionError):
        return None


def _classify(status: int, error: Any, retry_after_s: float | None) -> UpstreamError:
    error = _providers_own(error)
    error_json = msgspec.json.encode(error)[:_ERROR_JSON_BYTES].decode(errors="ignore")
    message = _message_of(error)[:_MESSAGE_CHARS]
    fault = _fault(status, error_json)
    stated = _STATED_CONTEXT.search(error_json) if fault is Fault.NO_ROOM else None
    rests = fault is Fault.THROTTLED or (fault is Fault.UPSTREAM_ERROR and status == 503)
    failure = Failure(
        fault,
        detail=message if fault is Fault.REFUSED else "",
        retry_after_s=retry_after_s if rests else None,
        context_length=int(stated[1]) if stated else None,
        reason="an error after a 200" if status == _UNDER_A_200 else f"HTTP {status}",
    )
    return UpstreamError(failure, status, message, error_json)


def _fault(status: int, error_json: str) -> Fault:
    if "tool_use_failed" in error_json:  # Groq, when the model's call does not parse
        return Fault.BAD_TOOL_CALL
    if status == 403 and _GUARDRAIL.search(error_json):
        return Fault.REFUSED
    if status not in (401, 429):
        if _FAILED_TO_PARSE.search(error_json) or (status in (400, 422) and _LOC.search(error_json)):
            return Fault.REFUSED
        # An overflow may speak of images too, as OpenRouter's count of "image input" does.
        if _REQUEST_AT_FAULT.search(error_json) and not _OVERFLOW.search(error_json):
            return Fault.REFUSED
    if status in (401, 402, 403) or _BAD_KEY.search(error_json):
        return Fault.UNAUTHORIZED
    if status == 413 or _TOO_LARGE.search(error_json):
        return Fault.NO_ROOM
    if status == 429:
        return Fault.THROTTLED
    if _OVERFLOW.search(error_json) or (
        status in (400, _UNDER_A_200) and _LIKELY_OVERFLOW.search(error_json)
    ):
        return Fault.NO_ROOM
    if _NO_TOOLS.search(error_json):
        return Fault.NO_TOOLS
    if status in (400, 415, 422, 451) or (status == _UNDER_A_200 and "invalid_request_error" in error_json):
        return Fault.REFUSED
    return Fault.UPSTREAM_ERROR


def _providers_own(error: Any) -> Any:
    """OpenRouter says only "Provider returned error", with the provider's own as text in `metadata.raw`."""
    match error:
        case {"error": {"metadata": {"raw": raw}}} | {"metadata": {"raw": raw}} if raw:
            return (isinstance(raw, str) and _decoded(raw.encode())) or raw
    return error


def _message_of(error: Any) -> str:
    """Gemini wraps the error in a list. Mistral puts `message` at the top, sometimes as pydantic's errors."""
    match error:
        case {"msg": str(problem), "loc": list(place)}:
            return f"{'.'.join(map(str, place))}: {problem}"
        case {"error": str(), "message": inner}:  # then `error` is only the name of the status
            return _message_of(inner)
        case [inner, *_] | {"error": inner} | {"message": inner} | {"detail": inner}:
            return _message_of(inner)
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
