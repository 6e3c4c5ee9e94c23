"""How many rows are in flight: as in TCP, half as many after a refusal, and slowly more after answers."""

import asyncio
import contextlib
from collections.abc import AsyncIterator

# One more row in flight for every 20 answers. Each step too far costs a refusal, or a turn asked twice.
_STEP = 0.05


class Pace:
    def __init__(self, most: int) -> None:
        self._most = most
        self._allowed = float(most)
        self._in_flight = 0
        self._paused_until = 0.0
        self._freed = asyncio.Event()
        self._now = asyncio.get_running_loop().time

    @property
    def can_slow_down(self) -> bool:
        return self._allowed >= 2

    @contextlib.asynccontextmanager
    async def slot(self) -> AsyncIterator[None]:
        while (pause := self._paused_until - self._now()) > 0 or self._in_flight >= int(self._allowed):
            self._freed.clear()
            await (asyncio.sleep(pause) if pause > 0 else self._freed.wait())
        self._in_flight += 1
        try:
            yield
        finally:
            self._in_flight -= 1
            self._freed.set()

    def speed_up(self) -> None:
        self._allowed = min(self._most, self._allowed + _STEP)

    def back_off(self, pause_s: float) -> None:
        """No row is sent for `pause_s`. Refusals that come during a pause count as one."""
        if self._now() >= self._paused_until:
            self._allowed = max(1, self._allowed / 2)
        self._paused_until = max(self._paused_until, self._now() + pause_s)
