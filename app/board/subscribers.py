"""The results that subscribers have yet to read, as server-sent events.

All subscribers share one copy of a result, which is counted once against the memory budget.
"""

import asyncio
import contextlib
from collections import Counter, deque
from collections.abc import Callable, Iterator

from app.board.results import Result
from app.chat.memory import MemoryBudget
from app.errors import GatewayError

# Guesses: far more than a team opens, and about a second of a busy gateway's results.
MAX_SUBSCRIBERS = 1024
MAX_BACKLOG_BYTES = 2**20
# A socket copies what it is given, so a large result is written in pieces.
PIECE_BYTES = 2**15
# asyncio's socket buffer takes pieces until it is past 64 KiB, and one more piece then waits its turn.
_BUFFER_BYTES = 2**16 + 2 * PIECE_BYTES
# A guess. Turns keep the rest of the budget, however many subscribers stall.
_MOST_OF_BUDGET = 0.25


class _Pins:
    """Counts the backlogs that hold each result, and the bytes that this keeps alive."""

    def __init__(self, memory: MemoryBudget) -> None:
        self._share = memory.share()
        self._max_bytes = memory.limit_bytes * _MOST_OF_BUDGET
        self._holders: Counter[str] = Counter()

    def resize(self, change: int) -> bool:
        """False if there is no room to grow by this many bytes."""
        size = self._share.size + change
        return size <= self._max_bytes and self._share.resize(size)

    def pin(self, result: Result) -> bool:
        """False if there is no room for it."""
        if result.id not in self._holders and not self.resize(result.size):
            return False
        self._holders[result.id] += 1
        return True

    def unpin(self, result: Result) -> None:
        self._holders[result.id] -= 1
        if not self._holders[result.id]:
            del self._holders[result.id]
            self.resize(-result.size)


class Backlog:
    """What waits for one subscriber. If it reads slowly the oldest are dropped, and it is told how many."""

    def __init__(self, pins: _Pins, may_see: Callable[[str], bool], wants: Callable[[Result], bool]) -> None:
        self.may_see, self.wants = may_see, wants
        self.closed = False
        self.changed = asyncio.Event()
        """Set when there is something new to read, or the backlog is closed."""
        self._pins = pins
        self._waiting: deque[Result] = deque()
        self._waiting_bytes = self._missed = 0
        self._current: Result | None = None
        """The result whose event has begun, and so cannot be dropped."""
        self._current_read = 0

    def push(self, result: Result) -> None:
        while self._waiting and self._waiting_bytes + result.size > MAX_BACKLOG_BYTES:
            self._pins.unpin(self._take_oldest())
            self._missed += 1
        if self._pins.pin(result):
            self._waiting.append(result)
            self._waiting_bytes += result.size
        else:
            self._missed += 1
        self.changed.set()

    def miss(self, count: int) -> None:
        self._missed += count
        self.changed.set()

    def read(self) -> bytes:
        """The next piece of the event stream, which is empty when nothing waits."""
        self.changed.clear()
        piece = bytearray()
        while len(piece) < PIECE_BYTES:
            if self._current is None:
                if self._missed:
                    piece += b'event: missed\ndata: {"missed":%d}\n\n' % self._missed
                    self._missed = 0
                if not self._waiting:
                    break
                self._current, self._current_read = self._take_oldest(), 0
                piece += b"data: "
            start = self._current_read
            self._current_read += max(0, PIECE_BYTES - len(piece))
            piece += self._current.json[start : self._current_read]
            if self._current_read >= len(self._current.json):
                piece += b"\n\n"
                self._pins.unpin(self._current)
                self._current = None
        return bytes(piece)

    def close(self) -> None:
        """The stream ends once what waits has been read."""
        self.closed = True
        self.changed.set()

    def discard(self) -> None:
        for result in filter(None, (self._current, *self._waiting)):
            self._pins.unpin(result)

    def _take_oldest(self) -> Result:
        self._waiting_bytes -= self._waiting[0].size
        return self._waiting.popleft()


class Subscribers:
    def __init__(self, memory: MemoryBudget) -> None:
        self._pins = _Pins(memory)
        self._backlogs: set[Backlog] = set()

    def __len__(self) -> int:
        return len(self._backlogs)

    def __iter__(self) -> Iterator[Backlog]:
        return iter(self._backlogs)

    @contextlib.contextmanager
    def join(self, may_see: Callable[[str], bool], wants: Callable[[Result], bool]) -> Iterator[Backlog]:
        """`may_see` is asked about a result's owner, and `wants` is the subscriber's own filter."""
        if len(self) >= MAX_SUBSCRIBERS:
            raise _no_room(f"The limit of {MAX_SUBSCRIBERS} subscribers is reached.")
        if not self._pins.resize(_BUFFER_BYTES):
            raise _no_room("The memory budget (max_memory_mb) has no room for another subscriber.")
        backlog = Backlog(self._pins, may_see, wants)
        self._backlogs.add(backlog)
        try:
            yield backlog
        finally:
            self._backlogs.remove(backlog)
            backlog.discard()
            self._pins.resize(-_BUFFER_BYTES)

    def announce(self, result: Result) -> None:
        for backlog in self._backlogs:
            if backlog.may_see(result.owner) and backlog.wants(result):
                backlog.push(result)

    def announce_lost(self, owner: str, count: int) -> None:
        """Results that never arrived cannot be filtered, so all who may see them are told."""
        for backlog in self._backlogs:
            if backlog.may_see(owner):
                backlog.miss(count)


def _no_room(message: str) -> GatewayError:
    return GatewayError(429, "rate_limited", message, retry_after_s=5)
