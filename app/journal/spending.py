"""What each named key has spent this day and this month, in this process and in others.

Each process stores running totals of its own, so a write that is repeated after a failure counts once, and
one that waits for the database loses nothing.
"""

import secrets
import time
from functools import lru_cache
from typing import Any

import peewee

from app.config.keys import Period

_SPENDING: Any = peewee.Table("meshgate_spending", ("period", "name", "process", "dollars"))
_FORMATS = {Period.DAY: "%Y-%m-%d", Period.MONTH: "%Y-%m"}
_DAY_S = 86_400

Totals = dict[tuple[str, str], float]
"""Dollars by period and key name."""


def current(period: Period) -> str:
    return _period_of(int(time.time() // _DAY_S), period)


@lru_cache(maxsize=4)
def _period_of(day: int, period: Period) -> str:
    return time.strftime(_FORMATS[period], time.gmtime(day * _DAY_S))


class Spending:
    def __init__(self) -> None:
        self._process = secrets.token_hex(8)
        self._own: Totals = {}
        self._stored: Totals = {}
        self._others: Totals = {}

    def charge(self, name: str, dollars: float) -> None:
        for period in _FORMATS:
            account = current(period), name
            self._own[account] = self._own.get(account, 0) + dollars

    def spent(self, name: str, period: Period) -> float:
        account = current(period), name
        return self._own.get(account, 0) + self._others.get(account, 0)

    def exchange(self, database: peewee.Database) -> None:
        """Store this process's totals and read the others'. Runs on the journal's thread."""
        own, periods = self._own.copy(), [current(period) for period in Period]
        news = [
            (period, name, self._process, dollars)
            for (period, name), dollars in own.items()
            if self._stored.get((period, name)) != dollars
        ]
        if news:
            _SPENDING.insert(news).on_conflict(
                conflict_target=[_SPENDING.period, _SPENDING.name, _SPENDING.process],
                preserve=[_SPENDING.dollars],
            ).execute(database)
        self._stored = own
        for account in own:
            if account[0] not in periods:
                del self._own[account]
        others = (
            _SPENDING.select(_SPENDING.period, _SPENDING.name, peewee.fn.SUM(_SPENDING.dollars))
            .where(_SPENDING.period.in_(periods), _SPENDING.process != self._process)
            .group_by(_SPENDING.period, _SPENDING.name)
        )
        self._others = {(period, name): dollars for period, name, dollars in database.execute(others)}


def prune_spending(database: peewee.Database) -> None:
    """Last month's stays, for a replica whose clock is behind."""
    last_month = time.strftime(_FORMATS[Period.MONTH], time.gmtime(time.time() - 31 * _DAY_S))
    _SPENDING.delete().where(_SPENDING.period < last_month).execute(database)
