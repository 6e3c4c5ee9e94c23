"""All of a server's connections: their number, and the one timer that keeps their deadlines."""

import asyncio
import math
import sys
from typing import Any

from app.api.allocator import return_free_memory
from app.api.connection import STALL_S, Connection
from app.api.flow import ReadQueue
from app.chat.memory import MemoryBudget

# As for a body that stalls.
UNREAD_S = STALL_S
# While the memory budget is overdrawn, a reply that no one reads is dropped much sooner.
_OVERDRAWN_STALL_S = 2
_SWEEP_S = 1
# A guess. While the budget holds less than this, what parsing has freed is not worth giving back.
_WORTH_RETURNING_BYTES = 32 * 2**20


class Connections:
    def __init__(self, memory: MemoryBudget) -> None:
        self.memory = memory
        self.open: set[Connection] = set()
        self._loop = asyncio.get_running_loop()
        self._reads, self._hurry_at = ReadQueue(), math.inf
        self._most = self._crowded_at = _most_connections()
        self._timer = self._loop.call_later(_SWEEP_S, self._sweep)

    def accept(self, **arguments: Any) -> Connection:
        """uvicorn calls this in place of its own protocol class."""
        if len(self.open) >= self._crowded_at:
            self._make_room()
        return Connection(self.open, self.memory, self._reads, **arguments)

    def hurry(self, within_s: float) -> None:
        """From then on a caller that is behind with its reply is dropped, so that it cannot delay a stop."""
        self._hurry_at = min(self._hurry_at, self._loop.time() + within_s)

    def stop(self) -> None:
        self._timer.cancel()

    def _make_room(self) -> None:
        """Drop those that have been silent longest, several at a time, since finding them takes a sort."""
        batch = self._most // 8 + 1
        spare = sorted((each for each in self.open if not each.is_served), key=lambda each: each.heard_at)
        for connection in spare[:batch]:
            connection.transport.abort()
            self.open.discard(connection)
        self._crowded_at = max(self._most, len(self.open) + batch)

    def _sweep(self) -> None:
        self._timer = self._loop.call_later(_SWEEP_S, self._sweep)
        self._crowded_at, now = self._most, self._loop.time()
        overdrawn = self.memory.used_bytes > self.memory.limit_bytes
        stall_s = 0 if now > self._hurry_at + _SWEEP_S else _OVERDRAWN_STALL_S if overdrawn else UNREAD_S
        for connection in list(self.open):
            connection.keep_deadlines(now, stall_s)
        if self.memory.peak_bytes > _WORTH_RETURNING_BYTES:
            self.memory.peak_bytes = self.memory.used_bytes
            return_free_memory()


def _most_connections() -> int:
    """Half of the file descriptors, since each turn needs at least one more for a worker."""
    most = 2**15  # idle, they take about 200 MB
    if sys.platform == "win32":
        return most
    import resource

    soft, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    return min(most, soft // 2) if soft > 0 else most
