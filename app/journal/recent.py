"""The text of recent turns, in memory alone, so that they can be labelled by their right answer."""

import asyncio
from collections import OrderedDict

from app.journal.feedback import Replies
from app.record import Record


class RecentReplies:
    def __init__(self) -> None:
        self.ttl_s = 0.0
        self.max_bytes = 0
        self._kept: OrderedDict[str, tuple[float, int, Replies]] = OrderedDict()
        """By turn id: when it expires, and its size."""
        self._bytes = 0
        self._loop = asyncio.get_running_loop()
        self._sweep: asyncio.TimerHandle | None = None

    def keep(self, record: Record) -> None:
        replies = Replies.of(record)
        if (size := replies.size) > self.max_bytes // 4:
            return  # one huge conversation must not push out everyone else's
        self._kept[record.report.id] = self._loop.time() + self.ttl_s, size, replies
        self._bytes += size
        while self._bytes > self.max_bytes:
            self._drop_oldest()
        if self._sweep is None:
            self._sweep = self._loop.call_later(self.ttl_s, self._expire)

    def get(self, turn_id: str) -> Replies | None:
        expires, _, replies = self._kept.get(turn_id, (0, 0, None))
        return replies if expires > self._loop.time() else None

    def _expire(self) -> None:
        """Once a second while any are left, so that text is forgotten on time even with no traffic."""
        now = self._loop.time()
        while self._kept and next(iter(self._kept.values()))[0] <= now:
            self._drop_oldest()
        self._sweep = self._loop.call_later(1, self._expire) if self._kept else None

    def _drop_oldest(self) -> None:
        self._bytes -= self._kept.popitem(last=False)[1][1]
