"""Compiles as much of a tool's JSON Schema as is valid.

Tool servers ship invalid keywords that models read well enough. To refuse the request would stop an agent
over a tool that it may never call, so those keywords are dropped and the rest is enforced.
"""

import copy
from collections.abc import Callable
from typing import Any

import jsonschema_rs

# Only patterns with look-around or back-references can backtrack at all.
_PATTERNS = jsonschema_rs.FancyRegexOptions(backtrack_limit=20_000, size_limit=2**20)
_MAX_REPAIRS = 16


def compile_validator(root: dict[str, Any], patterned: list[dict[str, Any]]) -> Callable[[Any], bool]:
    """`patterned` are the nodes of the schema that have a `pattern`."""
    for node in patterned:
        if not _compiles(node["pattern"]):
            del node["pattern"]
    schema = copy.deepcopy(root)
    for _ in range(_MAX_REPAIRS):
        try:
            # `format` only describes a value, in today's drafts; older ones would have it enforced.
            return jsonschema_rs.validator_for(
                schema, pattern_options=_PATTERNS, validate_formats=False, retriever=_never_fetch
            ).is_valid
        except jsonschema_rs.ValidationError as error:
            if not _drop(schema, error.instance_path):
                break
        except (ValueError, jsonschema_rs.ReferencingError):
            break
    required = root.get("required")
    names = {name for name in required if isinstance(name, str)} if isinstance(required, list) else ()
    return jsonschema_rs.validator_for({"required": sorted(names)}).is_valid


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


def _compiles(pattern: str) -> bool:
    """Tried one at a time, so that one bad pattern does not have all the others compiled again."""
    try:
        jsonschema_rs.validator_for({"pattern": pattern}, pattern_options=_PATTERNS)
    except ValueError:
        return False
    return True


def _never_fetch(uri: str) -> Any:
    raise LookupError(uri)
