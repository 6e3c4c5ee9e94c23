"""What every turn shares."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field

from app.board.reviews import Reviews
from app.caller import Origin
from app.chat.memory import MemoryBudget
from app.engine.monitor import Monitor
from app.record import Record, Trace
from app.upstream.client import Client


@dataclass(frozen=True, slots=True)
class Services:
    client: Client
    monitor: Monitor
    reviews: Reviews
    memory: MemoryBudget
    publish: Callable[[Record, bool], None]
    """Takes a record, and whether it is large."""
    start_trace: Callable[[Origin], Trace] | None
    large_ending: asyncio.Lock = field(default_factory=asyncio.Lock)
