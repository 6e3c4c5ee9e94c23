"""Keeps background jobs going: one that crashes is logged, counted and started again."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable

import structlog

log = structlog.get_logger()

# A guess: soon enough to miss little, and slow enough that a job which always crashes costs nothing.
RESTART_AFTER_S = 1


class Supervisor:
    def __init__(self) -> None:
        self.restarts: Counter[str] = Counter()
        self._tasks: set[asyncio.Task[None]] = set()

    def start(self, name: str, job: Callable[[], Awaitable[object]]) -> None:
        """A job that returns is done, and is not started again."""
        self.restarts[name] += 0
        task = asyncio.create_task(self._keep_going(name, job), name=name)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _keep_going(self, name: str, job: Callable[[], Awaitable[object]]) -> None:
        while True:
            try:
                await job()
                return
            except Exception:
                log.exception("job_crashed", job=name)
                self.restarts[name] += 1
            await asyncio.sleep(RESTART_AFTER_S)

    async def close(self) -> None:
        tasks = list(self._tasks)
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
