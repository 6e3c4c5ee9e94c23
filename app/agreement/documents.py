"""Finds the JSON in a reply, and writes values back into it."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import msgspec

from app.agreement.patterns import pattern
from app.agreement.text import WINDOW

# JSON has a line or a fence to itself, or follows a colon. In the middle of a sentence it is only quoted.
_START = pattern(r'(?m)(?:^ *|: |```(?:json)? ?)(\{\s*"|\[\s*[{"])')
_ANSWER_VALUE = pattern(
    r'"((?:final_)?answer)"\s*:\s*(?:"(.{0,1000}?)"|([^\n"].{0,1000}?))'
    r'(?=\s*(?:,\s*"\w+"\s*:|\}[\s`]*$|\}\n|,?[\s`]*$))'
)
_LAST_COMMA = pattern(r",(?=\s{0,40}[}\]]\s*$)")
_KEY = pattern(r'(?m)(?:^|[{,])\s{0,20}"(\w{1,40})"\s*:')
_MAX_DEPTH = 32


class Document(NamedTuple):
    data: Any
    before: str
    after: str
    is_valid: bool = True


def find_document(reply: str) -> Document | None:
    """The JSON object or array that the reply gives."""
    if "{" not in reply and "[" not in reply:
        return None
    start = _start(reply)
    if start is None:
        return _salvaged(reply)
    source = reply[start:].partition("\n```")[0]
    end = source.rfind("}" if source[0] == "{" else "]") + 1
    source = source[:end]
    data = written = _decoded(source)
    if data is None:
        # Python's quotes and a last comma are the commonest slips.
        data = _decoded(_LAST_COMMA.sub("", source if '"' in source else source.replace("'", '"')))
    if data is None:
        return _salvaged(reply)
    before, after = reply[:start].rstrip().removesuffix("json").rstrip("` "), reply[start + end :]
    document = Document(data, before, after.replace("```", ""), is_valid=written is not None)
    return document if _is_shallow(data, source) else None


def _decoded(source: str) -> Any:
    try:
        return msgspec.json.decode(source)
    except (ValueError, RecursionError):
        return None


def is_broken_json(reply: str) -> bool:
    """For a reply in which no document was found."""
    return "```json" in reply or (reply.startswith("{") and ":" in reply[:WINDOW])


def _start(reply: str) -> int | None:
    if reply[0] in "{[":
        return 0
    # A reply may show a first try before its answer, so the last fence counts.
    fence = reply.rfind("```json")
    found = _START.search(reply, max(0, fence))
    return found.start(1) if found else None


def _is_shallow(data: Any, source: str) -> bool:
    """Whether the readers, which call themselves for each level, can follow the nesting."""
    level = [data] if source.count("{") + source.count("[") > _MAX_DEPTH else []
    for _ in range(_MAX_DEPTH):
        holders = (item.values() if isinstance(item, dict) else item for item in level)
        level = [item for items in holders for item in items if isinstance(item, dict | list)]
    return not level


def _salvaged(reply: str) -> Document | None:
    """Quotes and LaTeX in the reasoning often break the JSON, while its answer is still legible."""
    found = _ANSWER_VALUE.match(reply, max(0, reply.rfind('"answer"'), reply.rfind('"final_answer"')))
    if not found:
        return None
    value = _decoded(found[3] or f'"{found[2]}"')
    if value is None:
        value = found[3] or found[2].replace("\\\\", "\\")
    # The other fields cannot be read, so each gets a value that no other reply has.
    data = dict.fromkeys(_KEY.findall(reply), reply) | {found[1]: value}
    after = reply[found.end() :].partition("}")[2].replace("```", "")
    return Document(data, "", after, is_valid=False) if _is_shallow([value], found[0]) else None


def with_fields(text: str, values: Mapping[str, Any]) -> str:
    """The reply's JSON, bare, with the fields at these dotted paths replaced."""
    document = find_document(text.strip())
    data = document.data if document and document.is_valid and isinstance(document.data, dict) else {}
    for path, value in values.items():
        holder, name = data, path
        while name not in holder and "." in name:
            parent, _, name = name.partition(".")
            if not isinstance(holder.get(parent), dict):
                holder[parent] = {}
            holder = holder[parent]
        holder[name] = value
    return msgspec.json.encode(data).decode()
