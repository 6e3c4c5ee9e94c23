"""The workers and meshes that can be asked for, kept up to date by discovery."""

import asyncio
from collections.abc import Hashable
from dataclasses import dataclass, field

import structlog

from app.chat.reply import Fault
from app.config.explain import nearest
from app.config.settings import MeshSettings, Settings
from app.config.upstream import Upstream
from app.config.values import ConfigError
from app.decision.policy import Policy
from app.decision.seating import quorum_of
from app.decision.strategies import STRATEGIES
from app.decision.waiting import arms_gate
from app.pool.tiers import Lineup, judges_among, line_up
from app.pool.track import TrackRecord
from app.upstream.client import Client, Endpoint
from app.upstream.discovery import FIRST_LOOK_S, Facts, facts_for, list_models
from app.upstream.errors import UpstreamError
from app.upstream.worker import Worker

log = structlog.get_logger()

# More models than this at one base URL is a catalogue, and asking them all would be a costly surprise.
MAX_LISTED_MODELS = 8
LOOK_S = 15
RETRY_S = 2
# A hosted catalogue is large and seldom changes.
REFRESH_S = {"http": 10, "https": 120}


@dataclass(slots=True)
class Mesh:
    """What a model name stands for. A worker's own name is a `direct` mesh of one."""

    name: str
    policy: Policy
    workers: dict[str, Worker]
    direct: bool = False
    whole: bool = True
    """False while it lacks a worker that it names, or those of an upstream."""
    track: TrackRecord = field(default_factory=TrackRecord)
    judges: list[Worker] = field(default_factory=list)
    """Those that may be asked whether two replies agree, best first, whatever their health."""
    lineup: Lineup = field(init=False)

    def __post_init__(self) -> None:
        self.lineup = line_up([worker.candidate for worker in self.workers.values()])

    @property
    def context_length(self) -> int | None:
        if self.lineup.has_gap and self.lineup.strong:
            return self.workers[self.lineup.strong.name].context_length
        return max(filter(None, (worker.context_length for worker in self.workers.values())), default=None)

    @property
    def quorum(self) -> int:
        return quorum_of(self.policy, len(self.workers))

    @property
    def gate_is_armed(self) -> bool:
        return arms_gate(self.policy, has_gap=self.lineup.has_gap) and STRATEGIES[self.policy.strategy].gated


@dataclass(slots=True)
class Source:
    """A server, asked once for all the upstreams that share it."""

    endpoint: Endpoint
    wanted: set[str] | None
    """The models that the config names, or None for all."""
    models: dict[str, Facts] | None = None
    """From the last time that it answered."""
    fault: Fault | None = Fault.UNREACHABLE


class Pool:
    def __init__(self, settings: Settings, client: Client) -> None:
        self.workers: dict[str, Worker] = {}
        self.meshes: dict[str, Mesh] = {}
        self._settings, self._client = settings, client
        self._known: dict[tuple[int, str], Worker] = {}
        self._problems: list[str] = []
        self.sources: dict[Hashable, Source] = {}
        for upstream in settings.upstreams:
            source = self.sources.setdefault(upstream.address, Source(Endpoint(upstream), set()))
            if upstream.model is None:
                source.wanted = None
            elif source.wanted is not None:
                source.wanted.add(upstream.model)

    async def discover(self) -> None:
        """The first look at every server. Raises `ConfigError`."""
        await asyncio.gather(*(self._look(source, FIRST_LOOK_S) for source in self.sources.values()))
        self._rebuild()
        if self._problems:
            raise ConfigError(self._problems[0])
        if self.whole:
            for name, mesh in self._settings.all_meshes.items():
                for missing in set(mesh.workers or ()) - self.workers.keys():
                    raise ConfigError(
                        f"unknown worker {missing!r} in {name!r}{nearest(missing, self.workers)}"
                    )
                if mesh.judge not in ("auto", "off", *self.workers):
                    raise ConfigError(
                        f"unknown judge {mesh.judge!r} in {name!r}{nearest(mesh.judge, self.workers)}"
                    )

    async def watch(self, source: Source) -> None:
        while True:
            waiting = source.fault is Fault.UNREACHABLE or (source.wanted is None and not source.models)
            await asyncio.sleep(RETRY_S if waiting else REFRESH_S[source.endpoint.base.scheme])
            await self._look(source, LOOK_S)
            told = self._problems
            self._rebuild()
            for problem in set(self._problems) - set(told):
                log.error("pool_unchanged", reason=problem)

    @property
    def whole(self) -> bool:
        """Every upstream has its workers."""
        return not self._problems and len({index for index, _ in self._known}) == len(
            self._settings.upstreams
        )

    def chat_models(self, upstream: Upstream) -> list[str]:
        """Those that its server listed last."""
        return [name for name, facts in (self.sources[upstream.address].models or {}).items() if facts.chat]

    async def _look(self, source: Source, timeout_s: float) -> None:
        was_down = source.fault is Fault.UNREACHABLE
        try:
            async with asyncio.timeout(timeout_s):
                source.models, source.fault = (
                    await list_models(self._client, source.endpoint, source.wanted),
                    None,
                )
        except UpstreamError as error:
            source.fault = error.failure.fault
        except TimeoutError:
            source.fault = Fault.UNREACHABLE
        for worker in self.workers.values():
            if self.sources[worker.settings.address] is source:
                _note_reach(worker, source)
                if was_down and source.fault is None:
                    worker.health.recover()

    def _rebuild(self) -> None:
        """What makes no sense is left out and noted in `_problems`, so that the rest can still join."""
        self._problems = []
        configured, wanted = self._settings.all_meshes, self._wanted()
        # A worker that is serving keeps its name, whoever else turns up with it.
        taken = {*configured, *(worker.name for key, worker in self._known.items() if key in wanted)}
        known = {}
        for index, model in wanted:
            upstream = self._settings.upstreams[index]
            source, worker = self.sources[upstream.address], self._known.get((index, model))
            if worker is None:
                worker = Worker(upstream, model)
                if worker.name in taken:
                    advice = "give each such upstream a model and its own name (--upstream adds to the file)"
                    self._problems.append(f"the name {worker.name!r} is used twice; {advice}")
                    continue
                taken.add(worker.name)
                _note_reach(worker, source)
            known[index, model] = worker
            if facts := facts_for(source.models or {}, model):
                worker.learn(facts)
        if self.meshes and known.keys() != self._known.keys():
            log.info("pool_changed", workers=[worker.name for worker in known.values()])
        self._known, self.workers = known, {worker.name: worker for worker in known.values()}
        default = self._settings.mesh
        direct = Policy(timeout=default.timeout, worker_timeout=default.worker_timeout)
        self.meshes = {name: self._mesh(name, mesh) for name, mesh in configured.items()} | {
            name: Mesh(name, direct, {name: worker}, direct=True) for name, worker in self.workers.items()
        }

    def _wanted(self) -> list[tuple[int, str]]:
        """Each model that should be a worker, with the index of its upstream."""
        wanted = []
        for index, upstream in enumerate(self._settings.upstreams):
            models = [upstream.model] if upstream.model else self.chat_models(upstream)
            if len(models) > MAX_LISTED_MODELS:
                self._problems.append(
                    f"{upstream.base_url} lists {len(models)} chat models, over the limit of "
                    f"{MAX_LISTED_MODELS}; name those you want, each with `model` under [[upstreams]]"
                )
                models = [model for model in models if (index, model) in self._known]
            wanted += [(index, model) for model in models]
        return wanted

    def _mesh(self, name: str, settings: MeshSettings) -> Mesh:
        named = settings.workers
        # In the order of the upstreams, which is what settles equals.
        workers = {n: worker for n, worker in self.workers.items() if named is None or n in named}
        whole = len(workers) == len(named) if named else self.whole
        track = self.meshes[name].track if self.meshes else TrackRecord()
        mesh = Mesh(name, settings, workers, whole=whole, track=track)
        if settings.judge == "auto":
            mesh.judges = [workers[member.name] for member in judges_among(mesh.lineup.members)]
        elif settings.judge != "off" and settings.judge in self.workers:
            mesh.judges = [self.workers[settings.judge]]
        return mesh


def _note_reach(worker: Worker, source: Source) -> None:
    # A server without a model list may still serve chat, so a mere error there does not count it out.
    worker.reachable = source.fault not in (Fault.UNREACHABLE, Fault.UNAUTHORIZED)
    worker.unseen = source.models is None and source.fault is Fault.UNREACHABLE
