"""The routes that run a turn, one for each wire format."""

from collections.abc import Awaitable, Callable

from fastapi import FastAPI, Request, Response

from app.api.formats.base import Exchange
from app.api.formats.chat import ChatExchange
from app.api.formats.messages import MessagesExchange
from app.api.formats.responses import ResponsesExchange
from app.api.http import json_response, read_body
from app.api.turn_response import TurnResponse
from app.caller import Origin
from app.engine.gateway import Gateway
from app.upstream.client import VIA_HEADER

FORMATS: tuple[type[Exchange], ...] = (ChatExchange, ResponsesExchange, MessagesExchange)
COUNT_TOKENS_PATH = f"{MessagesExchange.path}/count_tokens"


def format_at(path: str) -> type[Exchange]:
    return next((wire for wire in FORMATS if path.startswith(wire.path)), ChatExchange)


def add_turn_routes(app: FastAPI, gateway: Gateway) -> None:
    def endpoint(wire: type[Exchange]) -> Callable[[Request], Awaitable[Response]]:
        async def turn(request: Request) -> Response:
            """Ask a mesh by its name, or one worker by its own."""
            exchange = await read_body(request, wire)
            headers = request.headers
            trace = headers.get("traceparent", ""), headers.get("tracestate", "")
            return TurnResponse(
                gateway, exchange, Origin(request.state.caller, headers.get(VIA_HEADER, ""), *trace)
            )

        return turn

    for wire in FORMATS:
        app.post(wire.path)(endpoint(wire))

    @app.post(COUNT_TOKENS_PATH)
    async def count_tokens(request: Request) -> Response:
        """An estimate, since each worker has a tokenizer of its own."""
        asked = (await read_body(request, MessagesExchange)).request
        gateway.mesh(asked.model)
        return json_response({"input_tokens": asked.estimated_tokens})
