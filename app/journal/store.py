"""One connection to the journal's database, which is opened again after a failure."""

import hashlib
import sqlite3
from collections.abc import Callable
from typing import TypeVar

import peewee

from app.caller import Caller
from app.journal.database import connect, database_at, place_of
from app.journal.schema import migrate

T = TypeVar("T")

# peewee wraps the errors of a statement, but not those that come while SQLite's rows are read.
DATABASE_ERRORS = (peewee.PeeweeException, sqlite3.Error, OSError)
_NAMED = "key:"
# About 30 ms for each key, once. It is a sixth of what OWASP asks for a password, which a key should not be.
_HASH_ROUNDS = 100_000


class Store:
    """To be used from one thread."""

    def __init__(self, url: str | None) -> None:
        self.database = database_at(url)
        self.place = place_of(self.database)
        self._salt = ""
        self._owners: dict[str, str] = {}

    def run(self, job: Callable[[peewee.Database], T]) -> T:
        """A job must be safe to repeat: it is tried again if an old connection turns out to be dead."""
        if not self.database.is_closed():
            try:
                return job(self.database)
            except (peewee.OperationalError, peewee.InterfaceError):
                self.close()
        try:
            connect(self.database)
            if (salt := migrate(self.database)) != self._salt:
                self._salt, self._owners = salt, {}
            return job(self.database)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self.database.close()

    def owner(self, caller: Caller) -> str:
        """What stands for a caller in the database. It is known once the database has been opened.

        A named key is its name, so its turns stay its own when its value is changed. Any other is a slow,
        salted hash, since `Caller.id` is a quick one, against which guesses at a key could be tried.
        """
        if caller.name:
            return owner_named(caller.name)
        if caller.id and caller.id not in self._owners:
            digest = hashlib.pbkdf2_hmac("sha256", caller.id.encode(), self._salt.encode(), _HASH_ROUNDS, 8)
            self._owners[caller.id] = digest.hex()
        return self._owners.get(caller.id, "")


def owner_named(name: str) -> str:
    return _NAMED + name


def name_of(owner: str) -> str | None:
    return owner.removeprefix(_NAMED) if owner.startswith(_NAMED) else None
