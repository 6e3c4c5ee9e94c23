"""Caches whose keys come from callers, and so are bounded in bytes and not in entries."""

import threading
from collections.abc import Callable
from typing import TypeVar

from cachetools import LRUCache

T = TypeVar("T")


def remembered(
    make: Callable[[bytes], T], weigh: Callable[[bytes], int], limit_bytes: int
) -> Callable[[bytes], T]:
    """`make`, with its latest results kept. `weigh` estimates the bytes that a key and its result take."""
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
