"""Stores turns in batches."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from typing import Any

import peewee
from msgspec import structs

from app.journal.labels import store_labels
from app.journal.rows import Row
from app.journal.store import Store
from app.journal.tables import FIGURES, HOUR_S, TURN_COLUMNS, TURNS

# Rows in one statement. `executemany` would give up the GIL and wait for it again at every row, and with
# only a few sizes each statement is compiled once.
_STATEMENT_SIZES = (128, 16, 4, 1)


def write_turns(store: Store, rows: Sequence[Row]) -> None:
    """All or none. A turn that is there already is passed over: its commit may have gone unacknowledged."""
    try:
        _write(store, rows)
    except peewee.IntegrityError:
        found = TURNS.select(TURNS.id).where(TURNS.id.in_([row.id for row in rows]))
        known = {turn_id for (turn_id,) in store.database.execute(found)}
        _write(store, list({row.id: row for row in rows if row.id not in known}.values()))


def _write(store: Store, rows: Sequence[Row]) -> None:
    values: list[Any] = []
    hours = defaultdict(list)
    for row in rows:
        owner, figures = store.owner(row.caller), structs.astuple(row.figures)
        values += (row.id, row.created, row.model, owner, row.dissent)
        values += figures
        values += (row.account.decode(), row.text and row.text.decode())
        hours[int(row.created // HOUR_S), row.model, owner].append(figures)
    database, width, done = store.database, len(TURN_COLUMNS), 0
    with database.atomic():
        for size in _STATEMENT_SIZES:
            while done + size <= len(rows):
                database.execute_sql(
                    _insert(database.param, size), values[done * width : (done + size) * width]
                )
                done += size
        # In order, so that two replicas do not each hold a row that the other waits for.
        for hour, turns in sorted(hours.items()):
            database.execute_sql(_add_to_hour(database.param), (*hour, len(turns), *map(sum, zip(*turns))))  # noqa: B905
        for row in rows:
            if row.label:
                store_labels(row.model, {row.id: row.label}, database)


# These two are written out, since peewee's query builder takes 80 µs for each row.
@cache
def _insert(mark: str, rows: int) -> str:
    row = f"({','.join([mark] * len(TURN_COLUMNS))})"
    return f"INSERT INTO meshgate_turns ({','.join(TURN_COLUMNS)}) VALUES {','.join([row] * rows)}"


@cache
def _add_to_hour(mark: str) -> str:
    sums = ("turns", *FIGURES)
    return (
        f"INSERT INTO meshgate_hours (hour,model,owner,{','.join(sums)}) "
        f"VALUES ({','.join([mark] * (3 + len(sums)))}) ON CONFLICT (hour,model,owner) DO UPDATE SET "
        + ",".join(f"{name} = meshgate_hours.{name} + excluded.{name}" for name in sums)
    )
