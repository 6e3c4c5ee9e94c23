"""The gateway without its HTTP face: it admits turns, and hands each record to those who observe it."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Iterator

from pydantic import ValidationError

from app.board.local import Board
from app.chat.request import Request
from app.config.explain import explain
from app.config.settings import Settings
from app.decision.policy import Policy
from app.engine.gauges import Gauges
from app.engine.monitor import Monitor
from app.engine.pool import Mesh, Pool
from app.engine.run import Run
from app.errors import GatewayError, invalid
from app.observe.logs import log_turn
from app.observe.metrics import Metrics
from app.record import Record
from app.upstream.client import Client


class Gateway:
    def __init__(self, settings: Settings, client: Client | None = None) -> None:
        self.settings = settings
        self.client = client or Client()
        self.pool = Pool(settings, self.client)
        self.monitor = Monitor(self.client)
        self.board = _board(settings)
        self.runs: set[Run] = set()
        self.metrics = Metrics()
        self.metrics.registry.register(Gauges(self))
        self.draining = False
        self._idle = asyncio.Event()

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator["Gateway"]:
        """Discover the pool, and keep the background work going. Raises `ConfigError`."""
        tasks = []
        try:
            await self.pool.discover()
            jobs = [*map(self.pool.watch, self.pool.sources.values()), self.board.run()]
            tasks = [asyncio.create_task(job) for job in jobs]
            yield self
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
            await self.monitor.close()
            await self.client.close()

    @property
    def ready(self) -> bool:
        return not self.draining and any(worker.is_up for worker in self.pool.workers.values())

    def mesh(self, name: str) -> Mesh:
        if mesh := self.pool.meshes.get(name):
            return mesh
        message = f"There is no model {name[:100]!r}. The models are: {', '.join(self.pool.meshes)}."
        raise GatewayError(404, "model_not_found", message)

    def begin(self, request: Request, owner: str = "", via: str = "") -> Run:
        """Admit a turn, or raise `GatewayError`. Its `finish` must be the caller's next await."""
        mesh = self.mesh(request.model)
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
        return Run(self, mesh, policy, request, owner, via)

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
        if policy.review_timeout and not self.settings.server.admin_keys:
            raise invalid("mesh.review_timeout needs a gateway with admin_keys, which give the verdicts.")
        return policy

    @contextlib.contextmanager
    def admitted(self, run: Run) -> Iterator[None]:
        self.runs.add(run)
        try:
            yield
        finally:
            self.runs.remove(run)
            if self.draining and not self.runs:
                self._idle.set()

    def publish(self, record: Record) -> None:
        self.metrics.count_turn(record)
        log_turn(record)
        self.board.post(record)

    async def drain(self) -> None:
        """Admit no more turns, and give those in flight `shutdown_grace` before they must decide."""
        self.draining = True
        self.board.reviews.close()
        if self.runs:
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._idle.wait(), self.settings.server.shutdown_grace)
            self.hurry()
            await self._idle.wait()
        self.board.results.close()

    def hurry(self) -> None:
        for run in self.runs:
            run.hurry()


def _board(settings: Settings) -> Board:
    server = settings.server
    if server.redis_url is None:
        return Board(server.result_ttl)
    from app.board.shared import SharedBoard  # redis takes 0.1 s to import

    return SharedBoard(server.result_ttl, server.redis_url)
