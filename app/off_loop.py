"""Runs long work on a request or a reply in a thread, so that other turns go on meanwhile."""

import asyncio
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")

# Python runs one thread at a time, so each further one only takes turns away from the event loop, and memory.
# There are two, so that an agent's ordinary conversation does not queue behind a series of huge ones.
_HUGE_BYTES = 2**20
_LARGE_LANE, _HUGE_LANE = ThreadPoolExecutor(1, "large-work"), ThreadPoolExecutor(1, "huge-work")


def off_loop(size_bytes: int, work: Callable[..., T], *arguments: object) -> Awaitable[T]:
    lane = _HUGE_LANE if size_bytes > _HUGE_BYTES else _LARGE_LANE
    return asyncio.get_running_loop().run_in_executor(lane, work, *arguments)
