"""The workers and meshes that one config comes to, given what its servers last listed."""

from app.config.explain import nearest
from app.config.settings import MeshSettings, Settings
from app.config.upstream import Upstream
from app.cost.budgets import budget_mistakes
from app.decision.policy import Policy
from app.engine.mesh import Mesh
from app.engine.source import Sources
from app.pool.tiers import judges_among
from app.pool.track import TrackRecord
from app.upstream.facts import facts_for, listed_name, only_embeds
from app.upstream.worker import Worker, worker_id

# More models than this at one base URL is a catalogue, and asking them all would be a costly surprise.
MAX_LISTED_MODELS = 8
_NOT_A_NAME = ("auto", "off")


class Roster:
    """A worker whose settings have not changed since the `earlier` roster is kept, with its health."""

    def __init__(self, settings: Settings, sources: Sources, earlier: "Roster | None" = None) -> None:
        self.settings, self.sources = settings, sources
        self.problems: list[str] = []
        """What made no sense and was left out, so that the rest could still join."""
        self.workers: dict[str, Worker] = {}
        self._enlist({worker.id: worker for worker in earlier.workers.values()} if earlier else {})
        self.whole = not self.problems and not any(source.is_awaited for source in sources.values())
        """Every upstream has its workers."""
        direct = Policy(timeout=settings.mesh.timeout, worker_timeout=settings.mesh.worker_timeout)
        self.meshes: dict[str, Mesh] = {
            name: self._mesh(name, mesh, earlier) for name, mesh in settings.all_meshes.items()
        } | {name: Mesh(name, direct, {name: worker}, direct=True) for name, worker in self.workers.items()}

    def mistakes(self) -> list[str]:
        """Why this config cannot be served. While a server is awaited, any name may be one of its models."""
        unpriced = {name: mesh.unpriced for name, mesh in self.meshes.items()}
        budgets = budget_mistakes(self.settings.keys, unpriced)
        if not self.whole:
            return self.problems + budgets
        workers = [
            f"unknown {role} {missing!r} in {name!r}{nearest(missing, self.workers)}"
            for name, mesh in self.settings.all_meshes.items()
            for role, named in (("worker", mesh.workers or ()), ("judge", {mesh.judge} - {*_NOT_A_NAME}))
            for missing in named
            if missing not in self.workers
        ]
        return workers + self._unknown_models_of_keys() + budgets

    def shortest_patience_s(self, worker: str) -> float:
        """Of the meshes that have this worker. Its own name is one, with the default patience."""
        policies = (mesh.policy for mesh in self.meshes.values() if worker in mesh.workers)
        return min(policy.strong_patience for policy in policies if policy.strong_patience)

    def _unknown_models_of_keys(self) -> list[str]:
        """A key may also name a model that is no worker, such as one for embeddings."""
        known = {
            *self.meshes,
            *(name for each in self.settings.upstreams for name in (each.name, each.model)),
        }
        return [
            f"unknown model {name!r} in the key {key.name!r}{nearest(name, self.meshes)}"
            for key in self.settings.keys
            for name in key.models or ()
            if name not in known and not any(listed_name(s.models or {}, name) for s in self.sources.values())
        ]

    def _enlist(self, known: dict[str, Worker]) -> None:
        wanted = [
            (upstream, model, known.get(worker_id(upstream, model)))
            for upstream in self.settings.upstreams
            for model in self._models_of(upstream, known)
        ]
        # A worker that is serving keeps its name, whoever else turns up with it.
        serving = {worker.name: worker for _, _, worker in wanted if worker}
        meshes = self.settings.all_meshes
        for upstream, model, kept in wanted:
            name = upstream.name or model
            if name in meshes or name in self.workers or serving.get(name) is not kept:
                advice = "give each such upstream a model and its own name (--upstream adds to the file)"
                self.problems.append(f"the name {name!r} is used twice; {advice}")
                continue
            worker = self.workers[name] = kept or Worker(upstream, model)
            if facts := facts_for(self.sources[upstream.address].models or {}, model):
                worker.learn(facts)

    def _models_of(self, upstream: Upstream, known: dict[str, Worker]) -> list[str]:
        source = self.sources[upstream.address]
        if upstream.model:
            return [] if only_embeds(source.models or {}, upstream.model) else [upstream.model]
        models = source.chat_models
        if len(models) <= MAX_LISTED_MODELS:
            return models
        self.problems.append(
            f"{source.address} lists {len(models)} chat models, over the limit of "
            f"{MAX_LISTED_MODELS}; name those you want, each with `model` under [[upstreams]]"
        )
        return [model for model in models if worker_id(upstream, model) in known]

    def _mesh(self, name: str, settings: MeshSettings, earlier: "Roster | None") -> Mesh:
        named = settings.workers
        # In the order of the upstreams, which is what settles equals.
        workers = {n: worker for n, worker in self.workers.items() if named is None or n in named}
        whole = len(workers) == len(named) if named else self.whole
        aliases = _aliases(list(workers.values()))
        voters = {n: worker for n, worker in workers.items() if n not in aliases}
        old = earlier.meshes.get(name) if earlier else None
        mesh = Mesh(name, settings, voters, whole=whole, track=_track(old, voters), aliases=aliases)
        if settings.judge == "auto":
            mesh.judges = [voters[member.name] for member in judges_among(mesh.lineup.members)]
        elif settings.judge not in _NOT_A_NAME and settings.judge in self.workers:
            mesh.judges = [self.workers[settings.judge]]
        return mesh


def _aliases(workers: list[Worker]) -> dict[str, str]:
    """A model that voted under two names would agree with itself. The name with the most context votes."""
    voters: list[Worker] = []
    aliases = {}
    for worker in sorted(workers, key=lambda worker: -(worker.context_length or 0)):
        if same := next(filter(worker.is_alias_of, voters), None):
            aliases[worker.name] = same.name
        else:
            voters.append(worker)
    return aliases


def _track(old: Mesh | None, workers: dict[str, Worker]) -> TrackRecord:
    """The mesh's track record so far, unless one of the names in it now stands for another model."""
    if old is None or old.direct:
        return TrackRecord()
    same = all(old.workers.get(name, worker).model == worker.model for name, worker in workers.items())
    return old.track if same else TrackRecord()
