"""The fixed limits on input and replies. Each is far above real use."""

from typing import Any

MAX_BODY_BYTES = 32 * 2**20
MAX_NESTING = 128
# Decoding cannot be interrupted, and this many take about 30 ms. A round of tool use has 14.
MAX_VALUES = 400_000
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
MAX_CALL_STEPS = 2_000_000
MAX_CALLS = 1024
MAX_CHOICES = 128

TOO_DEEP = f"JSON is nested deeper than the limit of {MAX_NESTING} levels"

# Measured: an empty dict with its place in a list, the most that one value takes beside its text.
_BYTES_PER_VALUE = 72
_PIECE_BYTES = 2**17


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


def check_values(document: bytes) -> None:
    """Refuse JSON with too many values, before any is built. Each follows a comma or an opening bracket."""
    if len(document) < 2 * MAX_VALUES:
        return
    values, in_string, escaped = 0, False, False
    for start in range(0, len(document), _PIECE_BYTES):
        piece = document[start + escaped : start + _PIECE_BYTES].replace(b"\\\\", b"")
        escaped = piece.endswith(b"\\")
        parts = piece.replace(b'\\"', b"").split(b'"')
        values += _most_values(b"".join(parts[in_string::2]))
        in_string ^= len(parts) % 2 == 0
        if values > MAX_VALUES:
            raise InvalidRequestError(f"The body holds more than the limit of {MAX_VALUES:,} JSON values")


def decoded_bytes(document: bytes) -> int:
    """A high estimate of the memory that JSON takes, together with its decoded form."""
    return 2 * len(document) + _BYTES_PER_VALUE * (1 + _most_values(document) + document.count(b":"))


def _most_values(document: bytes) -> int:
    return len(document) - len(document.translate(None, b",[{"))
