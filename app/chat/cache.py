"""Caches that the event loop shares with the threads that do long work."""

import functools
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

from cachetools import LRUCache

T = TypeVar("T")

if TYPE_CHECKING:
    cached_property = functools.cached_property
else:

    class cached_property(functools.cached_property):
        """As in Python 3.12. In 3.11 all instances share one lock, so a thread's long work stops the loop."""

        def __get__(self, instance, owner=None):
            if instance is None:
                return self
            value = instance.__dict__[self.attrname] = self.func(instance)
            return value


def remembered(
    make: Callable[[bytes], T], weigh: Callable[[bytes], int], limit_bytes: int
) -> Callable[[bytes], T]:
    """`make`, with its latest results kept. The keys come from callers, so the bound is in bytes.

    `weigh` estimates what a key and its result take.
    """
    kept: LRUCache[bytes, tuple[T, int]] = LRUCache(limit_bytes, getsizeof=lambda entry: entry[1])
    lock = threading.Lock()  # large requests are read off the event loop

    def recall(key: bytes) -> T:
        with lock:
            entry = kept.get(key)
        if entry is None:
            entry = make(key), weigh(key)
            if entry[1] <= limit_bytes:
                with lock:
                    kept[key] = entry
        return entry[0]

    return recall
