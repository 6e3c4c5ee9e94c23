"""Keeps each mesh's trust in step with the journal's labels. Fitting runs in a thread, off the turns' path.

Only labels are stored. Each replica fits them anew, and comes to the same trust.
"""

import asyncio
import contextlib
import time
from collections.abc import Callable, Mapping

from msgspec import Struct

from app.engine.mesh import Mesh
from app.errors import GatewayError
from app.journal.labels import Labels
from app.pool.trust import NO_TRUST, Trust
from app.pool.trust_fit import labels_to_use, learn

# How soon a label that another process stored is seen. A guess: a look costs one tiny query.
POLL_S = 2
# A fit competes with turns for the interpreter, so under a stream of labels it gets a fifth of the time.
_REST_PER_BUSY_SECOND = 4


class _Fitted(Struct, frozen=True):
    version: int
    models: dict[str, str]
    trust: Trust


def models_of(mesh: Mesh) -> dict[str, str]:
    return {name: worker.model for name, worker in mesh.workers.items()}


class Learning:
    def __init__(self, meshes: Callable[[], Mapping[str, Mesh]]) -> None:
        self._meshes = meshes
        self._labels: Labels | None = None
        self._fitted: dict[str, _Fitted] = {}
        self._stale = asyncio.Event()
        self._refreshing = asyncio.Lock()

    def trust(self, mesh: Mesh) -> Trust:
        fitted = self._fitted.get(mesh.name)
        if fitted is None:
            return NO_TRUST
        if fitted.models != models_of(mesh):
            self._stale.set()
            return NO_TRUST
        return fitted.trust

    async def start(self, labels: Labels) -> None:
        """Fit what is stored, so that the first turn after a restart is decided like the last before it."""
        self._labels = labels
        labels.on_change.append(self._stale.set)
        await self.refresh()

    async def follow(self) -> None:
        while True:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(POLL_S):
                    await self._stale.wait()
            self._stale.clear()
            began = time.process_time()
            await self.refresh()
            await asyncio.sleep(_REST_PER_BUSY_SECOND * (time.process_time() - began))

    async def forget(self, mesh: Mesh) -> None:
        """Raises `GatewayError` while the database is away."""
        if self._labels:
            async with self._refreshing:
                await self._labels.forget(mesh.name)
                self._fitted.pop(mesh.name, None)

    async def refresh(self) -> None:
        """While the database is away, what was learnt stays."""
        if self._labels is None:
            return
        with contextlib.suppress(GatewayError):
            async with self._refreshing:
                versions = await self._labels.versions()
                for mesh in list(self._meshes().values()):
                    if mesh.name in versions and mesh.workers and not mesh.direct:
                        await self._refit(self._labels, mesh, versions[mesh.name])

    async def _refit(self, labels: Labels, mesh: Mesh, version: int) -> None:
        models, fitted = models_of(mesh), self._fitted.get(mesh.name)
        if fitted is None or (fitted.version, fitted.models) != (version, models):
            newest = await labels.newest(mesh.name, labels_to_use(len(models)))
            trust = await asyncio.to_thread(learn, newest, models)
            self._fitted[mesh.name] = _Fitted(version, models, trust)
