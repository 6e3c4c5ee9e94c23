"""Puts the routes together behind one gatekeeper."""

from functools import cache, partial

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Receive, Scope, Send

from app import __version__
from app.api.access import Access
from app.api.board import VERDICT_PATH, add_board_routes
from app.api.dashboard import add_dashboard
from app.api.embeddings import EMBEDDINGS_PATH, EmbeddingsBody, add_embeddings_route
from app.api.formats.messages import MessagesExchange
from app.api.history import FEEDBACK_PATH, add_history_routes
from app.api.http import INTERNAL_ERROR, send_error
from app.api.openapi import describe
from app.api.status import add_status_routes
from app.api.turns import COUNT_TOKENS_PATH, FORMATS, add_turn_routes, format_at
from app.board.reviews import Verdict
from app.engine.gateway import Gateway
from app.errors import GatewayError, invalid
from app.journal.feedback import FeedbackBody


def create_app(gateway: Gateway) -> ASGIApp:
    # FastAPI's own docs pages load scripts from other hosts, so only the document itself is served.
    app = FastAPI(
        title="meshgate", version=__version__, docs_url=None, redoc_url=None, redirect_slashes=False
    )
    app.state.memory = gateway.memory
    turn_routes = add_turn_routes(app, gateway)
    add_embeddings_route(app, gateway)
    add_status_routes(app, gateway)
    add_board_routes(app, gateway)
    add_history_routes(app, gateway)
    add_dashboard(app)
    bodies = {wire.path: wire.body_type for wire in FORMATS}
    bodies |= {
        COUNT_TOKENS_PATH: MessagesExchange.body_type,
        EMBEDDINGS_PATH: EmbeddingsBody,
        VERDICT_PATH: Verdict,
        FEEDBACK_PATH: FeedbackBody,
    }
    app.openapi = cache(lambda: describe(app, bodies))  # type: ignore[method-assign]

    async def refuse(error: GatewayError, scope: Scope, receive: Receive, send: Send) -> None:
        route = turn_routes.get(scope["path"])
        await (route.refuse(error, send) if route else send_error(send, error, format_at(scope["path"]), {}))

    async def refusal(request: Request, problem: Exception) -> ASGIApp:
        return partial(refuse, _as_gateway_error(problem, request))

    for kind in (GatewayError, HTTPException, RequestValidationError, Exception):
        app.add_exception_handler(kind, refusal)  # type: ignore[arg-type]

    access = Access(lambda: gateway.settings, gateway.client.id)

    async def gatekeeper(scope: Scope, receive: Receive, send: Send) -> None:
        # Of two headers with one name the first counts, as it does in FastAPI.
        headers = {
            name.decode("latin-1"): value.decode("latin-1") for name, value in reversed(scope["headers"])
        }
        state = scope.setdefault("state", {})
        state["headers"] = headers
        try:
            access.screen(headers)
            if scope["path"].startswith("/v1/"):
                state["caller"] = access.identify(headers)
        except GatewayError as error:
            return await refuse(error, scope, receive, send)
        # FastAPI's middleware and routing would add to every request, and to every token of a stream.
        route = turn_routes.get(scope["path"]) if scope["method"] == "POST" else None
        if route is None:
            gateway.observers.catch_up()  # so that a turn can be read as soon as its response has ended
        return await (route or app)(scope, receive, send)

    return gatekeeper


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
    return GatewayError(*INTERNAL_ERROR)
