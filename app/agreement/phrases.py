"""When two short phrases are surely different answers."""

import unicodedata
from collections.abc import Sequence
from difflib import SequenceMatcher

from app.agreement.tokens import stem
from app.agreement.words import NEUTRAL, POLES

_MAX_WORDS = 3
_MAX_SPACELESS_CHARS = 5  # a longer run of Chinese or Japanese may be a whole sentence
# "Mitochondria" and "mitochondrion" are this alike, and so are two spellings of one name. A guess.
_SPELLING_VARIANT = 0.8


def are_distinct(one: Sequence[str], other: Sequence[str]) -> bool:
    """Whether they share no word, and neither could be another spelling or the initials of the other.

    No knowledge is used, so two unrelated names for one thing, such as Mumbai and Bombay, count as distinct.
    """
    one, other = (
        [_plain(word) for word in words if word not in NEUTRAL or word == "a"] for words in (one, other)
    )
    if not (0 < len(one) <= _MAX_WORDS and 0 < len(other) <= _MAX_WORDS):
        return False
    if _abbreviates(one, other) or _abbreviates(other, one):
        return False
    return all(_are_distinct_words(a, b) for a in one for b in other)


def _plain(word: str) -> str:
    """In lower case and without accents."""
    if word.isascii():
        return word.lower()
    letters = unicodedata.normalize("NFD", word.lower())
    return unicodedata.normalize("NFC", "".join(char for char in letters if not "\u0300" <= char < "\u0370"))


def _abbreviates(short: list[str], long: list[str]) -> bool:
    initials = "".join(word[0] for word in long)
    return len(short) == 1 and len(long) > 1 and short[0].replace(".", "").startswith(initials)


def _are_distinct_words(a: str, b: str) -> bool:
    if not (a[0].isalnum() and b[0].isalnum()) or _script(a) != _script(b) or stem(a) == stem(b):
        return False
    if a in POLES and b in POLES:
        return POLES[a][0] == POLES[b][0] and POLES[a] != POLES[b]
    if f"un{a}" == b or f"un{b}" == a:
        return True
    if not (a + b).replace("-", "").replace("_", "").isalpha():
        # Two dates, versions or codes differ where they have the same form.
        return _form(a) == _form(b)
    if a[0] > "\u2e00" and max(len(a), len(b)) > _MAX_SPACELESS_CHARS:
        return False
    a, b = sorted((a[:40], b[:40]))
    if a in b or b in a:
        return False
    # The letters that they share set a limit to the ratio, which is slow to work out.
    may_be_variant = 2 * sum(letter in b for letter in a) >= _SPELLING_VARIANT * len(a + b)
    return not may_be_variant or SequenceMatcher(None, a, b).ratio() < _SPELLING_VARIANT


def _script(word: str) -> str:
    name = unicodedata.name(word[0], "").partition(" ")[0]
    return "CJK" if name in ("HIRAGANA", "KATAKANA") else name


def _form(word: str) -> list[str]:
    return ["9" if char.isdigit() else "a" if char.isalpha() else char for char in word]


def swaps_roles(one: Sequence[str], other: Sequence[str]) -> bool:
    """Whether two words have traded places around a third, as in "Ann beat Bob" and "Bob beat Ann"."""
    if one == other or min(len(one), len(other)) < 3:
        return False
    common = set(one) & set(other)
    one, other = [word for word in one if word in common], [word for word in other if word in common]
    places = [place for place, (a, b) in enumerate(zip(one, other, strict=False)) if a != b]
    return len(places) == 2 and places[1] - places[0] > 1
