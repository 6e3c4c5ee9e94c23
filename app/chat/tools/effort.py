"""An upper bound on the work of checking a value against a schema, found before any is done.

References make that work exponential in the size of the schema or the depth of the value, which is how a
few hundred bytes could hang the gateway. Counting it is cheap, because each pair is counted once.
"""

import math
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

Node = dict[str, Any]

_SAME_VALUE = ("allOf", "anyOf", "oneOf", "not", "if", "then", "else")
_SAME_VALUE_BY_NAME = ("dependentSchemas", "dependencies")
_ANY_ITEM = ("items", "prefixItems", "additionalItems", "unevaluatedItems", "contains")
_ANY_PROPERTY = ("additionalProperties", "unevaluatedProperties", "propertyNames")
# The count itself takes about a microsecond for each.
_MAX_VISITS = 300_000


class EndlessError(Exception):
    """The references go round without entering the value, or there is too much even to count."""


class Effort:
    def __init__(self, root: Node) -> None:
        self._root = root
        self._known: dict[tuple[int, int], int] = {}
        self._visits = 0

    def steps(self, node: Node, value: Any = None) -> int:
        """How many subschemas are applied, at most. Raises `EndlessError`."""
        try:
            return self._count(node, value)
        except RecursionError:
            raise EndlessError from None

    def _count(self, node: Node, value: Any) -> int:
        self._visits += 1
        if self._visits > _MAX_VISITS:
            raise EndlessError
        key = id(node), id(value) if isinstance(value, dict | list) else 0
        if key not in self._known:
            steps = 1 + sum(self._count(*pair) for pair in self._applied(node, value))
            # These go through the node's other keywords once more.
            self._known[key] = (
                steps * 2 if "unevaluatedProperties" in node or "unevaluatedItems" in node else steps
            )
        return self._known[key]

    def _applied(self, node: Node, value: Any) -> Iterator[tuple[Node, Any]]:
        same = [*schemas(target_of(node, self._root)), *_under(node, _SAME_VALUE)]
        same += (schema for keyword in _SAME_VALUE_BY_NAME for schema in _named(node.get(keyword)))
        yield from ((schema, value) for schema in same)
        if isinstance(value, list):
            yield from ((schema, item) for schema in _under(node, _ANY_ITEM) for item in value)
        elif isinstance(value, dict):
            for schema in (*_under(node, _ANY_PROPERTY), *_named(node.get("patternProperties"))):
                yield from ((schema, inner) for inner in value.values())
            if isinstance(properties := node.get("properties"), dict):
                for name in properties.keys() & value.keys():
                    yield from ((schema, value[name]) for schema in schemas(properties[name]))


def written_out(root: Node) -> float:
    """How many subschemas there would be with each reference replaced by its target, if that ends."""
    sizes: dict[int, float] = {}

    def size(node: Any) -> float:
        if not isinstance(node, dict):
            return sum(map(size, node)) if isinstance(node, list) else 0
        if id(node) not in sizes:
            sizes[id(node)] = math.inf  # what a reference back to this node finds
            target = target_of(node, root) if "$ref" in node else None
            sizes[id(node)] = 1.0 + sum(map(size, node.values())) + size(target)
        return sizes[id(node)]

    try:
        return size(root)
    except RecursionError:
        return math.inf


def target_of(node: Node, root: Node) -> Any:
    """What a node's `$ref` points at, or None unless it is a pointer into this schema."""
    anchor, *path = unquote(str(node.get("$ref"))).split("/")
    target: Any = root if anchor == "#" else None
    for token in path:
        if isinstance(target, list) and token.isdecimal() and len(token) < 9 and int(token) < len(target):
            target = target[int(token)]
        else:
            target = (
                target.get(token.replace("~1", "/").replace("~0", "~")) if isinstance(target, dict) else None
            )
    return target


def schemas(value: Any) -> Iterator[Node]:
    return (item for item in (value if isinstance(value, list) else [value]) if isinstance(item, dict))


def _under(node: Node, keywords: tuple[str, ...]) -> Iterator[Node]:
    return (schema for keyword in keywords if keyword in node for schema in schemas(node[keyword]))


def _named(value: Any) -> Iterator[Node]:
    return schemas(list(value.values()) if isinstance(value, dict) else None)
