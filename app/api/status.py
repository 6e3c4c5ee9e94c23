"""The routes that describe the gateway: models, workers' health, learning, probes and metrics."""

import asyncio
import time

import structlog
from fastapi import FastAPI, Request, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from app.api.formats.base import Json
from app.api.http import json_response
from app.caller import Caller
from app.engine.gateway import Gateway
from app.engine.mesh import Mesh
from app.errors import GatewayError
from app.pool.trust import LABELS_FOR_P_CORRECT, LABELS_FOR_WEIGHTS, Trust

log = structlog.get_logger()


def add_status_routes(app: FastAPI, gateway: Gateway) -> None:
    started = int(time.time())

    def listing(mesh: Mesh) -> Json:
        context = mesh.context_length
        # goose reads `meta.n_ctx`, which is llama.cpp's name for it, and ignores the others.
        sizes = {"context_length": context, "meta": {"n_ctx": context} if context else {}}
        return {"id": mesh.name, "object": "model", "created": started, "owned_by": "meshgate", **sizes}

    def usable(caller: Caller) -> list[Mesh]:
        return [
            mesh for name, mesh in gateway.pool.meshes.items() if gateway.allowances.may_use(caller, name)
        ]

    @app.get("/v1/models")
    async def models(request: Request) -> Response:
        """The meshes, then the workers."""
        return json_response(
            {"object": "list", "data": [listing(mesh) for mesh in usable(request.state.caller)]}
        )

    @app.get("/v1/models/{model:path}")
    async def model(request: Request, model: str) -> Response:
        return json_response(listing(gateway.mesh(model, request.state.caller)))

    @app.get("/v1/mesh/status")
    async def status(request: Request) -> Response:
        """Each mesh with its workers' tiers, health and track records, and what it has learnt."""
        caller: Caller = request.state.caller
        settings = gateway.settings
        awaited = [
            {"address": source.address if settings.trusts(caller) else None, "reason": source.fault}
            for source in gateway.pool.awaited
        ]
        return json_response(
            {
                "admin": caller.admin,
                "turns_in_flight": len(gateway.runs),
                "result_ttl": settings.server.result_ttl,
                "journal": {"keep_text": gateway.journal.keep_text} if gateway.journal else None,
                "key_names": [key.name for key in settings.keys] if caller.admin else [],
                "awaited_upstreams": awaited,
                "meshes": [_describe(gateway, mesh) for mesh in usable(caller) if not mesh.direct],
            }
        )

    @app.delete("/v1/mesh/learning/{model:path}")
    async def forget(request: Request, model: str) -> Response:
        """Make a mesh forget its labels, and so what it has learnt from them."""
        if not gateway.settings.trusts(request.state.caller):
            raise GatewayError(403, "forbidden", "Only an admin key can reset what a mesh has learnt.")
        await gateway.learning.forget(gateway.mesh(model, request.state.caller))
        log.warning("learning_reset", model=model, caller=request.state.caller.id)
        return json_response({"name": model, "labels": 0})

    @app.get("/healthz")
    async def healthz() -> Response:
        """The process is up."""
        return json_response({"status": "ok"})

    @app.get("/readyz")
    async def readyz() -> Response:
        """Some worker is reachable, and the gateway is not shutting down."""
        if gateway.ready:
            return json_response({"status": "ready"})
        return json_response({"status": "shutting_down" if gateway.draining else "no_worker"}, 503)

    @app.get("/metrics")
    async def metrics() -> Response:
        gateway.metrics.start_series(gateway.settings.all_meshes, gateway.pool.workers)
        return Response(generate_latest(gateway.metrics.registry), media_type=CONTENT_TYPE_PLAIN_0_0_4)


def _describe(gateway: Gateway, mesh: Mesh) -> Json:
    now = asyncio.get_running_loop().time()
    workers = [
        {
            "name": member.name,
            "tier": member.tier,
            "strong": member.rank == 0,
            "params_b": member.params_b,
            "context_length": worker.context_length,
            "up": worker.is_up,
            "rate_limited": now < worker.health.rests_until,
            "in_flight": worker.in_flight,
            "track_record": mesh.track.scores.get(member.name),
        }
        for member, worker in zip(mesh.lineup.members, mesh.workers.values(), strict=True)
    ]
    policy = mesh.policy.model_dump(exclude={"workers"})
    return {
        "name": mesh.name,
        "gate_armed": mesh.gate_is_armed,
        "judge": next((judge.name for judge in mesh.judges if judge.is_up), None),
        "policy": policy,
        "workers": workers,
        "learnt": _learnt(gateway.learning.trust(mesh)) if gateway.journal else None,
    }


def _learnt(trust: Trust) -> Json:
    return {
        "labels": trust.labels,
        "labels_for_weights": LABELS_FOR_WEIGHTS,
        "labels_for_p_correct": LABELS_FOR_P_CORRECT,
        "workers": trust.workers,
    }
