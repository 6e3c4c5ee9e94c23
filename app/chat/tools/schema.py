"""A caller's JSON Schema: read once, confined to itself, and refused if it would take long to check."""

import math
from typing import Any

import msgspec

from app.chat.cache import remembered
from app.chat.limits import (
    MAX_CALL_STEPS,
    MAX_NESTING,
    MAX_PATTERN_CHARS,
    MAX_PATTERNS,
    MAX_SCHEMA_STEPS,
    InvalidRequestError,
    decoded_bytes,
    nesting,
)
from app.chat.tools.effort import Effort, EndlessError, Node, schemas, target_of, written_out

# Subschemas times bytes of arguments: a fraction of a second at the very worst.
_MAX_WORK = 10**9
# Measured: a schema of this size, with no pattern or reference, compiles in about 5 ms.
_QUICK_BYTES = 32_768
# A guess, above the schemas that are made from a program's classes.
_QUICK_NODES = 400

# Agents send the same schemas with every request. The largest agent that we know sends 200 kB of them.
_decoded = remembered(msgspec.json.Decoder(Node).decode, decoded_bytes, 16 * 2**20)


class Schema:
    """Holds only the schema's text, so that a turn in flight keeps nothing decoded or compiled alive."""

    def __init__(self, encoded: bytes) -> None:
        survey = _Survey(root := msgspec.json.decode(encoded))
        widest = _most_steps(root, [root, *survey.referring])
        if widest > MAX_SCHEMA_STEPS:
            raise InvalidRequestError(f"checking its schema would pass the limit of {MAX_SCHEMA_STEPS} steps")
        self._encoded = msgspec.json.encode(root)
        nodes = written_out(root) if survey.referring else survey.nodes
        # Unless references recur or multiply, each subschema meets each value at most once.
        self._work_depends_on_value = bool(survey.referring) and nodes > _QUICK_NODES
        self._breadth = max(survey.nodes if self._work_depends_on_value else nodes, widest)
        self.may_be_slow = self._work_depends_on_value or survey.patterns > 0 or len(encoded) > _QUICK_BYTES
        """Whether checking even a short value can take more than a few milliseconds."""

    def accepts(self, value: Any, size: int) -> bool:
        from app.chat.tools.validator import validator_for  # 3 MB, spared until a schema is checked

        if nesting(value) > MAX_NESTING or self._breadth * size > _MAX_WORK:
            return False
        if self._work_depends_on_value:
            root = _decoded(self._encoded)
            if _most_steps(root, [root], value) > MAX_CALL_STEPS:
                return False
        return validator_for(self._encoded)(value)

    def without_defaults(self, value: Any) -> Any:
        """The value, less each property at any depth that only repeats its default."""
        if b'"default"' not in self._encoded:
            return value
        return _without_defaults(value, root := _decoded(self._encoded), root)

    def text_parameters(self) -> set[str]:
        """Those for which a bare value is a string, even if it looks like JSON."""
        properties = _decoded(self._encoded).get("properties")
        return {
            name
            for name, described in (properties.items() if isinstance(properties, dict) else ())
            for node in schemas(described)
            for option in (node, *schemas(node.get("anyOf")), *schemas(node.get("oneOf")))
            if "string" in str(option.get("type"))
        }


_schema = remembered(Schema, lambda encoded: 2 * len(encoded) + 1024, 8 * 2**20)


def schema_for(described: Node) -> Schema:
    return _schema(msgspec.json.encode(described))


class _Survey:
    """One pass over a schema, which drops each reference that leads out of it and counts what is costly."""

    def __init__(self, root: Node) -> None:
        self._root = root
        self.nodes = self.patterns = 0
        self.referring: list[Node] = []
        self._visit(root)

    def _visit(self, node: Any) -> None:
        if isinstance(node, dict):
            self.nodes += 1
            self._confine_references(node)
            if isinstance(node.get("pattern"), str):
                self._count_patterns([node["pattern"]])
            if isinstance(node.get("patternProperties"), dict):
                self._count_patterns(list(node["patternProperties"]))
            # OpenAPI's way to allow null, which tools made from an API's description keep.
            if node.get("nullable") is True and isinstance(kind := node.get("type"), str) and kind != "null":
                node["type"] = [kind, "null"]
            node = list(node.values())
        for child in node if isinstance(node, list) else ():
            self._visit(child)

    def _confine_references(self, node: Node) -> None:
        for keyword in ("$schema", "$id", "$ref", "$dynamicRef", "$recursiveRef"):
            if not isinstance(node.get(keyword), str):
                continue
            if keyword == "$ref" and target_of(node, self._root) is not None:
                self.referring.append(node)
            elif keyword != "$schema" or "json-schema.org/draft" not in node[keyword]:  # those are built in
                del node[keyword]

    def _count_patterns(self, patterns: list[str]) -> None:
        self.patterns += len(patterns)
        if self.patterns > MAX_PATTERNS:
            raise InvalidRequestError(f"its schema holds more than the limit of {MAX_PATTERNS} patterns")
        if any(len(pattern) > MAX_PATTERN_CHARS for pattern in patterns):
            raise InvalidRequestError(f"a pattern is over the limit of {MAX_PATTERN_CHARS} characters")


def _most_steps(root: Node, nodes: list[Node], value: Any = None) -> float:
    effort = Effort(root)
    try:
        return max(effort.steps(node, value) for node in nodes)
    except EndlessError:
        return math.inf


def _without_defaults(value: Any, node: Node, root: Node) -> Any:
    if isinstance(value, list) and (items := _keyword("items", node, root)):
        return [_without_defaults(item, items, root) for item in value]
    if not isinstance(value, dict) or not (properties := _keyword("properties", node, root)):
        return value
    kept = {}
    for name, inner in value.items():
        if not isinstance(described := properties.get(name), dict):
            kept[name] = inner
        elif "default" not in described or canonical(described["default"]) != canonical(inner):
            kept[name] = _without_defaults(inner, described, root)
    return kept


def _keyword(keyword: str, node: Node, root: Node) -> Node | None:
    """It may lie behind a reference, or in the one branch of an optional value, as pydantic writes it."""
    options = [node, *schemas(node.get("anyOf")), *schemas(node.get("allOf"))]
    options += [target for each in options if "$ref" in each for target in schemas(target_of(each, root))]
    found = [option[keyword] for option in options if isinstance(option.get(keyword), dict)]
    return found[0] if len(found) == 1 else None


def _whole_if_exact(text: str) -> int | float:
    return int(number) if (number := float(text)).is_integer() else number


_WHOLE_NUMBERS = msgspec.json.Decoder(float_hook=_whole_if_exact)


def canonical(value: Any) -> str:
    """JSON that is equal for values that differ only in key order, or `1` against `1.0`."""
    return msgspec.json.encode(_WHOLE_NUMBERS.decode(msgspec.json.encode(value)), order="sorted").decode()
