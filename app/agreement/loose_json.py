"""Parses JSON as models write it: with Python's quotes and literals, stray commas and bad escapes."""

import re

import msgspec

from app.agreement.patterns import pattern
from app.agreement.text import MAX_PARSED_CHARS

MAX_DEPTH = 32
_TOKEN = pattern(
    r""""(?:[^"\\]++|\\.)*+"|'(?:[^'\\]++|\\.)*+'|//[^\n]*|[\[\]{}(),:]|[^\s\[\]{}(),:"']++|["']""", re.DOTALL
)
_ESCAPE = pattern(r"""\\(u[0-9a-fA-F]{4}|["'\\/nt])""")
_NUMBER = pattern(r"-?(?:0|[1-9]\d{0,59})(\.\d{1,30})?(?:[eE][-+]?\d{1,2})?")
_CLOSERS = {"[": "]", "{": "}", "(": ")"}
_CONSTANTS = {"true": True, "false": False, "null": None, "True": True, "False": False, "None": None}


class NotData(ValueError):
    """The text is not a data structure, even by loose rules."""


def parse(text: str) -> object:
    """The one value that `text` holds. A Python tuple stays a tuple."""
    try:
        return msgspec.json.decode(text)
    except (ValueError, RecursionError):
        if len(text) > MAX_PARSED_CHARS:
            raise NotData from None
    tokens = [token for token in reversed(_TOKEN.findall(text)) if not token.startswith("//")]
    value = _value(tokens, 0)
    if tokens:
        raise NotData
    return value


def _value(tokens: list[str], depth: int) -> object:
    """Take one value from the end of `tokens`."""
    if not tokens or depth > MAX_DEPTH or tokens[-1] in ("]", "}", ")", ",", ":", '"', "'"):
        raise NotData
    token = tokens.pop()
    if token not in _CLOSERS:
        return _scalar(token)
    items: list[object] = []
    fields: dict[object, object] = {}
    while tokens and tokens[-1] != _CLOSERS[token]:
        item = _value(tokens, depth + 1)
        if token == "{" and tokens[-1:] == [":"]:
            tokens.pop()
            # Every name is a string here, so the key 1 is marked to keep it apart from "1".
            fields[item if isinstance(item, str) else f"({item!r})"] = _value(tokens, depth + 1)
        else:
            items.append(item)
        if tokens[-1:] == [","]:
            tokens.pop()
        elif tokens and tokens[-1] != _CLOSERS[token] and not (fields and tokens[-1][0] == '"'):
            raise NotData
    if not tokens and (depth or not fields):
        raise NotData  # only an object's last brace may be missing
    del tokens[-1:]
    if token != "{":
        return items if token == "[" else tuple(items)
    if items and fields:
        raise NotData
    return frozenset(map(repr, items)) if items else fields


def _scalar(token: str) -> object:
    if token[0] in "\"'":
        return unescape(token[1:-1])
    if number := _NUMBER.fullmatch(token):
        return int(token) if token.lstrip("-").isdecimal() else float(number[0])
    return _CONSTANTS.get(token, token)


def unescape(text: str) -> str:
    return _ESCAPE.sub(_unescaped, text) if "\\" in text else text


def _unescaped(escape: re.Match[str]) -> str:
    return (
        chr(int(escape[1][1:], 16))
        if len(escape[1]) > 1
        else {"n": "\n", "t": "\t"}.get(escape[1], escape[1])
    )
