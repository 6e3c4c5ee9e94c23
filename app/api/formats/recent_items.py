"""Output items of recent responses, so that a caller can send an `item_reference` in place of one."""

import threading
from collections.abc import Iterable
from typing import Any

import msgspec
from cachetools import TTLCache

from app.chat.limits import MAX_BODY_BYTES, InvalidRequestError

# Guesses: some 30,000 ordinary replies, for as long as a person may leave a chat and come back to it.
_LIMIT_BYTES = 32 * 2**20
_KEEP_S = 24 * 3600
_ENTRY_BYTES = 400


class RecentItems:
    """Held in this process's memory alone. The least recently used go first."""

    def __init__(self) -> None:
        self._items: TTLCache[tuple[str, str], bytes] = TTLCache(
            _LIMIT_BYTES, _KEEP_S, getsizeof=lambda item: len(item) + _ENTRY_BYTES
        )
        self._lock = threading.Lock()  # large requests are read off the event loop

    def keep(self, owner: str, items: Iterable[dict[str, Any]]) -> None:
        for item in items:
            # One huge reply must not push out everyone else's.
            if len(encoded := msgspec.json.encode(item)) < _LIMIT_BYTES // 16:
                with self._lock:
                    self._items[owner, item["id"]] = encoded

    def resolve(self, owner: str, items: list[Any]) -> list[Any]:
        """An input, with each reference replaced by the item that this owner was given under that id."""
        resolved, added_bytes = [], 0
        for item in items:
            if (item_id := _referred_id(item)) is None:
                resolved.append(item)
                continue
            with self._lock:
                encoded = self._items.get((owner, item_id))
            if encoded is None:
                raise InvalidRequestError(
                    f"input: the item_reference {item_id[:100]!r} is not among this key's recent items. "
                    "Send the item itself, as clients do with store: false"
                )
            if (added_bytes := added_bytes + len(encoded)) > MAX_BODY_BYTES:
                raise InvalidRequestError("input: the items referred to are over the limit for a body")
            resolved.append(msgspec.json.decode(encoded))
        return resolved


def _referred_id(item: Any) -> str | None:
    match item:
        case {"type": "item_reference", "id": str(item_id)}:
            return item_id
        case {"id": str(item_id), **rest} if rest in ({}, {"type": None}):  # the type is optional
            return item_id
    return None
