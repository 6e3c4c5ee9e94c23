"""The labels that meshes learn from. They hold no text, and outlive the turns that they came from."""

from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from typing import Any

import msgspec
import peewee

from app.pool.trust import Label

# For each mesh. With 10,000, a worker's accuracy is known to within one point; older ones add only drift.
MAX_LABELS = 10_000
_LABELS: Any = peewee.Table("meshgate_labels", ("mesh", "id", "place", "label"))
_VERSIONS: Any = peewee.Table("meshgate_label_versions", ("mesh", "version"))
_decode = msgspec.json.Decoder(Label).decode


class Labels:
    """Each method raises `GatewayError` while the database is away."""

    def __init__(self, ask: Callable[[Callable[[peewee.Database], Any]], Awaitable[Any]]) -> None:
        self._ask = ask
        self.on_change: list[Callable[[], object]] = []
        """Called on the event loop after a change by this process. Those by others show in `versions`."""

    async def newest(self, mesh: str, limit: int = MAX_LABELS) -> list[Label]:
        """Oldest first."""
        labels: list[Label] = await self._ask(partial(_newest, mesh, limit))
        return labels

    async def versions(self) -> dict[str, int]:
        """A number for each mesh, which grows whenever its labels change."""
        return dict(await self._ask(lambda database: list(database.execute(_VERSIONS.select()))))

    async def teach(self, mesh: str, labels: Mapping[str, Label]) -> None:
        """A label replaces any earlier one with its id."""
        await self._ask(partial(store_labels, mesh, labels))
        self.announce()

    async def forget(self, mesh: str) -> None:
        await self._ask(partial(_forget, mesh))
        self.announce()

    def announce(self) -> None:
        for listener in self.on_change:
            listener()


def store_labels(mesh: str, labels: Mapping[str, Label], database: peewee.Database) -> None:
    with database.atomic():
        first = _advance(database, mesh, len(labels)) - len(labels)
        rows = [
            (mesh, label_id, place, msgspec.json.encode(label).decode())
            for place, (label_id, label) in enumerate(labels.items(), first)
        ]
        for chunk in peewee.chunked(rows[-MAX_LABELS:], 200):
            _LABELS.insert(chunk).on_conflict(
                conflict_target=[_LABELS.mesh, _LABELS.id], preserve=[_LABELS.place, _LABELS.label]
            ).execute(database)
        own = _LABELS.mesh == mesh
        newest_first = _LABELS.select(_LABELS.place).where(own).order_by(_LABELS.place.desc())
        _LABELS.delete().where(own, _LABELS.place <= newest_first.offset(MAX_LABELS).limit(1)).execute(
            database
        )


def _newest(mesh: str, limit: int, database: peewee.Database) -> list[Label]:
    query = _LABELS.select(_LABELS.label).where(_LABELS.mesh == mesh).order_by(_LABELS.place.desc())
    return [_decode(label) for (label,) in database.execute(query.limit(limit))][::-1]


def _forget(mesh: str, database: peewee.Database) -> None:
    with database.atomic():
        _advance(database, mesh, 1)
        _LABELS.delete().where(_LABELS.mesh == mesh).execute(database)


def _advance(database: peewee.Database, mesh: str, steps: int) -> int:
    """The mesh's new version. Its row stays locked until the commit, so that replicas take turns."""
    _VERSIONS.insert(mesh=mesh, version=steps).on_conflict(
        conflict_target=[_VERSIONS.mesh], update={_VERSIONS.version: _VERSIONS.version + steps}
    ).execute(database)
    return int(_VERSIONS.select(_VERSIONS.version).where(_VERSIONS.mesh == mesh).scalar(database))
