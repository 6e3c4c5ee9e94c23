"""The workers and meshes that can be asked for, kept up to date by discovery and by reloads."""

import asyncio
from collections.abc import Iterable

import structlog

from app.chat.reply import Fault
from app.config.settings import Settings
from app.config.upstream import Upstream
from app.config.values import ConfigError
from app.engine.mesh import Mesh
from app.engine.roster import Roster
from app.engine.source import Source, Sources, sources_for
from app.upstream.client import Client
from app.upstream.discovery import FIRST_LOOK_S
from app.upstream.endpoint import Endpoint
from app.upstream.facts import listed_name
from app.upstream.probe import probe
from app.upstream.worker import Worker

log = structlog.get_logger()

# A guess. No one waits for a look but the first, so it can be patient.
_LOOK_S = 15


class Pool:
    def __init__(self, settings: Settings, client: Client) -> None:
        """Raises `ConfigError`."""
        self._client = client
        self._roster = Roster(settings, sources_for(settings.upstreams, {}))
        self._reloading, self._reloaded = asyncio.Lock(), asyncio.Event()

    @property
    def settings(self) -> Settings:
        return self._roster.settings

    @property
    def sources(self) -> Sources:
        return self._roster.sources

    @property
    def workers(self) -> dict[str, Worker]:
        return self._roster.workers

    @property
    def meshes(self) -> dict[str, Mesh]:
        return self._roster.meshes

    @property
    def whole(self) -> bool:
        """Every upstream has its workers."""
        return self._roster.whole

    @property
    def awaited(self) -> list[Source]:
        """The servers that have no worker yet, because they are down or list no model."""
        return [source for source in self.sources.values() if source.is_awaited]

    def server_of(self, name: str) -> tuple[Upstream, Endpoint, str] | None:
        """Who serves a model that may be no worker, such as one for embeddings, and its name there."""
        if worker := self.workers.get(name):
            return worker.settings, worker.endpoint, worker.model
        for upstream in self.settings.upstreams:
            if upstream.model and name in (upstream.name, upstream.model):
                return upstream, self.sources[upstream.address].endpoint, upstream.model
        for upstream in self.settings.upstreams:
            source = self.sources[upstream.address]
            if upstream.model is None and (model := listed_name(source.models or {}, name)):
                return upstream, source.endpoint, model
        return None

    async def discover(self) -> None:
        """Look at every server now. Raises `ConfigError`."""
        await self._adopt(self.settings)

    async def reconfigure(self, settings: Settings) -> None:
        """Serve another config from now on. If it is bad this raises `ConfigError`, and nothing changes."""
        await self._adopt(settings)
        log.info("pool_reloaded", workers=list(self.workers))

    async def watch(self) -> None:
        """Look at each server again and again, whichever the config has."""
        while True:
            self._reloaded.clear()
            async with asyncio.TaskGroup() as group:
                looks = [group.create_task(self._keep_looking(source)) for source in self.sources.values()]
                await self._reloaded.wait()
                for look in looks:
                    look.cancel()

    async def _adopt(self, settings: Settings) -> None:
        async with self._reloading:
            sources = sources_for(settings.upstreams, self.sources)
            await asyncio.gather(*(source.look(self._client, FIRST_LOOK_S) for source in sources.values()))
            roster = Roster(settings, sources, self._roster)
            if mistakes := roster.mistakes():
                raise ConfigError(mistakes[0])
            self._swap(roster)
            self._reloaded.set()
            await self._note_who_is_reachable(roster.workers.values(), FIRST_LOOK_S)

    async def _keep_looking(self, source: Source) -> None:
        while True:
            await asyncio.sleep(source.next_look_in_s)
            try:
                await self._look_again(source)
            except Exception:
                log.exception("discovery_failed", upstream=source.address)

    async def _look_again(self, source: Source) -> None:
        was_down = source.fault is Fault.UNREACHABLE
        await source.look(self._client, _LOOK_S)
        earlier = self._roster
        self._swap(Roster(self.settings, self.sources, earlier))
        for problem in set(self._roster.mistakes()) - set(earlier.mistakes()):
            log.error("pool_unchanged", reason=problem)
        if self.workers.keys() != earlier.workers.keys():
            log.info("pool_changed", workers=list(self.workers))
        served = [each for each in self.workers.values() if self.sources[each.settings.address] is source]
        if was_down and source.failure is None:
            for worker in served:
                worker.health.recover()  # no need to wait for its next probe
        await self._note_who_is_reachable(served, _LOOK_S)

    def _swap(self, roster: Roster) -> None:
        for name, worker in self.workers.items():
            worker.retired = roster.workers.get(name) is not worker
        for name, worker in roster.workers.items():
            worker.load.configured_patience_s = roster.shortest_patience_s(name)
        self._roster = roster

    async def _note_who_is_reachable(self, workers: Iterable[Worker], timeout_s: float) -> None:
        async def note(worker: Worker, source: Source) -> None:
            worker.never_reached = source.models is None and source.fault is Fault.UNREACHABLE
            if source.fault is not Fault.UNAUTHORIZED:
                # A server without a model list may still serve chat, so a mere error there does not count.
                worker.reachable = source.fault is not Fault.UNREACHABLE
            elif not worker.reachable:
                # Some keys are good for chat and for nothing else.
                failure = await probe(self._client, worker, timeout_s)
                worker.reachable = not failure or failure.fault not in (Fault.UNAUTHORIZED, Fault.UNREACHABLE)

        await asyncio.gather(*(note(worker, self.sources[worker.settings.address]) for worker in workers))
