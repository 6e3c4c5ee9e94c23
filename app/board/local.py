"""The board of one process, which needs no other service."""

import asyncio

from app.board.recent import RecentResults
from app.board.results import Result
from app.board.reviews import Paused, Reviews, Ruling, Verdict
from app.caller import Caller
from app.chat.memory import MemoryBudget
from app.record import Record


class Board:
    shared: bool | None = None
    """Whether this replica is in touch with Redis; None without a `redis_url`."""

    def __init__(self, result_ttl_s: float, memory: MemoryBudget) -> None:
        self.results = RecentResults(result_ttl_s, memory)
        self.reviews = Reviews()

    async def run(self) -> None:
        """Forget results on time, even when no turn or request comes to prompt it."""
        while True:
            await asyncio.sleep(self.results.ttl_s)
            self.results.expire(asyncio.get_running_loop().time())

    def post(self, record: Record) -> Result:
        """Never waits, so that nobody who watches can slow a turn."""
        now = asyncio.get_running_loop().time()
        result = Result.of(record, watched=now < self.results.watched_until)
        self.results.add(result, now)
        return result

    async def result(self, turn_id: str) -> Result | None:
        return self.results.get(turn_id, asyncio.get_running_loop().time())

    async def paused(self) -> tuple[list[Paused], bool]:
        """The turns that wait for a verdict, and whether every replica has confirmed the list."""
        return self.reviews.paused(), True

    async def settle(self, turn_id: str, verdict: Verdict, reviewer: Caller) -> Ruling:
        return self.reviews.settle(turn_id, verdict, reviewer)
