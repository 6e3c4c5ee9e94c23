"""Connects to SQLite or PostgreSQL. All that differs between the two is here."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs

import peewee
from platformdirs import user_state_path

from app.config.journal import SQLITE
from app.config.values import ConfigError

# Long enough for another process's batch or migration, and for a database in another region.
_WAIT_S = 5
_PRAGMAS = {
    # A turn takes about 1.3 kB. Against the default of 4 kB, writes and scans measured a tenth faster.
    "page_size": 2**14,
    # A committed batch then survives kill -9. A power cut may lose the last few, but leaves the file whole.
    "journal_mode": "wal",
    "synchronous": "normal",
    "journal_size_limit": 2**24,
    "secure_delete": "on",  # pruned text is overwritten
}
_POSTGRES_DEFAULTS: dict[str, Any] = {
    "connect_timeout": _WAIT_S,
    "client_encoding": "utf8",
    "application_name": "meshgate",
    # Left to itself, TCP takes 15 minutes or more to give up on a server that has vanished.
    "tcp_user_timeout": 2000 * _WAIT_S,
    "keepalives_idle": _WAIT_S,
}
_MIGRATION_LOCK = int.from_bytes(b"meshgate")


class _Postgres(peewee.PostgresqlDatabase):
    """peewee was imported without its driver, so it is told which to expect and handed the connection."""

    psycopg2_adapter = peewee.PostgresqlDatabase.psycopg3_adapter

    def _connect(self) -> Any:
        try:
            import psycopg
        except ImportError:
            advice = 'in the source folder, run pip install ".[postgres]"'
            raise ConfigError(f"journal.url: PostgreSQL needs an extra; {advice}") from None
        try:
            # A prepared statement is planned without its values, and does not survive a connection pooler.
            return psycopg.connect(
                self.database, autocommit=True, prepare_threshold=None, **self.connect_params
            )
        except psycopg.ProgrammingError:
            # libpq quotes the part that it cannot read, which may be the password.
            raise ConfigError("journal.url is not a valid URL; percent-encode a password's signs") from None


def database_at(url: str | None) -> peewee.Database:
    """Not yet connected. With no URL, the file in the user's state folder."""
    if url is None or url.startswith(SQLITE):
        file = Path(url.removeprefix(SQLITE)).expanduser() if url else default_file()
        return peewee.SqliteDatabase(
            str(file.absolute()), pragmas=_PRAGMAS, timeout=_WAIT_S, autoconnect=False
        )
    given = parse_qs(url.partition("?")[2])
    defaults = {name: value for name, value in _POSTGRES_DEFAULTS.items() if name not in given}
    return _Postgres(url, autoconnect=False, **defaults)


def default_file() -> Path:
    return user_state_path("meshgate", appauthor=False) / "journal.db"


def file_of(database: peewee.Database) -> Path | None:
    return Path(database.database) if isinstance(database, peewee.SqliteDatabase) else None


def place_of(database: peewee.Database) -> str:
    """For messages, so without a password."""
    return str(file_of(database) or "PostgreSQL")


def connect(database: peewee.Database) -> None:
    if file := file_of(database):
        _make_private(file)
    database.connect()


def _make_private(file: Path) -> None:
    """SQLite gives its -wal and -shm files the mode of this one. A journal in use keeps its mode."""
    if file == default_file():
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    try:
        os.close(os.open(file, os.O_CREAT | os.O_EXCL, 0o600))
    except FileExistsError:
        if file.is_file() and not file.stat().st_size:
            file.chmod(0o600)


@contextlib.contextmanager
def alone(database: peewee.Database) -> Iterator[None]:
    """A transaction that only one process is in at a time, for replicas that start together."""
    if file_of(database):
        with database.atomic("IMMEDIATE"):
            yield
    else:
        with database.atomic():
            database.execute_sql(f"SELECT pg_advisory_xact_lock({_MIGRATION_LOCK})")
            yield


def erase_deleted(database: peewee.Database) -> None:
    """Until SQLite's log is folded in, which takes long on a quiet gateway, deleted text is still on disk."""
    if isinstance(database, peewee.SqliteDatabase):
        database.timeout = 0  # if another process is reading, leave it for next time
        try:
            database.execute_sql("PRAGMA wal_checkpoint(TRUNCATE)")
        finally:
            database.timeout = _WAIT_S


def reason_of(error: BaseException) -> str:
    """The first line alone: PostgreSQL's further lines may quote a row."""
    return getattr(error, "strerror", None) or str(error).partition("\n")[0] or type(error).__name__
