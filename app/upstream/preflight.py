"""The last checks before a request is sent, above all that no server answers half of a prompt."""

import asyncio
import contextlib

from app.chat.request import Request
from app.upstream.client import Client
from app.upstream.discovery import FIRST_LOOK_S, list_models
from app.upstream.errors import UpstreamError
from app.upstream.facts import facts_for
from app.upstream.ollama import confirm_room
from app.upstream.worker import Worker

# This much fits in the smallest context that a server has by default.
_SAFE_CHARS = 1024


async def preflight(client: Client, worker: Worker, request: Request) -> None:
    """Raises `UpstreamError` if the server would trim the prompt, or has asked for a rest."""
    if rest := worker.health.rest(asyncio.get_running_loop().time()):
        raise UpstreamError(rest)  # it began after the turn did, as while this call waited for a slot
    if worker.never_reached and request.chars > _SAFE_CHARS:
        # A server that has only just come up may be one that trims, and discovery has yet to say.
        with contextlib.suppress(UpstreamError, TimeoutError):
            async with asyncio.timeout(FIRST_LOOK_S):
                models = await list_models(client, worker.endpoint, {worker.model})
            worker.learn(facts_for(models, worker.model) or worker.facts)
    if worker.quirks.trims_silently:
        await confirm_room(client, worker, request)
