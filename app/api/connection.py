"""A caller's connection: uvicorn's, with the deadlines and bounds that it leaves to a proxy in front."""

import asyncio
import math
import sys
import weakref
from collections.abc import Callable
from enum import Enum, auto
from typing import Any

import msgspec
from starlette.types import Scope
from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol, RequestResponseCycle

from app.api.allocator import return_free_memory
from app.api.formats.chat import ChatExchange
from app.chat.memory import MemoryBudget
from app.errors import GatewayError

# A client sends its headers at once, so this only has to cover a few lost packets.
HEADERS_S = 10
# A body or a reply that does not move for this long has stalled. Half of nginx's default.
STALL_S = 30
# While the memory budget is overdrawn, a reply that no one reads is dropped much sooner.
_OVERDRAWN_STALL_S = 2
# A body moves only by this much or more, so that a byte now and then keeps nothing open.
_PROGRESS_BYTES = 16 * 1024
# Node's default for a whole request. The largest body needs 1 Mbit/s to arrive in this time.
BODY_S = 300
# Longer than clients and load balancers keep an idle connection, so that they are the ones to close it.
KEEP_ALIVE_S = 75
MAX_HEADER_BYTES = 64 * 1024
_MAX_PIPELINED = 64
_SWEEP_S = 1
# A guess, above the ebb and flow of ordinary load.
_WORTH_RETURNING_BYTES = 32 * 2**20
BACKED_UP = "backed_up"
"""Names the function in a request's `state` that says whether a write to its caller would have to wait."""


def backed_up(scope: Scope) -> Callable[[], bool]:
    check: Callable[[], bool] = scope["state"].get(BACKED_UP, lambda: False)  # no socket, as in `batch`
    return check


class _Awaiting(Enum):
    NEXT_REQUEST = auto()
    HEADERS = auto()
    BODY = auto()


class Connections:
    """All of a server's connections. One timer keeps their deadlines, so a request pays for none."""

    def __init__(self, memory: MemoryBudget) -> None:
        self.memory = memory
        self.open: set[Connection] = set()
        self._loop = asyncio.get_running_loop()
        self._hurry_at = math.inf
        self._most = self._crowded_at = _most_connections()
        self._timer = self._loop.call_later(_SWEEP_S, self._sweep)

    def add(self, connection: "Connection") -> None:
        if len(self.open) >= self._crowded_at:
            self._make_room()
        self.open.add(connection)

    def hurry(self, within_s: float) -> None:
        """From then on a caller that is behind with its reply is dropped, so that it cannot delay a stop."""
        self._hurry_at = min(self._hurry_at, self._loop.time() + within_s)

    def stop(self) -> None:
        self._timer.cancel()

    def _make_room(self) -> None:
        """Drop those that have been silent longest, several at a time, since finding them takes a sort."""
        batch = self._most // 8 + 1
        spare = sorted((each for each in self.open if not each.is_served), key=lambda each: each.heard_at)
        for connection in spare[:batch]:
            connection.transport.abort()
            self.open.discard(connection)
        self._crowded_at = max(self._most, len(self.open) + batch)

    def _sweep(self) -> None:
        self._timer = self._loop.call_later(_SWEEP_S, self._sweep)
        self._crowded_at, now = self._most, self._loop.time()
        overdrawn = self.memory.used_bytes > self.memory.limit_bytes
        stall_s = 0 if now > self._hurry_at + _SWEEP_S else _OVERDRAWN_STALL_S if overdrawn else STALL_S
        for connection in list(self.open):
            connection.keep_deadlines(now, stall_s)
        if self.memory.peak_bytes - self.memory.used_bytes > _WORTH_RETURNING_BYTES:
            self.memory.peak_bytes = self.memory.used_bytes
            return_free_memory()


class Connection(HttpToolsProtocol):
    def __init__(self, connections: Connections, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._all = connections
        self.heard_at = self._wrote_at = self.loop.time()
        self._unread = connections.memory.share()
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
        flow = self.flow
        self.app_state = {BACKED_UP: lambda: flow.write_paused}
        self._all.add(self)

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self._all.open.discard(self)
        self._unread.force(0)

    def data_received(self, data: bytes) -> None:
        self.heard_at = now = self.loop.time()
        if self._awaiting is _Awaiting.NEXT_REQUEST:
            self._await(_Awaiting.HEADERS, HEADERS_S)
        self._received_bytes += len(data)
        super().data_received(data)
        if self._awaiting is _Awaiting.BODY and self._received_bytes >= _PROGRESS_BYTES:
            self._received_bytes, self._due_at = 0, min(now + STALL_S, self._since + BODY_S)
        elif self._awaiting is _Awaiting.HEADERS and self._received_bytes > MAX_HEADER_BYTES:
            message = f"The headers are over the limit of {MAX_HEADER_BYTES // 1024} KiB."
            self._refuse(GatewayError(431, "request_too_large", message))
        if len(self.pipeline) > _MAX_PIPELINED:
            self.transport.abort()

    def on_headers_complete(self) -> None:
        self._await(_Awaiting.BODY, STALL_S)
        super().on_headers_complete()
        self.cycle.transport = _HeadWithBody(self.cycle)  # type: ignore[assignment]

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


class _HeadWithBody:
    """Stands in for a response's transport until its first body, to send that with the head in one write.

    uvicorn writes them apart, and the second system call costs a twentieth of a small turn.
    """

    def __init__(self, cycle: RequestResponseCycle) -> None:
        self._cycle, self._transport, self._head = weakref.proxy(cycle), cycle.transport, b""
        self.close, self.is_closing = self._transport.close, self._transport.is_closing

    def write(self, data: bytes) -> None:
        if self._head:
            self._cycle.transport = self._transport
            self._transport.write(self._head + data)
        elif self._cycle.response_started:
            self._head = data
        else:
            self._transport.write(data)  # 100 Continue


def _most_connections() -> int:
    """Half of the file descriptors, since each turn needs at least one more for a worker."""
    most = 2**15  # idle, they take about 200 MB
    if sys.platform == "win32":
        return most
    import resource

    soft, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    return min(most, soft // 2) if soft > 0 else most
