"""The response to a turn: it runs the turn, so that the status line can wait for the outcome."""

import asyncio

from fastapi import Response
from starlette.types import Receive, Scope, Send

from app.api.formats.base import Exchange
from app.api.http import HEARTBEAT_S, disconnected, error_response, json_response, start_stream, write
from app.caller import Origin
from app.engine.gateway import Gateway
from app.record import Refusal


class TurnResponse(Response):
    def __init__(self, gateway: Gateway, exchange: Exchange, origin: Origin) -> None:
        self.background = None
        self._gateway, self._exchange, self._origin = gateway, exchange, origin
        self._started = False

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self._send, exchange = send, self._exchange
        async with self._gateway.admit(exchange.request, self._origin) as run:
            self._run, self._fields, exchange.id = run, {"x-mesh-id": run.id}, run.id
            watcher = asyncio.create_task(self._watch(receive))
            try:
                record = await run.finish(self._relay)
            finally:
                watcher.cancel()

        result, report = record.result, record.report
        if report.dissent_ratio is not None:
            self._fields["x-mesh-dissent-ratio"] = str(report.dissent_ratio)
        if report.degraded:
            self._fields["x-mesh-degraded"] = "true"
        if isinstance(result, Refusal):
            if self._started:
                await write(send, exchange.fail(result.as_error(), report), more=False)
            else:
                await error_response(result.as_error(), type(exchange), {"mesh": report}, self._fields)(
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
        if self._run.relays_degraded_reply:
            self._fields["x-mesh-degraded"] = "true"
        await start_stream(self._send, self._fields)
        return self._exchange.open()
