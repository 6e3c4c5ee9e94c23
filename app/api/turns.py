"""The routes that run a turn, one for each wire format."""

from functools import partial

from fastapi import FastAPI, Request, Response
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from app.api.bodies import out_of_memory, parse_body, receive_body
from app.api.formats.base import Exchange
from app.api.formats.chat import ChatExchange
from app.api.formats.messages import MessagesExchange
from app.api.formats.recent_items import RecentItems
from app.api.formats.responses import ResponsesExchange
from app.api.http import INTERNAL_ERROR, json_response, origin_of, read_body, send_error
from app.api.turn_response import TurnResponse
from app.chat.memory import Share
from app.engine.gateway import Gateway
from app.engine.run import new_turn_id
from app.errors import GatewayError

FORMATS: tuple[type[Exchange], ...] = (ChatExchange, ResponsesExchange, MessagesExchange)
COUNT_TOKENS_PATH = f"{MessagesExchange.path}/count_tokens"
# Measured: what a held turn of three workers takes beside its body, with its connections.
_TURN_BYTES = 100_000


def format_at(path: str) -> type[Exchange]:
    return next((wire for wire in FORMATS if path.startswith(wire.path)), ChatExchange)


class TurnRoute:
    """Ask a mesh by its name, or one worker by its own."""

    def __init__(self, gateway: Gateway, wire: type[Exchange], recent: RecentItems) -> None:
        self._gateway, self._wire, self._recent = gateway, wire, recent

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        response = None
        try:
            with self._gateway.memory.share() as share:
                exchange = await self._read(scope, receive, share)
                async with self._gateway.admit(exchange.request, origin_of(scope)) as run:
                    response = TurnResponse(exchange, run, scope, receive, send)
                    record = await response.follow_turn()
                return await response.end(record)
        except GatewayError as error:
            await self.refuse(error, send)
        except Exception:
            if not (response and response.started):
                await self.refuse(GatewayError(*INTERNAL_ERROR), send)
            raise  # for the server to log

    async def refuse(self, error: GatewayError, send: Send) -> None:
        self._gateway.metrics.count_refusal(error.status)
        await send_error(send, error, self._wire, {"x-mesh-id": new_turn_id()})

    async def _read(self, scope: Scope, receive: Receive, share: Share) -> Exchange:
        """Apart, so that the body's own bytes are let go before the turn starts."""
        read = partial(self._wire, owner=scope["state"]["caller"].id, recent=self._recent)
        exchange = await parse_body(await receive_body(scope, receive, share), read)
        if not share.resize(_TURN_BYTES + max(share.size, exchange.request.held_bytes)):
            raise out_of_memory()
        return exchange


def add_turn_routes(app: FastAPI, gateway: Gateway) -> dict[str, TurnRoute]:
    """Returns them by path. They are plain ASGI, so that a turn can go straight to its route."""
    recent = RecentItems()
    routes = {wire.path: TurnRoute(gateway, wire, recent) for wire in FORMATS}
    for path, route in routes.items():
        app.router.routes.append(Route(path, route, methods=["POST"]))

    @app.post(COUNT_TOKENS_PATH)
    async def count_tokens(request: Request) -> Response:
        """An estimate, since each worker has a tokenizer of its own."""
        asked = (await read_body(request, MessagesExchange)).request
        gateway.mesh(asked.model, request.state.caller)
        return json_response({"input_tokens": asked.estimated_tokens})

    return routes
