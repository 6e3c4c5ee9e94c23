"""Turns on their way to the database. The event loop adds them, and the journal's thread writes them."""

from collections import deque

import peewee
import structlog

from app.journal.database import reason_of
from app.journal.rows import Row
from app.journal.store import Store
from app.journal.writing import write_turns

log = structlog.get_logger()

# A transaction of this size takes about 12 ms. It also bounds the copies that writing makes.
_BATCH_BYTES = 2 * 2**20
# A value that the database will never take, so that trying again would block every later turn.
_REFUSED = (peewee.IntegrityError, peewee.DataError, UnicodeError)


class Outbox:
    def __init__(self) -> None:
        self.max_bytes = 0
        self._rows: deque[Row] = deque()
        # Each count has one thread that changes it, so none needs a lock.
        self._bytes_in = self._turned_away = 0
        self._bytes_out = self._refused = 0

    def __len__(self) -> int:
        return len(self._rows)

    @property
    def dropped(self) -> int:
        return self._turned_away + self._refused

    def has_room(self, size: int) -> bool:
        return self._bytes_in - self._bytes_out + size <= self.max_bytes

    def add(self, row: Row) -> None:
        if self.has_room(size := row.size):
            self._bytes_in += size
            self._rows.append(row)
        else:
            self._turned_away += 1

    def write(self, store: Store) -> bool:
        """Write what waits now. A batch that fails stays, for the next try. True if a label was written."""
        left, taught = len(self._rows), False
        while left:
            batch, size = [], 0
            while left and size < _BATCH_BYTES:
                batch.append(self._rows.popleft())
                size += batch[-1].size
                left -= 1
            try:
                write_turns(store, batch)
            except _REFUSED as error:
                self._refused += len(batch)
                log.error("journal_refused_turns", turns=len(batch), reason=reason_of(error))
            except BaseException:
                self._rows.extendleft(reversed(batch))
                raise
            self._bytes_out += size
            taught = taught or any(row.label for row in batch)
        return taught
