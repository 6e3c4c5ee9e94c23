"""Sums the journal up for `meshgate report`."""

import math
from collections import defaultdict
from typing import Any

import msgspec
import peewee

from app.journal.store import name_of
from app.journal.tables import FIGURES, HOUR_S, HOURS, TURNS

Json = dict[str, Any]

# As many as a person reads through at one go.
CONTESTED_TURNS = 10
_SUMS = ("turns", *FIGURES)


def summarise(database: peewee.Database, since: float | None) -> Json:
    groups = _groups(database, since or 0)
    meshes, keys = defaultdict(list), defaultdict(list)
    for model, owner, *sums in groups:
        meshes[model].append(sums)
        keys[name_of(owner)].append(sums)
    return {
        "since": since,
        **_totals([sums for _, _, *sums in groups]),
        "meshes": [{"model": model, **_totals(meshes[model])} for model in sorted(meshes)],
        "keys": [{"key": key, **_totals(keys[key])} for key in sorted(keys, key=lambda key: (not key, key))],
        "contested": _contested(database, since or 0),
    }


def _groups(database: peewee.Database, since: float) -> list[tuple[Any, ...]]:
    """Sums by model and owner. Whole hours are summed already, so only the first one's turns are read."""
    first_hour = math.ceil(since / HOUR_S)
    hours = HOURS.select(HOURS.model, HOURS.owner, *_summed(HOURS, _SUMS)).where(HOURS.hour >= first_hour)
    turns = TURNS.select(TURNS.model, TURNS.owner, peewee.SQL("COUNT(*)"), *_summed(TURNS, FIGURES)).where(
        TURNS.created >= since, TURNS.created < first_hour * HOUR_S
    )
    return [
        *database.execute(hours.group_by(HOURS.model, HOURS.owner)),
        *database.execute(turns.group_by(TURNS.model, TURNS.owner)),
    ]


def _summed(table: peewee.Table, columns: tuple[str, ...]) -> list[Any]:
    return [peewee.fn.SUM(getattr(table, column)) for column in columns]


def _totals(groups: list[list[Any]]) -> Json:
    totals = {name: sum(group[index] for group in groups) for index, name in enumerate(_SUMS)}
    cost_is_known = not totals["turns"] or totals["unpriced"] < totals["turns"]
    strong_cost_is_known = not totals.pop("strong_unpriced") and cost_is_known
    return totals | {
        "cost": round(totals["cost"], 9) if cost_is_known else None,
        "strong_cost": round(totals["strong_cost"], 9) if strong_cost_is_known else None,
    }


def _contested(database: peewee.Database, since: float) -> list[Json]:
    """The ids are chosen from the index alone, and only then are their rows read."""
    order = TURNS.dissent.desc(), TURNS.created.desc()
    top = TURNS.select(TURNS.created, TURNS.dissent).where(TURNS.created >= since, TURNS.dissent > 0)
    moments = [created for created, _ in database.execute(top.order_by(*order).limit(CONTESTED_TURNS))]
    rows = TURNS.select(TURNS.account).where(TURNS.created.in_(moments), TURNS.dissent > 0).order_by(*order)
    accounts = (msgspec.json.decode(account) for (account,) in database.execute(rows.limit(CONTESTED_TURNS)))
    return [
        {name: account["mesh"][name] for name in ("id", "dissent_ratio", "needs_review", "winner")}
        | {name: account[name] for name in ("created", "model", "key", "status", "question")}
        for account in accounts
    ]
