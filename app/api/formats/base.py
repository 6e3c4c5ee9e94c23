"""What a wire format must provide, and the parts that the formats share."""

import time
from abc import ABC, abstractmethod
from typing import Any, ClassVar, Literal

import msgspec
from msgspec import Struct

from app.api.formats.recent_items import RecentItems
from app.chat.history import as_object
from app.chat.reply import Reply, ToolCall
from app.chat.request import Request
from app.decision.report import Report
from app.errors import GatewayError
from app.record import Shipped

Json = dict[str, Any]
encode = msgspec.json.encode
_COUNTS = frozenset(
    ("max_tokens", "max_completion_tokens", "max_output_tokens", "n", "seed", "top_k", "top_logprobs")
)


class Exchange(ABC):
    """A request and its response in one format. A stream is `open`, `relay`s, then `close` or `fail`."""

    path: ClassVar[str]
    body_type: ClassVar[type[Struct]]
    request: Request

    def __init__(self, body: bytes, owner: str = "", recent: RecentItems | None = None) -> None:
        """Raises `ValueError` for a request that is malformed or cannot be honoured."""
        self._owner, self._recent = owner, recent
        self.request = self.read(body)
        self.id = ""
        self.created = int(time.time())
        self._reasoning_sent = self._text_sent = 0

    @abstractmethod
    def read(self, body: bytes) -> Request: ...

    @abstractmethod
    def whole(self, shipped: Shipped, report: Report) -> Json: ...

    @classmethod
    def error_body(cls, error: GatewayError) -> Json:
        kind = (
            "server_error"
            if error.status >= 500
            else "rate_limit_error"
            if error.status == 429
            else "invalid_request_error"
        )
        return {"error": {"message": error.message, "type": kind, "param": None, "code": error.code}}

    @abstractmethod
    def open(self) -> bytes: ...

    @abstractmethod
    def heartbeat(self) -> bytes:
        """An event, since some agents do not take a comment for a sign of life."""

    @abstractmethod
    def fail(self, error: GatewayError, report: Report) -> bytes: ...

    def relay(self, reasoning: str, text: str) -> bytes:
        self._reasoning_sent += len(reasoning)
        self._text_sent += len(text)
        return self._delta(reasoning, text)

    def close(self, shipped: Shipped, report: Report) -> bytes:
        """Whatever was not relayed, and the end."""
        reasoning, text = (
            shipped.reply.reasoning[self._reasoning_sent :],
            shipped.reply.text[self._text_sent :],
        )
        return (self._delta(reasoning, text) if reasoning or text else b"") + self._end(shipped, report)

    @abstractmethod
    def _delta(self, reasoning: str, text: str) -> bytes: ...

    @abstractmethod
    def _end(self, shipped: Shipped, report: Report) -> bytes: ...


BlockKind = Literal["reasoning", "text", "refusal"]


class BlockExchange(Exchange):
    """A format whose reply is a list of blocks, each of which a stream starts, extends and stops."""

    shows_reasoning = True

    def __init__(self, body: bytes, owner: str = "", recent: RecentItems | None = None) -> None:
        super().__init__(body, owner, recent)
        self.blocks: list[Json] = []
        """Those that are complete."""
        self._kind: BlockKind | None = None
        self._parts: list[str] = []

    @abstractmethod
    def _start_block(self, kind: BlockKind) -> bytes: ...

    @abstractmethod
    def _extend_block(self, kind: BlockKind, text: str) -> bytes: ...

    @abstractmethod
    def _stop_block(self, kind: BlockKind, text: str) -> bytes:
        """Also adds it to `blocks`."""

    def _delta(self, reasoning: str, text: str) -> bytes:
        frames = self._write("reasoning", reasoning) if reasoning and self.shows_reasoning else b""
        return frames + self._write("text", text) if text else frames

    def _write(self, kind: BlockKind, text: str) -> bytes:
        frames = b"" if kind == self._kind else self._leave_block() + self._start_block(kind)
        self._kind = kind
        self._parts.append(text)
        return frames + self._extend_block(kind, text)

    def _leave_block(self) -> bytes:
        frames = self._stop_block(self._kind, "".join(self._parts)) if self._kind else b""
        self._kind, self._parts = None, []
        return frames


def named_event(event: Json) -> bytes:
    return b"event: %b\ndata: %b\n\n" % (event["type"].encode(), encode(event))


def cited_pages(reply: Reply) -> list[Json]:
    """The reply's citations of web pages, each with all four of its fields. No other kind is translated."""
    blank = {"title": "", "start_index": 0, "end_index": 0}
    pages = (annotation.get("url_citation") for annotation in reply.annotations)
    return [
        {"url": page["url"]}
        | {key: page[key] if type(page.get(key)) is type(value) else value for key, value in blank.items()}
        for page in pages
        if isinstance(page, dict) and isinstance(page.get("url"), str)
    ]


def counts_in(details: Json | None, *names: str) -> Json:
    """Servers leave token details out or send null, and typed clients fail on anything but an integer."""
    known = {name: count for name, count in (details or {}).items() if type(count) is int}
    return {name: known.get(name, 0) for name in names}


def with_whole_numbers(body: Json) -> Json:
    """JSON has one kind of number, so some clients write a count as `100.0`."""
    for field in _COUNTS.intersection(body):
        if type(value := body[field]) is float and value.is_integer():
            body[field] = int(value)
    return body


def arguments_of(call: ToolCall) -> Json:
    """For a format that sends arguments as an object. Only a direct call's can be broken."""
    return msgspec.json.decode(as_object(call.arguments), type=Json)
