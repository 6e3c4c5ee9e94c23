"""How many tokens a conversation may be, without a tokenizer. Each worker has its own."""

import string
from collections.abc import Iterable, Iterator

from app.chat.history import Message, text_of

# English runs at 4 to 4.7 characters a token in today's tokenizers; code and other languages at fewer.
CHARS_PER_TOKEN = 4
# Measured: long English words reach 11, and rules of dashes and padded tables 14.
MOST_CHARS_PER_TOKEN = 16
# Guesses on the high side, for a chat template's own tokens and for one image.
_TOKENS_PER_MESSAGE = 12
_TOKENS_PER_IMAGE = 1500
# Text is counted in pieces of this size, since other threads cannot run during one call on a string.
_PIECE_CHARS = 2**18

_DIGITS = string.digits.encode()
_LETTERS = string.ascii_letters.encode()
_SPACE_AND_WIDE = b" " + bytes(range(128, 256))


def texts_of(messages: list[Message]) -> list[str]:
    texts = list(map(text_of, messages))
    texts += (call["function"]["arguments"] for each in messages for call in each.get("tool_calls") or ())
    return texts


def count_images(messages: list[Message]) -> int:
    parts = (part for each in messages if isinstance(each.get("content"), list) for part in each["content"])
    return sum(part.get("type") == "image_url" for part in parts)


def lower_bound(messages: list[Message], chars: int) -> int:
    """As good as a bound: no token spans two words."""
    # A run of spaces counts once at most, and counting is far quicker than splitting.
    words = sum(piece.count(" ") - 2 * piece.count("  ") for piece in _pieces(texts_of(messages)))
    return max(words, chars // MOST_CHARS_PER_TOKEN)


def low_estimate(messages: list[Message], chars: int) -> int:
    """No bound. At best a token holds three digits, or two Chinese characters."""
    tokens = chars / (CHARS_PER_TOKEN + 1)
    for piece in _pieces(texts_of(messages)):
        encoded = piece.encode()
        # Letters of two bytes, such as Cyrillic, count as half a wide one.
        digits, wide = len(encoded) - len(encoded.translate(None, _DIGITS)), (len(encoded) - len(piece)) / 2
        tokens += digits * 0.13 + wide * 0.3
    return round(tokens)


def high_estimate(messages: list[Message], tools: bytes) -> int:
    """No bound. A digit or a sign can be a token of its own."""
    tokens = 0.0
    for piece in map(str.encode, _pieces([*texts_of(messages), tools.decode()])):
        not_letters = piece.translate(None, _LETTERS)
        signs = not_letters.translate(None, _SPACE_AND_WIDE)
        wide = len(not_letters) - len(signs) - not_letters.count(b" ")
        tokens += (len(piece) - len(not_letters)) / 3.4 + len(signs) + wide / 2
    framing = _TOKENS_PER_MESSAGE * (len(messages) + 4)
    return round(tokens) + framing + _TOKENS_PER_IMAGE * count_images(messages)


def _pieces(texts: Iterable[str]) -> Iterator[str]:
    return (text[at : at + _PIECE_CHARS] for text in texts for at in range(0, len(text), _PIECE_CHARS))
