"""The response to a turn: it runs the turn, so that the status line can wait for the outcome."""

import asyncio

from starlette.types import Receive, Scope, Send

from app.api.connection import backed_up
from app.api.formats.base import Exchange
from app.api.http import HEARTBEAT_S, disconnected, send_error, send_json, start_stream, write
from app.engine.run import Run
from app.record import Record, Refusal

# A turn that is over by then is spared the task that watches its caller.
_WATCH_AFTER_S = 0.05


class TurnResponse:
    def __init__(self, exchange: Exchange, run: Run, scope: Scope, receive: Receive, send: Send) -> None:
        self._exchange, self._run, self._receive, self._send = exchange, run, receive, send
        self._backed_up = backed_up(scope)
        self._headers = {"x-mesh-id": run.id}
        self.started = False
        self._loop = asyncio.get_running_loop()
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
        if not self.started:
            await write(self._send, await self._start() + self._exchange.relay(reasoning, text))
        elif self._catching_up or self._backed_up():
            self._backlog.append((reasoning, text))
            self._catching_up = self._catching_up or self._loop.create_task(self._catch_up())
        else:
            await write(self._send, self._exchange.relay(reasoning, text))

    async def _catch_up(self) -> None:
        while self._backlog:
            await self._taken()
            reasoning, text = map("".join, zip(*self._backlog, strict=True))
            self._backlog.clear()
            await write(self._send, self._exchange.relay(reasoning, text))
        self._catching_up = None

    async def _delivered(self) -> None:
        """The turn is recorded only after this, so that one whose caller has stopped reading ends as 499."""
        if self._catching_up:
            await self._catching_up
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
