"""The SQLite file beside the output, in which each row's outcome is saved as soon as it is known.

An outcome is filed under the question that was asked, so it follows its row when the input is sorted or added
to, and a row whose question changed is asked afresh.
"""

import contextlib
import hashlib
import json
import pickle
import sqlite3
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from app.batch.outcome import Outcome
from app.errors import UserError

FORMAT_VERSION = 1
_SCHEMA = f"""
    CREATE TABLE IF NOT EXISTS notes (name TEXT PRIMARY KEY, value TEXT NOT NULL);
    CREATE TABLE IF NOT EXISTS outcomes (
        digest BLOB, copy INTEGER, failed INTEGER NOT NULL, outcome BLOB NOT NULL, UNIQUE (digest, copy)
    );
    PRAGMA user_version = {FORMAT_VERSION};
"""
# Rows that ask the same question are numbered, since each gets a turn of its own.
_NUMBER_COPIES = """
    CREATE TEMP TABLE places (place INTEGER PRIMARY KEY, digest BLOB, copy INTEGER);
    INSERT INTO places
    SELECT place, digest, row_number() OVER (PARTITION BY digest ORDER BY place) FROM input;
"""
_JOINED = "FROM places LEFT JOIN outcomes USING (digest, copy) JOIN input USING (place)"
_UNANSWERED = "places.digest IS NOT NULL AND failed IS NOT 0"
_PAGE_ROWS = 64
_OUTCOME = msgspec.json.Decoder(Outcome)


class Pending(NamedTuple):
    place: int
    line: int
    question: str


class Checkpoint:
    def __init__(self, path: Path, database: sqlite3.Connection) -> None:
        self.path, self._db = path, database

    def note(self, name: str) -> str | None:
        row = self._db.execute("SELECT value FROM notes WHERE name = ?", (name,)).fetchone()
        return str(row[0]) if row else None

    def set_note(self, name: str, value: str) -> None:
        self._db.execute("REPLACE INTO notes VALUES (?, ?)", (name, value))

    def begin(self, job: dict[str, Any], *, restart: bool) -> None:
        """`job` has all that the answers depend on besides the rows, by the name of its option."""
        digests = {name: _digest(json.dumps(value)).hex() for name, value in job.items()}
        changed = [name for name, digest in digests.items() if self.note(name) != digest]
        (answered,) = self._db.execute("SELECT count(*) FROM outcomes WHERE NOT failed").fetchone()
        if changed and answered and not restart:
            raise UserError(
                f"{self.path} holds {answered:,} answers to another {' and '.join(changed)}. "
                "Give --restart to drop them and ask every row again, or choose another --out"
            )
        with self._transaction():
            if changed or restart:
                self._db.execute("DELETE FROM outcomes")
            for name, digest in digests.items():
                self.set_note(name, digest)

    def load(self, rows: Iterable[tuple[int, list[Any], str | None]]) -> None:
        """Takes each row's line, cells and question, if it has one.

        They are copied to a temporary table, so the output is right even if the input is edited meanwhile.
        Pickling keeps a cell's type, and text that is not valid Unicode. No other process can see that table.
        """
        self._db.execute("CREATE TEMP TABLE input (place INTEGER PRIMARY KEY, digest, line, question, cells)")
        with self._transaction():
            self._db.executemany(
                "INSERT INTO input VALUES (NULL, ?, ?, ?, ?)",
                (
                    (question and _digest(question), line, pickle.dumps(question), pickle.dumps(cells))
                    for line, cells, question in rows
                ),
            )
        self._db.executescript(_NUMBER_COPIES)

    def counts(self) -> tuple[int, int]:
        """How many of the rows have an answer, and how many are still to be asked."""
        query = f"SELECT total(failed IS 0), total({_UNANSWERED}) {_JOINED}"
        answered, pending = self._db.execute(query).fetchone()
        return int(answered), int(pending)

    def pending(self) -> Iterator[Pending]:
        """A page at a time, since SQLite's write-ahead log grows for as long as a query is open."""
        query = f"SELECT place, line, question {_JOINED} WHERE place > ? AND {_UNANSWERED} ORDER BY 1 LIMIT ?"
        place = 0
        while page := self._db.execute(query, (place, _PAGE_ROWS)).fetchall():
            for place, line, question in page:
                yield Pending(place, line, pickle.loads(question))

    def save(self, row: Pending, outcome: Outcome) -> None:
        self._db.execute(
            "REPLACE INTO outcomes SELECT digest, copy, ?, ? FROM places WHERE place = ?",
            (outcome.error is not None, msgspec.json.encode(outcome), row.place),
        )

    def rows(self) -> Iterator[tuple[list[Any], bool, Outcome | None]]:
        """In the input's order: each row's cells, whether it has a question, and its outcome so far."""
        query = f"SELECT cells, places.digest IS NOT NULL, outcome {_JOINED} ORDER BY place"
        for cells, has_question, outcome in self._db.execute(query):
            yield pickle.loads(cells), bool(has_question), outcome and _OUTCOME.decode(outcome)

    def _transaction(self) -> sqlite3.Connection:
        self._db.execute("BEGIN")
        return self._db


@contextlib.contextmanager
def open_checkpoint(out: Path) -> Iterator[Checkpoint]:
    path = out.with_name(f"{out.name}.progress")
    try:
        with contextlib.closing(sqlite3.connect(path, timeout=0, isolation_level=None)) as database:
            # The lock keeps a second run from paying for the same rows, and ends with the process.
            database.execute("PRAGMA locking_mode = EXCLUSIVE")
            if database.execute("PRAGMA user_version").fetchone()[0] > FORMAT_VERSION:
                raise UserError(f"{path} was written by a newer meshgate; upgrade, or choose another --out")
            # With these a commit survives a kill and waits for no disk. A power cut may undo the last ones.
            database.executescript(f"PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; {_SCHEMA}")
            yield Checkpoint(path, database)
    except sqlite3.Error as error:
        if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY:
            raise UserError(f"another run is writing {out}") from None
        raise UserError(f"cannot keep the answers in {path}: {error}") from None


def _digest(text: str) -> bytes:
    return hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=16).digest()
