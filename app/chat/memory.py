"""The memory budget, `server.max_memory_mb`: one count of the bytes that callers make the gateway hold."""

from types import TracebackType
from typing import Self


class MemoryBudget:
    def __init__(self, limit_bytes: int) -> None:
        self.limit_bytes = limit_bytes
        self.used_bytes = 0

    def share(self) -> "Share":
        return Share(self)


class Share:
    """What one request or subscriber holds. Leaving its `with` block gives all of it back."""

    __slots__ = ("_budget", "size")

    def __init__(self, budget: MemoryBudget) -> None:
        self._budget, self.size = budget, 0

    def resize(self, size: int) -> bool:
        """False, with nothing changed, if growing to this size would pass the budget."""
        budget = self._budget
        if size > self.size and budget.used_bytes - self.size + size > budget.limit_bytes:
            return False
        self.force(size)
        return True

    def force(self, size: int) -> None:
        """Count bytes that exist already, room or not, so that new work is refused in their place."""
        self._budget.used_bytes += size - self.size
        self.size = size

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: object, traceback: TracebackType | None) -> None:
        self.force(0)
