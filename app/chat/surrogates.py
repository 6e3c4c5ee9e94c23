r"""Halves of a character in JSON. JavaScript and Java cut text between the two `\uXXXX` of an emoji."""

import re

_HIGH, _LOW = rb"\\u[dD][89abAB][0-9a-fA-F]{2}", rb"\\u[dD][c-fC-F][0-9a-fA-F]{2}"
# An escaped backslash is matched too, so that a `u` after it is not taken for an escape.
_ESCAPES = re.compile(rb"\\\\|%b%b|(?P<high>%b)|(?P<low>%b)" % (_HIGH, _LOW, _HIGH, _LOW))
_REPLACEMENT = rb"\ufffd"


def whole_characters(encoded: bytes) -> bytes:
    """The JSON with U+FFFD for each half that stands alone, which strict parsers refuse."""
    return _ESCAPES.sub(lambda escape: _REPLACEMENT if escape.lastgroup else escape[0], encoded)


class Rejoiner:
    """For a stream of JSON documents, where one string may end in the half that the next one completes."""

    def __init__(self) -> None:
        self._held = b""

    def mend(self, encoded: bytes) -> bytes:
        earlier, self._held = self._held, b""

        def mended(escape: re.Match[bytes]) -> bytes:
            start, end = escape.span()
            if escape["high"] and encoded[end : end + 1] == b'"':
                self._held = escape[0]
                return b""
            if escape["low"] and earlier and encoded[start - 1 : start] == b'"':
                return earlier + escape[0]
            return _REPLACEMENT if escape.lastgroup else escape[0]

        return _ESCAPES.sub(mended, encoded)
