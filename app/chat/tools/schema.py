"""A tool's JSON Schema: read once, confined to itself, and refused if it would take long to check."""

import math
from collections.abc import Callable
from functools import cached_property, lru_cache
from typing import Any

import msgspec

from app.chat.limits import (
    MAX_CALL_STEPS,
    MAX_NESTING,
    MAX_PATTERN_CHARS,
    MAX_PATTERNS,
    MAX_SCHEMA_STEPS,
    InvalidRequestError,
    nesting,
)
from app.chat.tools.effort import Effort, EndlessError, Node, schemas, target_of

# Subschemas times bytes of arguments: a fraction of a second at the very worst.
_MAX_WORK = 10**9


class Schema:
    def __init__(self, encoded: bytes) -> None:
        self._root: Node = msgspec.json.decode(encoded)
        self._nodes = self._patterns = 0
        self._patterned: list[Node] = []
        self._referring: list[Node] = []
        self._confine(self._root)
        self._widest = self._most_steps([self._root, *self._referring])
        if self._widest > MAX_SCHEMA_STEPS:
            raise InvalidRequestError(f"checking its schema would pass the limit of {MAX_SCHEMA_STEPS} steps")

    def accepts(self, arguments: Any, size: int) -> bool:
        if nesting(arguments) > MAX_NESTING or max(self._nodes, self._widest) * size > _MAX_WORK:
            return False
        if self._referring and self._most_steps([self._root], arguments) > MAX_CALL_STEPS:
            return False
        return self._is_valid(arguments)

    def without_defaults(self, value: Any, node: Node | None = None) -> Any:
        """The value, less each property at any depth that only repeats its default."""
        node = self._root if node is None else node
        if isinstance(value, list) and (items := self._keyword(node, "items")):
            return [self.without_defaults(item, items) for item in value]
        if not isinstance(value, dict) or not (properties := self._keyword(node, "properties")):
            return value
        kept = {}
        for name, inner in value.items():
            if not isinstance(described := properties.get(name), dict):
                kept[name] = inner
            elif "default" not in described or canonical(described["default"]) != canonical(inner):
                kept[name] = self.without_defaults(inner, described)
        return kept

    def _keyword(self, node: Node, keyword: str) -> Node | None:
        """It may lie behind a reference, or in the one branch of an optional value, as pydantic writes it."""
        options = [node, *schemas(node.get("anyOf")), *schemas(node.get("allOf"))]
        options += [target for each in options for target in schemas(target_of(each, self._root))]
        found = [option[keyword] for option in options if isinstance(option.get(keyword), dict)]
        return found[0] if len(found) == 1 else None

    def takes_text(self, parameter: str) -> bool:
        """Whether a bare value for this parameter is a string, even if it looks like JSON."""
        match self._root.get("properties"):
            case dict(properties) if isinstance(schema := properties.get(parameter), dict):
                options = [schema, *schemas(schema.get("anyOf")), *schemas(schema.get("oneOf"))]
                return any("string" in str(option.get("type")) for option in options)
        return False

    @cached_property
    def _is_valid(self) -> Callable[[Any], bool]:
        from app.chat.tools.validator import compile_validator  # 3 MB, spared until a tool is called

        return compile_validator(self._root, self._patterned)

    def _most_steps(self, nodes: list[Node], value: Any = None) -> float:
        effort = Effort(self._root)
        try:
            return max(effort.steps(node, value) for node in nodes)
        except EndlessError:
            return math.inf

    def _confine(self, node: Any) -> None:
        """Drop each reference that leads out of this schema, and note the others and the patterns."""
        if isinstance(node, dict):
            self._nodes += 1
            self._confine_references(node)
            if isinstance(node.get("pattern"), str):
                self._patterned.append(node)
                self._count_patterns([node["pattern"]])
            if isinstance(node.get("patternProperties"), dict):
                self._count_patterns(list(node["patternProperties"]))
            # OpenAPI's way to allow null, which tools made from an API's description keep.
            if (
                node.get("nullable") is True
                and node.get("type", "null") != "null"
                and isinstance(node["type"], str)
            ):
                node["type"] = [node["type"], "null"]
            node = list(node.values())
        for child in node if isinstance(node, list) else ():
            self._confine(child)

    def _confine_references(self, node: Node) -> None:
        for keyword in ("$schema", "$id", "$ref", "$dynamicRef", "$recursiveRef"):
            if not isinstance(node.get(keyword), str):
                continue
            if keyword == "$ref" and target_of(node, self._root) is not None:
                self._referring.append(node)
            elif keyword != "$schema" or "json-schema.org/draft" not in node[keyword]:  # those are built in
                del node[keyword]

    def _count_patterns(self, patterns: list[str]) -> None:
        self._patterns += len(patterns)
        if self._patterns > MAX_PATTERNS:
            raise InvalidRequestError(f"its schema holds more than the limit of {MAX_PATTERNS} patterns")
        if any(len(pattern) > MAX_PATTERN_CHARS for pattern in patterns):
            raise InvalidRequestError(f"a pattern is over the limit of {MAX_PATTERN_CHARS} characters")


def _whole_if_exact(text: str) -> int | float:
    return int(number) if (number := float(text)).is_integer() else number


_WHOLE_NUMBERS = msgspec.json.Decoder(float_hook=_whole_if_exact)


def canonical(value: Any) -> str:
    """JSON that is equal for values that differ only in key order, or `1` against `1.0`."""
    return msgspec.json.encode(_WHOLE_NUMBERS.decode(msgspec.json.encode(value)), order="sorted").decode()


# Agents send the same schemas with every request. Very large ones are rare, and are not kept.
_remembered = lru_cache(maxsize=2048)(Schema)
_REMEMBER_BYTES = 32_768


def schema_for(parameters: Node) -> Schema:
    encoded = msgspec.json.encode(parameters)
    return _remembered(encoded) if len(encoded) <= _REMEMBER_BYTES else Schema(encoded)
