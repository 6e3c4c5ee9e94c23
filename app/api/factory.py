"""Puts the routes together behind one gatekeeper."""

from functools import cache

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Receive, Scope, Send

from app import __version__
from app.api.access import Access
from app.api.board import VERDICT_PATH, add_board_routes
from app.api.dashboard import add_dashboard
from app.api.formats.messages import MessagesExchange
from app.api.http import error_response
from app.api.openapi import describe
from app.api.status import add_status_routes
from app.api.turns import COUNT_TOKENS_PATH, FORMATS, add_turn_routes, format_at
from app.board.reviews import Verdict
from app.engine.failures import CALLER_LEFT
from app.engine.gateway import Gateway
from app.engine.run import new_turn_id
from app.errors import GatewayError, invalid

_TURN_PATHS = {wire.path for wire in FORMATS}


def create_app(gateway: Gateway) -> FastAPI:
    # FastAPI's own docs pages load scripts from other hosts, so only the document itself is served.
    app = FastAPI(
        title="meshgate", version=__version__, docs_url=None, redoc_url=None, redirect_slashes=False
    )
    add_turn_routes(app, gateway)
    add_status_routes(app, gateway)
    add_board_routes(app, gateway)
    add_dashboard(app)
    bodies = {wire.path: wire.body_type for wire in FORMATS}
    bodies |= {COUNT_TOKENS_PATH: MessagesExchange.body_type, VERDICT_PATH: Verdict}
    app.openapi = cache(lambda: describe(app, bodies))  # type: ignore[method-assign]

    async def refuse(request: Request, problem: Exception) -> Response:
        error, path = _as_gateway_error(problem, request), request.scope["path"]
        if path not in _TURN_PATHS:
            return error_response(error, format_at(path))
        gateway.metrics.count_refusal(error.status)
        return error_response(error, format_at(path), headers={"x-mesh-id": new_turn_id()})

    for kind in (GatewayError, HTTPException, RequestValidationError, ClientDisconnect, Exception):
        app.add_exception_handler(kind, refuse)

    access = Access(gateway.settings.server, gateway.client.id)

    def gatekeeper(inner: ASGIApp) -> ASGIApp:
        """Plain ASGI, which leaves `send` alone and so costs a stream nothing."""

        async def admit(scope: Scope, receive: Receive, send: Send) -> None:
            if scope["type"] == "http":
                request = Request(scope)
                try:
                    access.screen(request.headers)
                    if scope["path"].startswith("/v1/"):
                        request.state.caller = access.identify(request.headers)
                except GatewayError as error:
                    return await (await refuse(request, error))(scope, receive, send)
            return await inner(scope, receive, send)

        return admit

    app.add_middleware(gatekeeper)
    return app


def _as_gateway_error(problem: Exception, request: Request) -> GatewayError:
    match problem:
        case GatewayError():
            return problem
        case HTTPException(status_code=404):
            return GatewayError(404, "not_found", "There is no such path. Chat is at /v1/chat/completions.")
        case HTTPException():
            message = f"{problem.detail}: {request.method}"
            return GatewayError(problem.status_code, "invalid_request", message, headers=problem.headers)
        case RequestValidationError():
            return invalid("; ".join(f"{each['loc'][-1]}: {each['msg']}" for each in problem.errors()))
        case ClientDisconnect():
            return GatewayError(*CALLER_LEFT)
    return GatewayError(500, "internal_error", "The gateway failed. Its log has the cause.")
