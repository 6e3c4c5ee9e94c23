"""The routes of the result board and the review queue."""

import asyncio
from collections.abc import Callable
from typing import Annotated

import msgspec
from fastapi import FastAPI, Query, Request, Response
from starlette.types import Receive, Scope, Send

from app.api.http import HEARTBEAT_S, disconnected, json_response, read_body, start_stream, write
from app.board.results import MAX_SUBSCRIBERS, Backlog, Result, Results
from app.board.reviews import Ruling, Verdict
from app.caller import Caller
from app.engine.gateway import Gateway
from app.errors import GatewayError, invalid

VERDICT_PATH = "/v1/mesh/reviews/{id}"
# A busy gateway sends each subscriber a batch this often, in place of a write for every turn.
_BATCH_S = 0.02


def add_board_routes(app: FastAPI, gateway: Gateway) -> None:
    board = gateway.board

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
        caller: Caller = request.state.caller
        gateway.refuse_if_draining()
        if len(board.results.subscribers) >= MAX_SUBSCRIBERS:
            raise GatewayError(
                429,
                "rate_limited",
                f"The limit of {MAX_SUBSCRIBERS} subscribers is reached.",
                retry_after_s=5,
            )

        def wants(result: Result) -> bool:
            ratio = result.dissent_ratio
            dissents = min_dissent is None or (ratio is not None and ratio >= min_dissent)
            return dissents and caller.may_see(result.owner) and (tag is None or tag in result.tags)

        return _Subscription(board.results, wants)

    @app.get("/v1/mesh/reviews")
    async def reviews(request: Request) -> Response:
        """The safety-critical turns that wait for a verdict."""
        visible = [paused for paused in await board.paused() if request.state.caller.may_see(paused.owner)]
        return json_response({"data": [msgspec.Raw(paused.json) for paused in visible]})

    @app.post(VERDICT_PATH)
    async def verdict(request: Request, id: str) -> Response:
        """Ship one worker's answer, or reject them all. The first verdict wins."""
        caller: Caller = request.state.caller
        if not caller.admin:
            raise GatewayError(403, "forbidden", "Only an admin key can give a verdict.")
        given = await read_body(request, msgspec.json.Decoder(Verdict).decode)
        ruling = await board.settle(id, given, caller.id)
        if ruling is Ruling.NOT_WAITING:
            raise GatewayError(404, "not_found", "No such turn waits: it was decided, timed out or was left.")
        if ruling is Ruling.NOT_A_VOTER:
            raise invalid("No worker of that name has an answer in this turn; see `workers` in its review.")
        return json_response({"id": id, "worker": given.worker, "reject": given.reject})


class _Subscription(Response):
    def __init__(self, results: Results, wants: Callable[[Result], bool]) -> None:
        self.background = None
        self._results, self._wants = results, wants

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        backlog = Backlog()
        self._results.subscribers[backlog] = self._wants
        watcher = asyncio.create_task(disconnected(receive))
        watcher.add_done_callback(lambda _: backlog.close())
        try:
            await start_stream(send)
            await write(send, b": subscribed\n\n")
            while not backlog.closed:
                await write(send, await _next_frames(backlog))
                await asyncio.sleep(_BATCH_S)
            await write(send, await _next_frames(backlog), more=False)
        finally:
            del self._results.subscribers[backlog]
            watcher.cancel()


async def _next_frames(backlog: Backlog) -> bytes:
    try:
        async with asyncio.timeout(HEARTBEAT_S):
            missed, results = await backlog.take()
    except TimeoutError:
        return b": keep-alive\n\n"
    notice = b'event: missed\ndata: {"missed":%d}\n\n' % missed if missed else b""
    return notice + b"".join(b"data: %b\n\n" % result.json for result in results)
