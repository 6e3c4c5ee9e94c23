"""The fixed limits on input and replies. Each is far above real use."""

from typing import Any

MAX_BODY_BYTES = 32 * 2**20
MAX_NESTING = 128
# The longest replies of today's models, 128k tokens, are about 0.5 MB.
MAX_REPLY_CHARS = 8 * 2**20
MAX_REPLY_TOKENS = 2**18
MAX_EVENT_BYTES = 16 * 2**20
MAX_STREAM_BYTES = 256 * 2**20
MAX_TOOLS = 1024
MAX_TOOLS_BYTES = 4 * 2**20
MAX_PATTERN_CHARS = 4096
MAX_PATTERNS = 128
MAX_SCHEMA_STEPS = 20_000
MAX_CALL_STEPS = 10_000_000
MAX_CALLS = 1024
MAX_CHOICES = 128

TOO_DEEP = f"JSON is nested deeper than the limit of {MAX_NESTING} levels"


class InvalidRequestError(ValueError):
    """The caller's input is malformed or past a limit. The message says which."""


def nesting(value: Any) -> int:
    """How many containers deep decoded JSON goes."""
    depth, level = 0, [value] if isinstance(value, dict | list) else []
    while level:
        depth += 1
        level = [
            child
            for parent in level
            for child in (parent.values() if type(parent) is dict else parent)
            if type(child) is dict or type(child) is list
        ]
    return depth


def check_nesting(value: Any) -> None:
    if nesting(value) > MAX_NESTING:
        raise InvalidRequestError(TOO_DEEP)
