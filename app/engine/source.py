"""A model server as discovery sees it, asked once for all the upstreams that share it."""

import asyncio
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass

from app.chat.reply import Failure, Fault
from app.config.upstream import Upstream
from app.upstream.client import Client
from app.upstream.discovery import list_models
from app.upstream.endpoint import Endpoint
from app.upstream.errors import UpstreamError
from app.upstream.facts import Facts, Models

# Guesses. A hosted catalogue is large and seldom changes.
_RETRY_S = 2
_REFRESH_S = {"http": 10, "https": 120}


@dataclass(slots=True, eq=False)
class Source:
    endpoint: Endpoint
    wanted: set[str] | None
    """The models that the config names, or None for all."""
    models: Models | None = None
    """From the last time that it answered."""
    failure: Failure | None = None
    """Why the last look got no list of models."""

    @property
    def fault(self) -> Fault | None:
        return self.failure.fault if self.failure else None

    @property
    def address(self) -> str:
        """Without the query, which may hold a key."""
        return str(self.endpoint.base.copy_with(query=None))

    @property
    def chat_models(self) -> list[str]:
        return [name for name, facts in (self.models or {}).items() if facts.chat]

    @property
    def is_awaited(self) -> bool:
        """The config takes all of its models, and it has yet to list any."""
        return self.wanted is None and not self.models

    @property
    def next_look_in_s(self) -> float:
        hurry = self.fault is Fault.UNREACHABLE or self.is_awaited
        return _RETRY_S if hurry else _REFRESH_S[self.endpoint.base.scheme]

    async def look(self, client: Client, timeout_s: float) -> None:
        try:
            async with asyncio.timeout(timeout_s):
                listed = await list_models(client, self.endpoint, self.wanted)
        except UpstreamError as error:
            self.failure = error.failure
        except TimeoutError:
            self.failure = Failure(Fault.UNREACHABLE)
        else:
            known = self.models or {}
            self.models = {name: known.get(name, Facts()).updated(facts) for name, facts in listed.items()}
            self.failure = None


Sources = Mapping[Hashable, Source]
"""By `Upstream.address`."""


def sources_for(upstreams: Sequence[Upstream], earlier: Sources) -> Sources:
    """What `earlier` knew of a server carries over. Raises `ConfigError`."""
    sources: dict[Hashable, Source] = {}
    for upstream in upstreams:
        if upstream.address not in sources:
            sources[upstream.address] = Source(Endpoint(upstream), set())
        source = sources[upstream.address]
        if old := earlier.get(upstream.address):
            source.models, source.failure = old.models, old.failure
        if upstream.model is None:
            source.wanted = None
        elif source.wanted is not None:
            source.wanted.add(upstream.model)
    return sources
