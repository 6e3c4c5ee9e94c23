"""Two changes to how uvicorn moves bytes: large bodies take turns, and a head goes out with its body."""

import asyncio
import itertools
import weakref

from uvicorn.protocols.http.flow_control import FlowControl
from uvicorn.protocols.http.httptools_impl import RequestResponseCycle

# A read is 256 kB at most, and these take about 2 ms together.
_READS_AT_ONCE = 8


class ReadQueue:
    """uvicorn pauses a connection after each large read. Only a few resume in each pass of the event loop."""

    def __init__(self) -> None:
        self._waiting: dict[PacedFlow, None] = {}
        self._loop = asyncio.get_running_loop()

    def add(self, flow: "PacedFlow") -> None:
        if not self._waiting:
            self._loop.call_soon(self._resume_some)
        self._waiting[flow] = None

    def _resume_some(self) -> None:
        for flow in list(itertools.islice(self._waiting, _READS_AT_ONCE)):
            del self._waiting[flow]
            flow.resume_now()
        if self._waiting:
            self._loop.call_soon(self._resume_some)


class PacedFlow(FlowControl):
    def __init__(self, transport: asyncio.Transport, queue: ReadQueue) -> None:
        super().__init__(transport)
        self._queue = queue

    def resume_reading(self) -> None:
        if self.read_paused:
            self._queue.add(self)

    def resume_now(self) -> None:
        if not self._transport.is_closing():
            super().resume_reading()


class HeadWithBody:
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
