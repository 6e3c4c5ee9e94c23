"""The response to a turn: it runs the turn, so that the status line can wait for the outcome."""

import asyncio

from fastapi import Response
from starlette.types import Receive, Scope, Send

from app.api.formats.base import Exchange
from app.api.http import HEARTBEAT_S, disconnected, error_response, json_response, start_stream, write
from app.engine.run import Run
from app.errors import GatewayError


class TurnResponse(Response):
    def __init__(self, exchange: Exchange, run: Run) -> None:
        self.background = None
        self._exchange, self._run = exchange, run
        self._fields = {"x-mesh-id": run.id}
        self._started = False
        exchange.id = run.id

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self._send, exchange = send, self._exchange
        watcher = asyncio.create_task(self._watch(receive))
        try:
            record = await self._run.finish(self._relay)
        finally:
            watcher.cancel()

        result, report = record.result, record.report
        if report.dissent_ratio is not None:
            self._fields["x-mesh-dissent-ratio"] = str(report.dissent_ratio)
        if isinstance(result, GatewayError):
            if self._started:
                await write(send, exchange.fail(result, report), more=False)
            else:
                await error_response(result, type(exchange), {"mesh": report}, self._fields)(
                    scope, receive, send
                )
        elif exchange.request.stream:
            await write(send, await self._start() + exchange.close(result, report), more=False)
        else:
            await json_response(exchange.whole(result, report), headers=self._fields)(scope, receive, send)

    async def _watch(self, receive: Receive) -> None:
        """Heartbeats, and a watch for a lost caller: a held turn writes nothing that would reveal one."""
        while True:
            try:
                async with asyncio.timeout(HEARTBEAT_S if self._exchange.request.stream else None):
                    await disconnected(receive)
            except TimeoutError:
                await write(self._send, await self._start() + self._exchange.heartbeat())
            else:
                return self._run.abandon()

    async def _relay(self, reasoning: str, text: str) -> None:
        opening = b"" if self._started else await self._start()
        await write(self._send, opening + self._exchange.relay(reasoning, text))

    async def _start(self) -> bytes:
        """Send the status line if it has not gone, and return the frames that must come first."""
        if self._started:
            return b""
        self._started = True
        await start_stream(self._send, self._fields)
        return self._exchange.open()
