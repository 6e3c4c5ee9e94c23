"""The board of one process, which needs no other service."""

import asyncio

from app.board.results import Result, Results
from app.board.reviews import Paused, Reviews, Ruling, Verdict
from app.chat.memory import MemoryBudget
from app.record import Record


class Board:
    shared: bool | None = None
    """Whether replicas are in touch; None if there are to be none."""

    def __init__(self, result_ttl_s: float, memory: MemoryBudget) -> None:
        self.results = Results(result_ttl_s)
        self.reviews = Reviews()

    async def run(self) -> None:
        """Forget answers on time, also when no traffic prompts it."""
        while True:
            await asyncio.sleep(self.results.ttl_s)
            self.results.expire(asyncio.get_running_loop().time())

    def post(self, record: Record) -> Result:
        """Never waits, so that nobody who watches can slow a turn."""
        result = Result.of(record)
        self.results.keep(result, asyncio.get_running_loop().time())
        self.results.announce(result)
        return result

    async def result(self, turn_id: str) -> Result | None:
        return self.results.get(turn_id, asyncio.get_running_loop().time())

    async def paused(self) -> list[Paused]:
        return self.reviews.paused()

    async def settle(self, turn_id: str, verdict: Verdict, reviewer: str) -> Ruling:
        return self.reviews.settle(turn_id, verdict, reviewer)
