"""Reads values from a JSON document of any shape. What is missing or of another type is None, or empty."""

from typing import Any

# Far above any model's parameters. It keeps infinity, and what would overflow a float, out of the facts.
_LARGEST_COUNT = 1e15


def dig(document: Any, *path: str) -> Any:
    for key in path:
        document = document.get(key) if isinstance(document, dict) else None
    return document


def list_at(document: Any, key: str) -> list[Any]:
    found = dig(document, key)
    return found if isinstance(found, list) else []


def count_at(document: Any, *path: str) -> int | None:
    found = dig(document, *path)
    return int(found) if type(found) in (int, float) and 1 <= found < _LARGEST_COUNT else None


def billions_at(document: Any, *path: str) -> float | None:
    count = count_at(document, *path)
    return count / 1e9 if count else None
