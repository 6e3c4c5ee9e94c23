"""What every turn shares."""

from collections.abc import Callable
from dataclasses import dataclass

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
    publish: Callable[[Record], None]
    start_trace: Callable[[Origin], Trace] | None
