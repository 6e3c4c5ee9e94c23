"""A tool's JSON Schema, read once, with a bound on the work of checking against it."""

from collections.abc import Callable, Iterator
from functools import cached_property, lru_cache
from typing import Any
from urllib.parse import unquote

import msgspec

from app.core.limits import (
    MAX_NESTING,
    MAX_PATTERN_CHARS,
    MAX_PATTERNS,
    MAX_SCHEMA_STEPS,
    InvalidRequestError,
    nesting,
)

# A schema is refused if arguments this deep would already take too long. Deeper ones are judged as they come.
_TYPICAL_DEPTH = 4
# Steps times bytes of arguments: a fraction of a second at the very worst.
_MAX_WORK = 10**9

_SAME_VALUE = ("allOf", "anyOf", "oneOf", "not", "if", "then", "else")
_SAME_VALUE_BY_NAME = ("dependentSchemas", "dependencies")
_INNER_VALUES = (
    *("items", "prefixItems", "additionalItems", "unevaluatedItems", "contains"),
    *("additionalProperties", "unevaluatedProperties", "propertyNames"),
)


class Schema:
    def __init__(self, encoded: bytes) -> None:
        self.root: dict[str, Any] = msgspec.json.decode(encoded)
        self.patterns = 0
        self._patterned: list[dict[str, Any]] = []
        self._steps: dict[tuple[int, int], int] = {}
        self._confine(self.root)
        if self.patterns > MAX_PATTERNS:
            raise InvalidRequestError(f"its schema holds more than the limit of {MAX_PATTERNS} patterns")
        if self._too_slow(_TYPICAL_DEPTH):
            raise InvalidRequestError(f"checking its schema would pass the limit of {MAX_SCHEMA_STEPS} steps")

    def accepts(self, arguments: dict[str, Any], size: int) -> bool:
        depth = nesting(arguments)
        if depth > MAX_NESTING or self._too_slow(depth, size):
            return False
        return self._is_valid(arguments)

    def takes_text(self, parameter: str) -> bool:
        """Whether a bare value for this parameter is a string, even if it looks like JSON."""
        match self.root.get("properties"):
            case dict(properties) if isinstance(schema := properties.get(parameter), dict):
                options = [schema, *_schemas(schema.get("anyOf")), *_schemas(schema.get("oneOf"))]
                return any("string" in str(option.get("type")) for option in options)
        return False

    @cached_property
    def _is_valid(self) -> Callable[[Any], bool]:
        from app.core.tools.validator import compile_validator  # 3 MB, spared until a tool is called

        return compile_validator(self.root, self._patterned)

    def _confine(self, node: Any) -> None:
        """Drop each reference that leads out of this schema, and find the patterns."""
        if isinstance(node, dict):
            for keyword in ("$schema", "$id", "$ref", "$dynamicRef", "$recursiveRef"):
                if isinstance(node.get(keyword), str) and not self._stays(node, keyword):
                    del node[keyword]
            if isinstance(node.get("pattern"), str):
                self._patterned.append(node)
                self._count_pattern(node["pattern"])
            if isinstance(node.get("patternProperties"), dict):
                for pattern in node["patternProperties"]:
                    self._count_pattern(pattern)
            node = list(node.values())
        for child in node if isinstance(node, list) else ():
            self._confine(child)

    def _stays(self, node: dict[str, Any], keyword: str) -> bool:
        if keyword == "$schema":
            return "json-schema.org/draft" in node[keyword]  # the library has these built in
        return keyword == "$ref" and self._target(node) is not None

    def _count_pattern(self, pattern: str) -> None:
        self.patterns += 1
        if len(pattern) > MAX_PATTERN_CHARS:
            raise InvalidRequestError(f"a pattern is over the limit of {MAX_PATTERN_CHARS} characters")

    def _target(self, node: dict[str, Any]) -> Any:
        anchor, *path = unquote(str(node.get("$ref"))).split("/")
        target: Any = self.root if anchor == "#" else None
        for token in path:
            if isinstance(target, list):
                target = {str(index): item for index, item in enumerate(target)}
            key = token.replace("~1", "/").replace("~0", "~")
            target = target.get(key) if isinstance(target, dict) else None
        return target

    def _too_slow(self, depth: int, size: int = 1) -> bool:
        try:
            steps = self._count_steps(self.root, depth)
        except RecursionError:  # references that go round without ever entering the value
            return True
        return steps > MAX_SCHEMA_STEPS or steps * size > _MAX_WORK

    def _count_steps(self, node: dict[str, Any], depth: int) -> int:
        """An upper bound on the subschemas applied along one path through a value this deep.

        References make it exponential in the size of the schema, which is how a small schema can hang.
        """
        if (known := self._steps.get((id(node), depth))) is not None:
            return known
        same = [*_schemas(self._target(node))]
        same += (schema for keyword in _SAME_VALUE for schema in _schemas(node.get(keyword)))
        same += (schema for keyword in _SAME_VALUE_BY_NAME for schema in _named(node.get(keyword)))
        steps = 1 + sum(self._count_steps(schema, depth) for schema in same)
        if "unevaluatedProperties" in node or "unevaluatedItems" in node:
            steps *= 2  # they go through the node's other keywords once more
        if depth > 0:
            inner = [schema for keyword in _INNER_VALUES for schema in _schemas(node.get(keyword))]
            inner += _named(node.get("patternProperties"))
            steps += sum(self._count_steps(schema, depth - 1) for schema in inner)
            steps += max((self._count_steps(s, depth - 1) for s in _named(node.get("properties"))), default=0)
        self._steps[id(node), depth] = steps
        return steps


# Agents send the same schemas with every request. Very large ones are rare, and are not kept.
_remembered = lru_cache(maxsize=2048)(Schema)
_REMEMBER_BYTES = 32_768


def schema_for(parameters: dict[str, Any]) -> Schema:
    encoded = msgspec.json.encode(parameters)
    return _remembered(encoded) if len(encoded) <= _REMEMBER_BYTES else Schema(encoded)


def _schemas(value: Any) -> Iterator[dict[str, Any]]:
    return (item for item in (value if isinstance(value, list) else [value]) if isinstance(item, dict))


def _named(value: Any) -> Iterator[dict[str, Any]]:
    return _schemas(list(value.values()) if isinstance(value, dict) else None)
