"""The memory budget, `server.max_memory_mb`: one count of the bytes that callers make the gateway hold."""

from typing import Self

# A sixteenth of the budget is kept for shares up to this size, so that large ones cannot shut out plain chat.
_SMALL_BYTES = 2**19


class MemoryBudget:
    def __init__(self, limit_bytes: int) -> None:
        self.limit_bytes = limit_bytes
        self.used_bytes = 0
        self.peak_bytes = 0
        """The most that was used since its reader last reset it."""

    def share(self) -> "Share":
        return Share(self)


class Share:
    """What one request or subscriber holds. Leaving its `with` block gives all of it back."""

    __slots__ = ("_budget", "size")

    def __init__(self, budget: MemoryBudget) -> None:
        self._budget, self.size = budget, 0

    def could_be(self, size: int) -> bool:
        budget = self._budget
        reserved = budget.limit_bytes // 16 if size > _SMALL_BYTES else 0
        return budget.used_bytes - self.size + size <= budget.limit_bytes - reserved

    def resize(self, size: int) -> bool:
        """False, with nothing changed, if growing to this size would pass the budget."""
        if size > self.size and not self.could_be(size):
            return False
        self.force(size)
        return True

    def force(self, size: int) -> None:
        """Count bytes that exist already, room or not, so that new work is refused in their place."""
        budget = self._budget
        budget.used_bytes += size - self.size
        budget.peak_bytes = max(budget.peak_bytes, budget.used_bytes)
        self.size = size

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *raised: object) -> None:
        self.force(0)
