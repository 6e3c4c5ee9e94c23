"""Compiles as much of a JSON Schema as is valid.

Tool servers ship invalid keywords that models read well enough. To refuse the request would stop an agent
over a tool that it may never call, so those keywords are dropped and the rest is enforced.
"""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import jsonschema_rs
import msgspec

from app.chat.cache import remembered
from app.chat.limits import decoded_bytes

Check = Callable[[Any], bool]

# A Unicode class with a count, such as `\p{L}{1,20}`, compiles to nearly this from a few characters.
_PATTERN_BYTES = 2**20
# Only patterns with look-around or back-references can backtrack at all.
_BACKTRACKS = 20_000
# The library compiles what lies between these as separate programs, each with its own size limit.
_SPLITS_PATTERN = re.compile(r"\(\?[=!<>]|\\[1-9k]")
# The `patternProperties` of one schema share this. Unlike `pattern`, they are compiled into its validator.
_NAME_PATTERNS_BYTES = 4 * _PATTERN_BYTES
_MAX_REPAIRS = 16


def _options(size_limit: int) -> jsonschema_rs.FancyRegexOptions:
    return jsonschema_rs.FancyRegexOptions(
        backtrack_limit=_BACKTRACKS, size_limit=size_limit, dfa_size_limit=size_limit // 4
    )


# Each entry is bounded by `_PATTERN_BYTES`. A plain pattern that has dropped out compiles again in 0.2 ms.
@lru_cache(maxsize=32)
def _matcher(pattern: str) -> Check:
    programs = 1 + len(_SPLITS_PATTERN.findall(pattern))
    try:
        options = _options(_PATTERN_BYTES // programs)
        return jsonschema_rs.validator_for({"pattern": pattern}, pattern_options=options).is_valid
    except ValueError:
        return lambda _: True


class _Pattern:
    """The `pattern` keyword, compiled on first use and shared by all the schemas that have that pattern."""

    def __init__(self, parent: object, pattern: str, path: object) -> None:
        self._pattern = pattern

    def validate(self, value: object) -> None:
        if isinstance(value, str) and not _matcher(self._pattern)(value):
            raise ValueError("no match")


def _compile(encoded: bytes) -> Check:
    schema = msgspec.json.decode(encoded)
    required = schema.get("required")
    names = {name for name in required if isinstance(name, str)} if isinstance(required, list) else ()
    options = _options(min(_PATTERN_BYTES, _NAME_PATTERNS_BYTES // max(1, _count_name_patterns(schema))))
    for _ in range(_MAX_REPAIRS):
        try:
            return jsonschema_rs.validator_for(
                schema,
                keywords={"pattern": _Pattern},
                pattern_options=options,
                # `format` only describes a value, in today's drafts; older ones would have it enforced.
                validate_formats=False,
                retriever=_never_fetch,
            ).is_valid
        except jsonschema_rs.ValidationError as error:
            if not _drop(schema, error.instance_path):
                break
        except (ValueError, jsonschema_rs.ReferencingError):
            break
    return jsonschema_rs.validator_for({"required": sorted(names)}).is_valid


def _weigh(encoded: bytes) -> int:
    # Measured: a validator takes up to 1.3 times the estimate for its decoded schema.
    return 1024 + 2 * decoded_bytes(encoded) + _NAME_PATTERNS_BYTES * (b'"patternProperties"' in encoded)


validator_for = remembered(_compile, _weigh, 32 * 2**20)


def _count_name_patterns(node: Any) -> int:
    if isinstance(node, dict):
        named = node.get("patternProperties")
        return (len(named) if isinstance(named, dict) else 0) + sum(map(_count_name_patterns, node.values()))
    return sum(map(_count_name_patterns, node)) if isinstance(node, list) else 0


def _drop(node: Any, path: list[str | int]) -> bool:
    """Delete the innermost key on this path, if there is one."""
    if not path or not isinstance(node, dict | list):
        return False
    key, *rest = path
    if isinstance(node, list):
        return isinstance(key, int) and _drop(node[key], rest)
    if (key := str(key)) not in node:
        return False
    if not _drop(node[key], rest):
        del node[key]
    return True


def _never_fetch(uri: str) -> Any:
    raise LookupError(uri)
