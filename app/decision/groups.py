"""Sorts things into groups in which every two are the same. Sameness is not transitive."""

from collections.abc import Callable, Hashable, Iterable
from typing import Generic, TypeVar

from app.agreement import Agreement

T = TypeVar("T", bound=Hashable)


class Relations(Generic[T]):
    """Which items are the same and which differ. Each pair is compared once."""

    def __init__(self, compare: Callable[[T, T], Agreement], items: Iterable[T] = ()) -> None:
        self._compare = compare
        self.same: dict[T, set[T]] = {}
        self.different: dict[T, set[T]] = {}
        for item in items:
            self.add(item)

    def add(self, item: T) -> None:
        earlier = list(self.same)
        self.same[item], self.different[item] = set(), set()
        for other in earlier:
            agreement = self._compare(other, item)
            if agreement is not Agreement.UNSURE:
                links = self.same if agreement is Agreement.SAME else self.different
                links[item].add(other)
                links[other].add(item)

    def between(self, a: T, b: T) -> Agreement:
        if a == b or b in self.same[a]:
            return Agreement.SAME
        return Agreement.DIFFERENT if b in self.different[a] else Agreement.UNSURE

    def groups(self, size: Callable[[T], int]) -> list[list[T]]:
        """`size` is how many votes an item stands for. The best backed items form their groups first."""
        if not any(self.same.values()):
            return [[item] for item in self.same]
        links = {a: {b for b in same if self._is_firm(a, b)} for a, same in self.same.items()}
        groups: list[list[T]] = []
        for item in sorted(links, key=lambda item: -size(item) - sum(map(size, links[item]))):
            if home := next((group for group in groups if links[item].issuperset(group)), None):
                home.append(item)
            else:
                groups.append([item])
        return groups

    def _is_firm(self, a: T, b: T) -> bool:
        """An item that is the same as two that differ is vague, as `5` beside `5 mg` and `5 g`."""
        return self.different[a].isdisjoint(self.same[b]) and self.different[b].isdisjoint(self.same[a])
