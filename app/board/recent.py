"""The results of the last `result_ttl` seconds, bounded in bytes, and those who subscribe to new ones."""

import math
import time
from collections import OrderedDict
from collections.abc import Callable
from typing import NamedTuple

from app.board.results import Result
from app.board.subscribers import Subscribers
from app.chat.memory import MemoryBudget

# A guess: about 20,000 short turns.
MAX_BOARD_BYTES = 32 * 2**20
# Guesses: more than a person reads between two polls, and a response that is built within a millisecond.
MAX_LISTED = 100
_MAX_LISTED_BYTES = 2**20
# A browser may let a hidden tab poll only once a minute.
_WATCHED_FOR_S = 120


class _Kept(NamedTuple):
    result: Result
    expires_at: float
    """By the event loop's clock."""
    arrived_at: float
    """Unix time, which means the same at every replica."""


class RecentResults:
    def __init__(self, ttl_s: float, memory: MemoryBudget) -> None:
        self.ttl_s = ttl_s
        self.subscribers = Subscribers(memory)
        self.watched_until = -math.inf
        """Until when someone is taken to be polling `newest`."""
        self._kept: OrderedDict[str, _Kept] = OrderedDict()
        self._bytes = 0

    def add(self, result: Result, now: float) -> None:
        if result.id in self._kept:
            return  # another replica sent it twice, over a connection that broke
        self._kept[result.id] = _Kept(result, now + self.ttl_s, time.time())
        self._bytes += result.size
        self.expire(now)
        self.subscribers.announce(result)

    def get(self, turn_id: str, now: float) -> Result | None:
        self.expire(now)
        return self._kept[turn_id].result if turn_id in self._kept else None

    def newest(self, since: float, may_see: Callable[[str], bool], now: float) -> tuple[list[Result], bool]:
        """The results that arrived at or after a Unix time, newest first, and whether some are left out."""
        self.expire(now)
        self.watched_until = now + _WATCHED_FOR_S
        listed: list[Result] = []
        size = 0
        for result, _, arrived_at in reversed(self._kept.values()):
            if arrived_at < since:
                break
            if may_see(result.owner):
                if len(listed) == MAX_LISTED or size > _MAX_LISTED_BYTES:
                    return listed, True
                listed.append(result)
                size += result.size
        return listed, False

    def expire(self, now: float) -> None:
        kept = self._kept
        while kept and (self._bytes > MAX_BOARD_BYTES or next(iter(kept.values())).expires_at <= now):
            self._bytes -= kept.popitem(last=False)[1].result.size

    def close(self) -> None:
        """End every subscription."""
        for backlog in self.subscribers:
            backlog.close()
