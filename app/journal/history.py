"""Reads turns back, and only those that the caller may see."""

from typing import Any

import msgspec
import peewee
from msgspec import Struct

from app.caller import Caller
from app.journal.rows import Text
from app.journal.store import Store, owner_named
from app.journal.tables import TURNS

Json = dict[str, Any]


class Filters(Struct, frozen=True):
    model: str | None = None
    key: str | None = None
    min_dissent: float | None = None
    needs_review: bool | None = None
    degraded: bool | None = None
    since: float | None = None


class StoredTurn(Struct, frozen=True):
    account: Json
    """As `rows.Account`, but plain JSON, so that the `mesh` object of an earlier release is read whole."""
    feedback: Json | None
    text: Text | None
    """A page leaves it out."""


def find_turn(store: Store, caller: Caller, turn_id: str) -> StoredTurn | None:
    query = _visible(store, caller, TURNS.account, TURNS.feedback, TURNS.text).where(TURNS.id == turn_id)
    return next(iter(_turns(store, query)), None)


def find_page(
    store: Store, caller: Caller, filters: Filters, after: str | None, limit: int
) -> list[StoredTurn] | None:
    """Newest first. None if `after` is not a turn that the caller may see."""
    query = _visible(store, caller, TURNS.account, TURNS.feedback, peewee.SQL("NULL"))
    for condition in _conditions(filters):
        query = query.where(condition)
    if after is not None:
        created = _visible(store, caller, TURNS.created).where(TURNS.id == after).scalar(store.database)
        if created is None:
            return None
        query = query.where(TURNS.created <= created, (TURNS.created < created) | (TURNS.id < after))
    return _turns(store, query.order_by(TURNS.created.desc(), TURNS.id.desc()).limit(limit))


def store_feedback(database: peewee.Database, turn_id: str, feedback: Struct) -> None:
    TURNS.update(feedback=msgspec.json.encode(feedback).decode()).where(TURNS.id == turn_id).execute(database)


def _visible(store: Store, caller: Caller, *columns: Any) -> Any:
    query = TURNS.select(*columns)
    return query if caller.admin else query.where(TURNS.owner == store.owner(caller))


def _conditions(filters: Filters) -> list[Any]:
    """Numbers come before text, since a row that fails a cheap test is spared the others."""
    conditions = []
    if filters.needs_review is not None:
        conditions.append(TURNS.needs_review == int(filters.needs_review))
    if filters.degraded is not None:
        conditions.append(TURNS.degraded == int(filters.degraded))
    if filters.min_dissent is not None:
        conditions.append(TURNS.dissent >= filters.min_dissent)
    if filters.since is not None:
        conditions.append(TURNS.created >= filters.since)
    if filters.model is not None:
        conditions.append(TURNS.model == filters.model)
    if filters.key is not None:
        conditions.append(TURNS.owner == owner_named(filters.key))
    return conditions


def _turns(store: Store, query: Any) -> list[StoredTurn]:
    decode = msgspec.json.decode
    return [
        StoredTurn(decode(account), feedback and decode(feedback), text and decode(text, type=Text))
        for account, feedback, text in store.database.execute(query).fetchall()
    ]
