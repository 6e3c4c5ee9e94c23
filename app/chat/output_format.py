"""The guard for `response_format`: a reply must be JSON, and fit the schema if there is one."""

import json
import re
from typing import Any

import msgspec

from app.chat.limits import InvalidRequestError
from app.chat.tools.schema import schema_for

# A JSON string holds no line break, so a fence at the start of a line is never inside one.
_FENCE = re.compile(r"^[ \t]*```[\w-]*[ \t]*\r?$", re.MULTILINE)
_BRACKET = re.compile(r"[{\[]")
_MEANT_AS_JSON = re.compile(r"""\{\s*+(?:["']|\w++\s*+:)|\[\s*+[{\["]""")
# A guess: no honest preamble has more brackets or fences, and each try can cost a pass over the reply.
_MAX_TRIES = 16
_JSON = json.JSONDecoder()


class OutputFormat:
    def __init__(self, schema: dict[str, Any] | None) -> None:
        self.schema = schema
        """As the caller wrote it. None asks for any JSON object."""
        self._guard = schema_for({"type": "object"} if schema is None else schema)
        self.may_be_slow = self._guard.may_be_slow

    def admit(self, text: str) -> str | None:
        """The bare JSON of a reply that fits, even from a fence or from among words. Otherwise None.

        A reply with two different values that fit is refused, since either could be the answer.
        """
        if _is_json(text := text.strip()):
            return text if self._fits(text) else None
        fenced = [block.strip() for block in _FENCE.split(text, _MAX_TRIES)[1::2]]
        found = set(filter(_is_json, fenced)) or set(_values_among_words(text))
        fitting = list(filter(self._fits, found))
        return fitting[0] if len(fitting) == 1 else None

    def _fits(self, text: str) -> bool:
        try:
            return self._guard.accepts(msgspec.json.decode(text), len(text))
        except (ValueError, RecursionError):
            return False


def read_output_format(response_format: dict[str, Any] | None) -> OutputFormat | None:
    """None for plain text, and for a server's own kinds of format, such as a grammar."""
    try:
        match response_format:
            case {"type": "json_schema", "json_schema": {"schema": dict(schema)}}:
                return OutputFormat(schema)
            case {"type": "json_schema" | "json_object", "schema": dict(schema)}:  # llama.cpp's spelling
                return OutputFormat(schema)
            case {"type": "json_schema" | "json_object"}:
                return OutputFormat(None)
    except InvalidRequestError as error:
        raise InvalidRequestError(f"response_format: {error}") from None
    return None


def _is_json(text: str) -> bool:
    try:
        msgspec.json.decode(text, type=msgspec.Raw)
    except (ValueError, RecursionError):
        return False
    return True


def _values_among_words(text: str) -> list[str]:
    """The outermost objects and arrays. None if one is broken, as its inner parts could pass for whole."""
    values: list[str] = []
    position = 0
    for _ in range(_MAX_TRIES):
        if not (bracket := _BRACKET.search(text, position)):
            return values
        try:
            position = _JSON.raw_decode(text, bracket.start())[1]
            values.append(text[bracket.start() : position])
        except (ValueError, RecursionError):
            if _MEANT_AS_JSON.match(text, bracket.start()):
                break
            position = bracket.end()
    return []
