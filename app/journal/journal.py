"""The journal as the gateway uses it. Adding a turn never waits, and never fails for the database's sake."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Callable
from typing import TypeVar

import peewee
import structlog

from app.config.journal import OFF, KeepText
from app.config.settings import Settings
from app.config.values import ConfigError
from app.errors import GatewayError
from app.journal.database import file_of, reason_of
from app.journal.labels import Labels
from app.journal.outbox import Outbox
from app.journal.pruning import prune
from app.journal.recent import RecentReplies
from app.journal.rows import keeps_text, row_of
from app.journal.spending import Spending
from app.journal.store import DATABASE_ERRORS, Store
from app.journal.thread import DatabaseThread
from app.record import Record

T = TypeVar("T")
log = structlog.get_logger()

# The most that a crash loses, with room to spare under one second, and how far replicas lag each other.
WRITE_EVERY_S = 0.25
_PRUNE_EVERY_S = 5
# How long a request, or shutdown, waits for the database.
_ANSWER_S = 5
_LAST_WRITE_S = 3


class Journal:
    def __init__(self, settings: Settings, spending: Spending) -> None:
        self.store = Store(settings.journal.url)
        self.outbox = Outbox()
        self.recent = RecentReplies()
        self.labels = Labels(self.ask)
        self.configure(settings)
        self.up = True
        """Whether the latest write succeeded."""
        self.shared = file_of(self.store.database) is None
        self._spending = spending
        self._prune_at = 0.0
        self._dropped_logged = 0
        self._loop = asyncio.get_running_loop()
        self._thread = DatabaseThread(self._upkeep, WRITE_EVERY_S)

    def configure(self, settings: Settings) -> None:
        """All but the URL may change while it runs."""
        self.keep_text: KeepText = settings.journal.keep_text
        self._settings = settings.journal
        memory = settings.server.max_memory_mb * 2**20
        # By default 64 MiB: 30,000 turns without text, or an outage of five minutes at 100 turns a second.
        self.outbox.max_bytes = memory // 16
        self.recent.max_bytes = memory // 32
        self.recent.ttl_s = settings.server.result_ttl

    def add(self, record: Record) -> None:
        row = row_of(record, with_text=keeps_text(self.keep_text, record))
        if row.text and not self.outbox.has_room(2 * row.size):
            row = row_of(record, with_text=False)  # the turn matters more than its text
        self.outbox.add(row)
        if row.text is None:
            self.recent.keep(record)

    async def ask(self, job: Callable[[peewee.Database], T]) -> T:
        """Run a job after the turns that have ended are written. Raises `GatewayError` if that fails."""
        try:
            async with asyncio.timeout(_ANSWER_S):
                return await self._loop.run_in_executor(self._thread, self._write_then, job)
        except (*DATABASE_ERRORS, ConfigError) as error:
            log.warning("journal_request_failed", reason=reason_of(error))
            raise unavailable() from None

    async def open(self) -> None:
        """Raises `ConfigError` or one of `DATABASE_ERRORS`."""
        try:
            await self._loop.run_in_executor(self._thread, self.store.run, self._begin)
        except BaseException:
            self._thread.stop()
            raise

    async def close(self) -> None:
        last = self._loop.run_in_executor(self._thread, self._write_then_close)
        self._thread.stop()
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(last, _LAST_WRITE_S)
        if not self.up or last.cancelled():
            log.error("journal_closed_unwritten", turns=len(self.outbox))

    # All below runs on the journal's thread.

    def _begin(self, database: peewee.Database) -> None:
        # SQLite opens a read-only file without complaint, and pruning shows whether it can be written.
        self._prune(database)
        self._spending.exchange(database)

    def _prune(self, database: peewee.Database) -> None:
        if prune(database, self._settings):
            self._prune_at = 0

    def _write_then(self, job: Callable[[peewee.Database], T]) -> T:
        if self.outbox:
            self._try(self._write)  # a full disk can still be read
        return self.store.run(job)

    def _write_then_close(self) -> None:
        self._try(self._write)
        self.store.close()

    def _upkeep(self) -> None:
        self._try(self._write)
        if time.monotonic() >= self._prune_at:
            self._prune_at = time.monotonic() + _PRUNE_EVERY_S
            if (dropped := self.outbox.dropped) > self._dropped_logged:
                log.error("journal_dropped_turns", turns=dropped - self._dropped_logged)
                self._dropped_logged = dropped
            # Also after a failed write, since pruning is what makes room on a full disk.
            with contextlib.suppress(*DATABASE_ERRORS, ConfigError):
                self.store.run(self._prune)

    def _write(self, database: peewee.Database) -> None:
        self._spending.exchange(database)
        if self.outbox.write(self.store):
            self._loop.call_soon_threadsafe(self.labels.announce)

    def _try(self, job: Callable[[peewee.Database], None]) -> None:
        try:
            self.store.run(job)
        except Exception as error:
            if self.up:
                log.error("journal_down", place=self.store.place, reason=reason_of(error))
            self.up = False
        else:
            if not self.up:
                log.info("journal_up", place=self.store.place)
            self.up = True


@contextlib.asynccontextmanager
async def open_journal(settings: Settings, spending: Spending | None = None) -> AsyncIterator[Journal | None]:
    """None if it is off, or has no URL and its default file cannot be written. Raises `ConfigError`."""
    journal = None if settings.journal.url == OFF else await _open(settings, spending or Spending())
    try:
        if journal is None:
            refuse_budgets(settings)
        yield journal
    finally:
        if journal:
            await journal.close()


async def _open(settings: Settings, spending: Spending) -> Journal | None:
    journal = Journal(settings, spending)
    try:
        await journal.open()
    except DATABASE_ERRORS as error:
        problem = f"cannot open the journal in {journal.store.place}: {reason_of(error)}"
        if settings.journal.url is not None:
            raise ConfigError(f"journal.url: {problem}") from None
        log.warning("journal_off", reason=f"{problem}. No turn will be kept; set journal.url")
        return None
    return journal


def refuse_budgets(settings: Settings) -> None:
    """For a gateway that runs with no journal, whatever its settings asked for."""
    for key in settings.keys:
        if key.budget is not None:
            raise ConfigError(f"the budget of the key {key.name!r} needs a journal; set journal.url")


def unavailable() -> GatewayError:
    message = "The journal's database does not answer. Chat goes on; the log has the cause."
    return GatewayError(503, "journal_unavailable", message, retry_after_s=1)
