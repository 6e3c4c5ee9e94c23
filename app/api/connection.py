"""A caller's connection: uvicorn's, with the deadlines and bounds that it leaves to a proxy in front."""

import asyncio
import math
from collections.abc import Callable
from enum import Enum, auto
from typing import Any

import msgspec
from starlette.types import Scope
from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol

from app.api.flow import HeadWithBody, PacedFlow, ReadQueue
from app.api.formats.chat import ChatExchange
from app.chat.memory import MemoryBudget
from app.errors import GatewayError

# A client sends its headers at once, so this only has to cover a few lost packets.
HEADERS_S = 10
# A body or a reply that does not move for this long has stalled. Half of nginx's default.
STALL_S = 30
# A body moves only by this much or more, so that a byte now and then keeps nothing open.
_PROGRESS_BYTES = 16 * 1024
# Node's default for a whole request. The largest body needs 1 Mbit/s to arrive in this time.
BODY_S = 300
# Longer than clients and load balancers keep an idle connection, so that they are the ones to close it.
KEEP_ALIVE_S = 75
MAX_HEADER_BYTES = 64 * 1024
_MAX_PIPELINED = 64
BACKED_UP = "backed_up"
"""Names the function in a request's `state` that says whether a write to its caller would have to wait."""


def backed_up(scope: Scope) -> Callable[[], bool]:
    check: Callable[[], bool] = scope["state"].get(BACKED_UP, lambda: False)  # no socket, as in `batch`
    return check


class _Awaiting(Enum):
    NEXT_REQUEST = auto()
    HEADERS = auto()
    BODY = auto()


class Connection(HttpToolsProtocol):
    def __init__(
        self, siblings: "set[Connection]", memory: MemoryBudget, reads: ReadQueue, **arguments: Any
    ) -> None:
        super().__init__(**arguments)
        self._siblings, self._reads = siblings, reads
        self.heard_at = self._wrote_at = self.loop.time()
        self._unread = memory.share()
        self._unsent_bytes = self._received_bytes = 0
        self._due_at = math.inf
        self._await(_Awaiting.HEADERS, HEADERS_S)

    @property
    def is_served(self) -> bool:
        """A whole request has come, and its response has not ended."""
        answering = self.cycle is not None and not self.cycle.response_complete
        return bool(self.pipeline) or (answering and self._awaiting is not _Awaiting.BODY)

    def keep_deadlines(self, now: float, write_stall_s: float) -> None:
        unsent = self.transport.get_write_buffer_size()
        if unsent < self._unsent_bytes or not self._unsent_bytes:
            self._wrote_at = now
        self._unsent_bytes = unsent
        if unsent and now - self._wrote_at >= write_stall_s:
            self.transport.abort()
        elif unsent or self.is_served:
            self._due_at = max(self._due_at, now + KEEP_ALIVE_S)
        elif now >= self._due_at and self._awaiting is _Awaiting.BODY:
            limits = f"It may not stall for {STALL_S} s, or take over {BODY_S} s."
            self._refuse(GatewayError(408, "request_timeout", f"The body did not arrive in time. {limits}"))
        elif now >= self._due_at and self._awaiting is _Awaiting.HEADERS and self._received_bytes:
            self._refuse(GatewayError(408, "request_timeout", f"The headers took over {HEADERS_S} s."))
        elif now >= self._due_at:
            self.transport.close()

    def _await(self, part: _Awaiting, within_s: float) -> None:
        self._awaiting, self._since, self._due_at = part, self.heard_at, self.heard_at + within_s
        self._received_bytes = 0

    def _refuse(self, error: GatewayError) -> None:
        """A refusal that has gone out already, before the body was read, stays the only answer."""
        answered = self.cycle.response_started if self._awaiting is _Awaiting.BODY else self.is_served
        if not answered and not self.transport.is_closing():
            body = msgspec.json.encode(ChatExchange.error_body(error))
            head = b"content-type: application/json\r\ncontent-length: %d\r\nconnection: close\r\n\r\n"
            self.transport.write(STATUS_LINE[error.status] + head % len(body) + body)
        self.transport.close()

    # The rest are the callbacks of asyncio and of the HTTP parser.

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        flow = self.flow = PacedFlow(transport, self._reads)
        self.app_state = {BACKED_UP: lambda: flow.write_paused}
        self._siblings.add(self)

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self._siblings.discard(self)
        self._unread.force(0)

    def data_received(self, data: bytes) -> None:
        self.heard_at = now = self.loop.time()
        if self._awaiting is _Awaiting.NEXT_REQUEST:
            self._await(_Awaiting.HEADERS, HEADERS_S)
        self._received_bytes += len(data)
        super().data_received(data)
        if self._awaiting is _Awaiting.BODY and self._received_bytes >= _PROGRESS_BYTES:
            self._received_bytes, self._due_at = 0, min(now + STALL_S, self._since + BODY_S)
            if self.cycle.response_complete:  # the rest of a refused body is dropped, but takes its turn too
                self.flow.pause_reading()
                self.flow.resume_reading()
        elif self._awaiting is _Awaiting.HEADERS and self._received_bytes > MAX_HEADER_BYTES:
            message = f"The headers are over the limit of {MAX_HEADER_BYTES // 1024} KiB."
            self._refuse(GatewayError(431, "request_too_large", message))
        if len(self.pipeline) > _MAX_PIPELINED:
            self.transport.abort()

    def on_headers_complete(self) -> None:
        super().on_headers_complete()
        self._await(_Awaiting.BODY, STALL_S)
        self.cycle.transport = HeadWithBody(self.cycle)  # type: ignore[assignment]

    def on_message_complete(self) -> None:
        self._await(_Awaiting.NEXT_REQUEST, KEEP_ALIVE_S)
        super().on_message_complete()

    def on_response_complete(self) -> None:
        if self.cycle.response_complete:
            self.cycle.body.clear()  # the start of a refused body would stay until the next request
        super().on_response_complete()

    def pause_writing(self) -> None:
        super().pause_writing()
        self._unread.force(self.transport.get_write_buffer_size())

    def resume_writing(self) -> None:
        super().resume_writing()
        self._unread.force(0)
        self._unsent_bytes = 0
