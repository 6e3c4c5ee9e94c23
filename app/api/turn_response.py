"""The response to a turn: it runs the turn, so that the status line can wait for the outcome."""

import asyncio
from collections.abc import Awaitable

from starlette.types import Receive, Scope, Send

from app.api.connection import backed_up
from app.api.formats.base import Exchange
from app.api.http import HEARTBEAT_S, disconnected, send_error, send_json, start_stream, write
from app.engine.run import Run
from app.record import Record, Refusal

# A turn that is over by then is spared the task that watches its caller.
_WATCH_AFTER_S = 0.05
# One frame of a screen. A write costs more than all else that is done for a token, so tokens that come
# faster than this share one. A token that follows a longer gap, as the first does, is written at once.
_WRITE_EVERY_S = 0.016


class TurnResponse:
    def __init__(self, exchange: Exchange, run: Run, scope: Scope, receive: Receive, send: Send) -> None:
        self._exchange, self._run, self._receive, self._send = exchange, run, receive, send
        self._backed_up = backed_up(scope)
        self._headers = {"x-mesh-id": run.id}
        self.started = False
        self._loop, self._wrote_at = asyncio.get_running_loop(), 0.0
        self._backlog: list[tuple[str, str]] = []
        self._watching: asyncio.Task[None] | None = None
        self._catching_up: asyncio.Task[None] | None = None
        exchange.id = run.id

    async def follow_turn(self) -> Record:
        """Run the turn to its end, and relay what it lets through on the way."""
        timer = self._loop.call_later(_WATCH_AFTER_S, self._start_watching, self._loop.time())
        try:
            return await self._run.finish(self._relay, self._delivered)
        finally:
            timer.cancel()
            for task in filter(None, (self._watching, self._catching_up)):
                task.cancel()
            # A cancelled task's traceback leads back here, and that cycle would keep the request in memory.
            self._watching = self._catching_up = None

    async def end(self, record: Record) -> None:
        exchange, result, report = self._exchange, record.result, record.report
        if report.dissent_ratio is not None:
            self._headers["x-mesh-dissent-ratio"] = str(report.dissent_ratio)
        if report.degraded:
            self._headers["x-mesh-degraded"] = "true"
        if isinstance(result, Refusal):
            if self.started:
                await write(self._send, exchange.fail(result.as_error(), report), more=False)
            else:
                await send_error(self._send, result.as_error(), type(exchange), self._headers, mesh=report)
        elif exchange.request.stream:
            await write(self._send, await self._start() + exchange.close(result, report), more=False)
        else:
            await send_json(self._send, exchange.whole(result, report), 200, self._headers)

    def _start_watching(self, began_at: float) -> None:
        self._watching = asyncio.create_task(self._watch(began_at))

    async def _watch(self, began_at: float) -> None:
        """Heartbeats, and a watch for a lost caller: a held turn writes nothing that would reveal one."""
        beat_at = began_at
        while True:
            beat_at += HEARTBEAT_S
            try:
                async with asyncio.timeout_at(beat_at if self._exchange.request.stream else None):
                    await disconnected(self._receive)
            except TimeoutError:
                if not self._backed_up():
                    await write(self._send, await self._start() + self._exchange.heartbeat())
            else:
                return self._run.abandon()

    async def _relay(self, reasoning: str, text: str) -> None:
        """It runs in a worker's own task, so it never waits for the caller."""
        self._backlog.append((reasoning, text))
        if self._catching_up:
            return
        if not self.started:
            await self._write_backlog(await self._start())
        elif self._backed_up() or self._loop.time() < self._wrote_at + _WRITE_EVERY_S:
            self._catching_up = self._loop.create_task(self._catch_up())
        else:
            await self._write_backlog()

    async def _catch_up(self) -> None:
        while True:
            await asyncio.sleep(self._wrote_at + _WRITE_EVERY_S - self._loop.time())
            if self._backed_up():
                await self._taken()
            if not self._backlog:
                break
            await self._write_backlog()
        self._catching_up = None

    def _write_backlog(self, opening: bytes = b"") -> Awaitable[None]:
        reasoning, text = map("".join, zip(*self._backlog, strict=True))
        self._backlog.clear()
        self._wrote_at = self._loop.time()
        return write(self._send, opening + self._exchange.relay(reasoning, text))

    async def _delivered(self) -> None:
        """The turn is recorded only after this, so that one whose caller has stopped reading ends as 499."""
        if self._catching_up:
            self._catching_up.cancel()
        if self._backlog:
            await self._write_backlog()
        if self.started and self._backed_up():
            await self._taken()

    async def _taken(self) -> None:
        """An empty write returns when the caller has taken what went before, or has been dropped."""
        await write(self._send, b"")

    async def _start(self) -> bytes:
        """Send the status line if it has not gone, and return the frames that must come first."""
        if self.started:
            return b""
        self.started = True
        if self._run.relays_degraded_reply:
            self._headers["x-mesh-degraded"] = "true"
        await start_stream(self._send, self._headers)
        return self._exchange.open()
