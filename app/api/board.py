"""The routes of the result board and the review queue."""

import asyncio
import time
from contextlib import AbstractContextManager
from typing import Annotated

import msgspec
from fastapi import FastAPI, Query, Request, Response
from starlette.types import Receive, Scope, Send

from app.api.http import HEARTBEAT_S, disconnected, json_response, read_body, start_stream, write
from app.board.results import Result
from app.board.reviews import Ruling, Verdict
from app.board.subscribers import Backlog
from app.caller import Caller
from app.engine.gateway import Gateway
from app.errors import GatewayError, invalid

VERDICT_PATH = "/v1/mesh/reviews/{id}"
# A busy gateway sends each subscriber a batch this often, in place of a write for every turn.
_BATCH_S = 0.02
# A guess at how much later than its neighbour a replica may get a result, or how far their clocks differ.
_REPLICA_LAG_S = 2


def add_board_routes(app: FastAPI, gateway: Gateway) -> None:
    board = gateway.board

    @app.get("/v1/mesh/results")
    async def results(request: Request, since: float = 0) -> Response:
        """The newest results. To poll for more, pass the last response's `next_since` as `since`."""
        now = asyncio.get_running_loop().time()
        listed, has_more = board.results.newest(since, request.state.caller.may_see, now)
        # The next poll may reach another replica, so with replicas the polls overlap.
        next_since = time.time() - (0 if board.shared is None else _REPLICA_LAG_S)
        data = [msgspec.Raw(result.json_with_conversation) for result in listed]
        return json_response({"data": data, "has_more": has_more, "next_since": next_since})

    @app.get("/v1/mesh/results/{id}")
    async def result(request: Request, id: str) -> Response:
        """A turn's record, for `result_ttl` after its end."""
        found = await board.result(id)
        if found is None or not request.state.caller.may_see(found.owner):
            raise GatewayError(404, "not_found", "There is no such result, or it has expired.")
        return json_response(msgspec.Raw(found.json))

    @app.get("/v1/mesh/events")
    async def events(
        request: Request,
        tag: str | None = None,
        min_dissent: Annotated[float | None, Query(ge=0, le=1)] = None,
    ) -> Response:
        """Turns' records as server-sent events, as they are decided."""
        gateway.refuse_if_draining()

        def wants(result: Result) -> bool:
            ratio = result.dissent_ratio
            dissents = min_dissent is None or (ratio is not None and ratio >= min_dissent)
            return dissents and (tag is None or tag in result.tags)

        return _Subscription(board.results.subscribers.join(request.state.caller.may_see, wants))

    @app.get("/v1/mesh/reviews")
    async def reviews(request: Request) -> Response:
        """The safety-critical turns that wait for a verdict."""
        waiting, complete = await board.paused()
        data = [msgspec.Raw(paused.json) for paused in waiting if request.state.caller.may_see(paused.owner)]
        return json_response({"data": data, "complete": complete})

    @app.post(VERDICT_PATH)
    async def verdict(request: Request, id: str) -> Response:
        """Ship one worker's answer, or reject them all. The first verdict wins."""
        caller: Caller = request.state.caller
        if not caller.admin:
            raise GatewayError(403, "forbidden", "Only an admin key can give a verdict.")
        given = await read_body(request, msgspec.json.Decoder(Verdict).decode)
        ruling = await board.settle(id, given, caller)
        if ruling is Ruling.NOT_WAITING:
            raise GatewayError(404, "not_found", "No such turn waits: it was decided, timed out or was left.")
        if ruling is Ruling.NOT_A_VOTER:
            raise invalid("No worker of that name has an answer in this turn; see `workers` in its review.")
        return json_response({"id": id, "worker": given.worker, "reject": given.reject})


class _Subscription(Response):
    def __init__(self, joining: AbstractContextManager[Backlog]) -> None:
        self.background = None
        self._joining = joining

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        with self._joining as backlog:
            watcher = asyncio.create_task(disconnected(receive))
            watcher.add_done_callback(lambda _: backlog.close())
            try:
                await start_stream(send)
                await write(send, b": subscribed\n\n")
                await _send_events(send, backlog)
                await write(send, b"", more=False)
            finally:
                watcher.cancel()


async def _send_events(send: Send, backlog: Backlog) -> None:
    while True:
        while piece := backlog.read():
            await write(send, piece)
        if backlog.closed:
            return
        await asyncio.sleep(_BATCH_S)
        try:
            await asyncio.wait_for(backlog.changed.wait(), HEARTBEAT_S)
        except TimeoutError:
            await write(send, b": keep-alive\n\n")
