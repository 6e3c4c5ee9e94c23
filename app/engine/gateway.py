"""The gateway without its HTTP face: it admits turns, and hands each record to those who observe it."""

import asyncio
import contextlib
from collections.abc import AsyncIterator

import structlog
from pydantic import ValidationError

from app.board.local import Board
from app.caller import ANONYMOUS, Caller, Origin
from app.chat.memory import MemoryBudget
from app.chat.request import Request
from app.config.explain import explain
from app.config.reloading import as_far_as_reloadable
from app.config.settings import Settings
from app.decision.policy import Policy
from app.engine.gauges import Gauges
from app.engine.learning import Learning
from app.engine.mesh import Mesh
from app.engine.monitor import Monitor
from app.engine.pool import Pool
from app.engine.run import Run
from app.engine.services import Services
from app.engine.supervisor import Supervisor
from app.errors import GatewayError, invalid
from app.journal.allowances import Allowances
from app.journal.gauges import JournalGauges
from app.journal.journal import Journal, open_journal, refuse_budgets
from app.observe.logs import log_turn
from app.observe.metrics import Metrics
from app.observe.observers import Observers
from app.observe.traces import open_tracer
from app.record import Record
from app.upstream.client import Client

log = structlog.get_logger()


class Gateway:
    def __init__(self, settings: Settings, client: Client | None = None) -> None:
        self.client = client or Client()
        self.pool = Pool(settings, self.client)
        self.monitor = Monitor(self.client)
        self.memory = MemoryBudget(settings.server.max_memory_mb * 2**20)
        self.board = _board(settings, self.memory)
        self.jobs = Supervisor()
        self.runs: set[Run] = set()
        self.metrics = Metrics()
        self.observers = Observers(metrics=self.metrics.count_turn, log=log_turn, board=self.board.post)
        self.metrics.registry.register(
            Gauges(self.pool, self.board, self.runs, self.memory, self.jobs, self.observers)
        )
        self._tracer = open_tracer()
        if self._tracer:
            self.observers.add("traces", self._tracer.export)
        self.journal: Journal | None = None
        self.learning = Learning(lambda: self.pool.meshes)
        self.allowances = Allowances(lambda: self.settings)
        self.draining = False
        self._services = Services(
            self.client,
            self.monitor,
            self.board.reviews,
            self.memory,
            self._publish,
            self._tracer.start if self._tracer else None,
        )
        self._idle = asyncio.Event()

    @property
    def settings(self) -> Settings:
        """The config in force. A turn keeps the mesh and the policy that it began with."""
        return self.pool.settings

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator["Gateway"]:
        """Discover the pool, and keep the background work going. Raises `ConfigError`."""
        async with contextlib.AsyncExitStack() as opened:
            if self._tracer:
                opened.push_async_callback(self._tracer.close)
            opened.push_async_callback(self.client.close)
            self.journal = await opened.enter_async_context(
                open_journal(self.settings, self.allowances.spending)
            )
            if self.journal:
                self.observers.add("journal", self.journal.add)
                self.metrics.registry.register(JournalGauges(self.journal))
            opened.push_async_callback(self.monitor.close)
            opened.push_async_callback(self.jobs.close)
            opened.callback(self.observers.catch_up)
            await self.pool.discover()
            if self.journal:
                await self.learning.start(self.journal.labels)
                self.jobs.start("learning", self.learning.follow)
            self.jobs.start("discovery", self.pool.watch)
            self.jobs.start("board", self.board.run)
            yield self

    async def reload(self, settings: Settings) -> None:
        """Serve another config from now on. If it is bad this raises `ConfigError`, and nothing changes."""
        settings, unchanged = as_far_as_reloadable(self.settings, settings)
        if self.journal is None:
            refuse_budgets(settings)
        await self.pool.reconfigure(settings)
        if self.journal:
            self.journal.configure(settings)
        self.memory.limit_bytes = settings.server.max_memory_mb * 2**20
        self.board.results.ttl_s = settings.server.result_ttl
        if unchanged:
            log.warning("restart_needed", unchanged=unchanged)

    @property
    def ready(self) -> bool:
        return not self.draining and any(worker.is_up for worker in self.pool.workers.values())

    def mesh(self, name: str, caller: Caller = ANONYMOUS) -> Mesh:
        """To a key, a model that it may not use does not exist."""
        if (mesh := self.pool.meshes.get(name)) and self.allowances.may_use(caller, name):
            return mesh
        usable = [each for each in self.pool.meshes if self.allowances.may_use(caller, each)]
        message = f"There is no model {name[:100]!r}. The models are: {', '.join(usable)}."
        raise GatewayError(404, "model_not_found", message)

    @contextlib.asynccontextmanager
    async def admit(self, request: Request, origin: Origin = Origin()) -> AsyncIterator[Run]:  # noqa: B008 (frozen)
        """A turn, which counts as in flight until the block ends. Raises `GatewayError` to refuse it."""
        mesh = self.mesh(request.model, origin.caller)
        with self.allowances.admit(origin.caller, priced=not mesh.unpriced):
            run = self._run_for(mesh, request, origin)
            self.runs.add(run)
            try:
                yield run
            finally:
                self.runs.remove(run)
                if self.draining and not self.runs:
                    self._idle.set()

    def _run_for(self, mesh: Mesh, request: Request, origin: Origin) -> Run:
        policy = self._policy(mesh, request)
        if request.choices > 1 and not mesh.direct:
            raise invalid("n cannot be above 1 on a mesh, which returns one answer.")
        self.refuse_if_draining()
        if len(self.runs) >= (limit := self.settings.server.max_turns):
            raise GatewayError(
                429,
                "rate_limited",
                f"The limit of {limit} turns in flight (max_turns) is reached.",
                retry_after_s=1,
            )
        if not mesh.workers:
            raise GatewayError(502, "all_workers_failed", "No worker of this model has come up yet.")
        if policy.safety_critical and not mesh.whole:
            # Neither the majority nor the strong worker can be known.
            raise GatewayError(503, "quorum_not_reached", "Not every worker of this model has come up yet.")
        return Run(self._services, mesh, policy, self.learning.trust(mesh), request, origin)

    def _publish(self, record: Record, is_large: bool) -> None:
        # At once, since the key's next request may already be on its way.
        self.allowances.charge(record.origin.caller, record.report.cost)
        self.observers.publish(record)
        if is_large:
            self.observers.catch_up()  # a batch of these would hold up other turns

    def refuse_if_draining(self) -> None:
        if self.draining:
            # A retry on this connection would reach this replica again.
            message, close = "The gateway is shutting down.", {"connection": "close"}
            raise GatewayError(503, "shutting_down", message, retry_after_s=1, headers=close)

    def _policy(self, mesh: Mesh, request: Request) -> Policy:
        if not request.overrides:
            return mesh.policy
        try:
            policy = mesh.policy.overridden(request.overrides)
        except ValidationError as error:
            raise invalid(explain(error, within=("mesh",))) from None
        except ValueError as error:
            raise invalid(str(error)) from None
        if policy.review_timeout and not self.settings.has_admin:
            raise invalid("mesh.review_timeout needs a gateway with admin_keys, which give the verdicts.")
        return policy

    async def drain(self) -> None:
        """Admit no more turns, and give those in flight `shutdown_grace` before they must decide."""
        self.draining = True
        if self.runs:
            self.hurry(self.settings.server.shutdown_grace)
            await self._idle.wait()
        self.observers.catch_up()
        self.board.results.close()

    def hurry(self, within_s: float = 0) -> None:
        by = asyncio.get_running_loop().time() + within_s
        for run in self.runs:
            run.shut_down(by)


def _board(settings: Settings, memory: MemoryBudget) -> Board:
    server = settings.server
    if server.redis_url is None:
        return Board(server.result_ttl, memory)
    from app.board.shared import SharedBoard  # redis takes 0.1 s to import

    return SharedBoard(server.result_ttl, memory, server.redis_url)
