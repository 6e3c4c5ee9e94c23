"""`POST /v1/embeddings`, passed to the one upstream that serves the model. Vectors cannot be voted on."""

import asyncio
import contextlib
from collections.abc import Coroutine
from typing import Any

import msgspec
import structlog
from fastapi import FastAPI, Request, Response
from msgspec import Struct

from app.api.bodies import out_of_memory, parse_body, receive_body
from app.api.http import disconnected, origin_of
from app.chat.reply import Fault, Usage
from app.chat.size import CHARS_PER_TOKEN
from app.cost.tariff import Tariff
from app.engine.failures import CALLER_LEFT
from app.engine.gateway import Gateway
from app.errors import GatewayError, invalid
from app.upstream.endpoint import Endpoint
from app.upstream.errors import UpstreamError

log = structlog.get_logger()

EMBEDDINGS_PATH = "/v1/embeddings"
# Set aside in the memory budget for each input: a vector of 3,072 numbers, written as JSON.
_VECTOR_BYTES = 64_000
_FIELDS = msgspec.json.Decoder(dict[str, msgspec.Raw])


class EmbeddingsBody(Struct):
    """The fields that the gateway reads. Any other goes to the upstream as it is."""

    model: str
    input: str | list[str | int | list[int]]


class _Asked:
    def __init__(self, body: bytes) -> None:
        head = msgspec.json.decode(body, type=EmbeddingsBody)
        self.model, self._fields = head.model, _FIELDS.decode(body)
        inputs = [head.input] if isinstance(head.input, str) else head.input
        self.vectors = max(
            1, sum(not isinstance(each, int) for each in inputs)
        )  # numbers are one input's tokens
        self.estimated_tokens = len(self._fields["input"]) // CHARS_PER_TOKEN

    def body_for(self, model: str) -> bytes:
        return msgspec.json.encode({**self._fields, "model": model})


class _Counted(Struct):
    prompt_tokens: float = 0
    total_tokens: float = 0
    cost: float | None = None


class _Answer(Struct):
    usage: _Counted | None = None


def add_embeddings_route(app: FastAPI, gateway: Gateway) -> None:
    @app.post(EMBEDDINGS_PATH)
    async def embeddings(request: Request) -> Response:
        """Passed to the upstream that serves the model."""
        with gateway.memory.share() as share:
            asked = await parse_body(await receive_body(request.scope, request.receive, share), _Asked)
            if not share.resize(share.size + asked.vectors * _VECTOR_BYTES):
                raise out_of_memory()
            return Response(await _embed(gateway, asked, request), media_type="application/json")


async def _embed(gateway: Gateway, asked: _Asked, request: Request) -> bytes:
    origin, allowances = origin_of(request.scope), gateway.allowances
    server = gateway.pool.server_of(asked.model)
    if server is None or not allowances.may_use(origin.caller, asked.model):
        message = f"No upstream serves the model {asked.model[:100]!r}. A mesh cannot give embeddings."
        raise GatewayError(404, "model_not_found", message)
    upstream, endpoint, model = server
    tariff = Tariff(upstream, model)
    gateway.refuse_if_draining()
    with allowances.admit(origin.caller, priced=tariff.known):
        call = gateway.client.embed(endpoint, asked.body_for(model), origin.via)
        try:
            answer = await _while_awaited(call, request, gateway.settings.mesh.worker_timeout)
        except UpstreamError as error:
            log.warning("embeddings_failed", model=model, reason=error.failure.fault, status=error.status)
            raise _refusal(error, endpoint) from None
    cost = tariff.cost(_usage(answer, asked))
    allowances.charge(origin.caller, cost)
    gateway.metrics.count_cost(asked.model, asked.model, origin.caller.name, cost)
    return answer


async def _while_awaited(call: Coroutine[Any, Any, bytes], request: Request, timeout_s: float) -> bytes:
    calling, leaving = asyncio.create_task(call), asyncio.create_task(disconnected(request.receive))
    try:
        await asyncio.wait((calling, leaving), timeout=timeout_s, return_when=asyncio.FIRST_COMPLETED)
        if calling.done():
            return calling.result()
        if leaving.done():
            raise GatewayError(*CALLER_LEFT)
        raise GatewayError(
            504, "timeout", f"The upstream gave no answer in {timeout_s:g} s (worker_timeout)."
        )
    finally:
        calling.cancel()
        leaving.cancel()


def _usage(answer: bytes, asked: _Asked) -> Usage:
    counted = _Counted()
    with contextlib.suppress(ValueError, RecursionError):
        counted = msgspec.json.decode(answer, type=_Answer).usage or counted
    tokens = int(counted.prompt_tokens or counted.total_tokens or asked.estimated_tokens)
    return Usage(tokens, 0, tokens, cost=counted.cost)


def _refusal(error: UpstreamError, endpoint: Endpoint) -> GatewayError:
    """As with a turn, an upstream's own words reach the caller only when its request was the cause."""
    failure = error.failure
    if error.status in (404, 405, 501):  # llama.cpp answers 501 unless it was started with --embeddings
        return invalid("This model's upstream gives no embeddings for it.")
    if failure.fault in (Fault.REFUSED, Fault.NO_ROOM):
        return invalid(endpoint.redact(failure.detail) or "The upstream refused the request.")
    if failure.fault is Fault.THROTTLED:
        retry_after_s = failure.retry_after_s or 1
        return GatewayError(429, "rate_limited", "The upstream is rate limited.", retry_after_s=retry_after_s)
    return GatewayError(502, "all_workers_failed", f"The upstream failed: {failure.fault}.")
