"""Removes the turns that are older than `keep_days`, a few at a time."""

import time
from typing import Any

import peewee

from app.config.journal import JournalSettings
from app.journal.database import erase_deleted
from app.journal.spending import prune_spending
from app.journal.tables import HOUR_S, HOURS, TURNS

# About 15 ms of work, which is all that a read or a batch can be kept waiting by pruning.
PRUNED_AT_ONCE = 2000
_RETENTION: Any = peewee.Table("meshgate_retention", ("keep_days",))


def prune(database: peewee.Database, settings: JournalSettings) -> bool:
    """True if more may be left."""
    before = time.time() - _keep_days(database, settings) * 86_400
    oldest = TURNS.select(TURNS.id).where(TURNS.created < before).order_by(TURNS.created)
    pruned = TURNS.delete().where(TURNS.id.in_(oldest.limit(PRUNED_AT_ONCE))).execute(database)
    if pruned == PRUNED_AT_ONCE:
        return True
    if pruned:
        erase_deleted(database)
    HOURS.delete().where(HOURS.hour < before // HOUR_S).execute(database)
    prune_spending(database)
    return False


def _keep_days(database: peewee.Database, settings: JournalSettings) -> float:
    """A quick run with no config shares the default file, and must not cut a year's history to a month."""
    last_set: float = _RETENTION.select().scalar(database)
    if "keep_days" not in settings.model_fields_set:
        return max(settings.keep_days, last_set)
    if settings.keep_days != last_set:
        _RETENTION.update(keep_days=settings.keep_days).execute(database)
    return settings.keep_days
