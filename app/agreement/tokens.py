"""Splits a sentence into words, signs and quantities. No character that could carry meaning is lost."""

import math
import re

import Stemmer  # type: ignore[import-not-found]
from msgspec import structs

from app.agreement.patterns import pattern
from app.agreement.quantities import FRACTION_DECIMALS, Quantity
from app.agreement.spelling import respell
from app.agreement.text import plain_math
from app.agreement.units import Unit, find_unit
from app.agreement.words import FRAMING, FREQUENCIES, JOINERS, NEGATIONS, NEUTRAL

Token = str | Quantity
"""A rate is a word that starts with a slash: "5 mg a day" and "5 mg/day" both end in "/day"."""

_NUMBER = r"(?:[1-9]\d{0,2}(?:,\d{3}){1,12}|[1-9]\d{0,59}|0|(?=\.\d))(?:\.\d{1,15})?"
_TOKEN = pattern(
    r" *(?:(?P<plain>(?!minus|negative)[A-Za-z]++(?![^ ,]))|"  # most words, matched first for speed
    # A minus is a sign only where nothing stands before it to subtract from.
    r"(?P<sign>(?<![\w)%])(?<![\d)] )(?:-|minus |negative ))?(?P<currency>[$€£] ?-?)?"
    r"(?:(?:(?P<whole>\d{1,9}) (?:and )?)?(?P<top>\d{1,15})/(?P<bottom>[1-9]\d{0,14})"
    rf"|(?P<number>{_NUMBER}(?:e[-+]?\d\d?)?))"
    r"(?![\d_]|[.:/e-]\d|(?:st|nd|rd|th)\b)(?: (?P<scale>hundred|thousand|[mb]illion|trillion)\b)?"
    # A path, an address, a version, a date and "non-toxic" are each one word.
    # So is a flag or an absolute path, in which a space would change the sense.
    r"|(?P<word>(?<!\S)(?:--?[A-Za-z]|[~.]*/\w)\S*|==+|°[CF]\b|"
    r"'(?:s|d|ll)\b|\w+(?:(?:[.@]|(?<=\w\w)-(?=\w\w)|(?<=\d)[:/-](?=\d))\w+)*|\S))"
)
_COMMA_NUMBER = pattern(r"\d[\d.,]*\d")
_AMBIGUOUS_NUMBER = pattern(r"[1-9]\d{0,2}[.,]\d{3}")
_SWAP_MARKS = str.maketrans(".,", ",.")
_SCALES = {"hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}
_SYNONYMS = {"*": "×", "plus": "+", "minus": "-", "÷": "/", "times": "×", "pi": "π"}
_RATE_OPENERS = frozenset(("per", "/", "a", "an", "each", "every"))
_PERIODS = {1: "second", 60: "minute", 3600: "hour", 86400: "day", 604800: "week"}
_STEMMER = Stemmer.Stemmer("english", 0)  # with no cache, which would keep callers' words


def stem(word: str) -> str:
    return str(_STEMMER.stemWord(word.lower()))


def fold(word: str) -> str:
    """Lower case, unless case may be what tells two words apart: Co and CO, mAh and MAh, "vitamin A"."""
    lower = word.lower()
    if len(word) > 2:
        return lower if word[0].isalpha() and (word.istitle() or word.isupper()) else word
    is_common = lower in NEUTRAL or lower in FRAMING or lower in NEGATIONS or lower in JOINERS
    return lower if is_common and word.istitle() and len(word) == 2 else word


def tokenise(text: str, language: str | None) -> list[Token]:
    """`language` is None where it is not known."""
    text = respell(plain_math(text), language)
    if language != "en":
        text = _COMMA_NUMBER.sub(lambda number: _with_point(number[0], language), text)
    tokens: list[Token] = []
    for match in _TOKEN.finditer(text):
        word = match["plain"] or match["word"]
        if word == "'" and text[match.end() - 2] == "s" and text.count("'") == 1:
            tokens.append("'s")  # as in "James' share"
        elif word:
            _add_word(tokens, _SYNONYMS.get(word, word))
        else:
            tokens.append(_quantity(match))
    return tokens


def _with_point(number: str, language: str | None) -> str:
    """A number as English writes it. In an unknown language 1.200 could be either, so it stays a word."""
    if _AMBIGUOUS_NUMBER.fullmatch(number):
        return number.translate(_SWAP_MARKS) if language else f"_{number}".replace(",", "_")
    has_decimal_comma = number.count(",") == 1 and number.rfind(",") > number.rfind(".")
    return number.translate(_SWAP_MARKS) if has_decimal_comma or number.count(".") > 1 else number


def _quantity(match: re.Match[str]) -> Quantity:
    value: float
    if match["bottom"]:
        value = int(match["whole"] or 0) + int(match["top"]) / int(match["bottom"])
        decimals = FRACTION_DECIMALS
    else:
        digits = match["number"].replace(",", "")
        value = int(digits) if digits.isdecimal() else float(digits)
        decimals = len(digits.partition(".")[2])
    if match["scale"]:
        value, decimals = round(value * _SCALES[match["scale"]], 3), 0
    currency = match["currency"] or ""
    unit = find_unit(currency[:1])
    is_negative = match["sign"] or "-" in currency
    return Quantity(-value if is_negative else value, match[0].lstrip(), decimals, unit)


def _add_word(tokens: list[Token], word: str) -> None:
    """Append a word, or join it to the number or the "per" before it."""
    last = tokens[-1] if tokens else ""
    if isinstance(last, str) and last not in _RATE_OPENERS:
        tokens.append(word)
        return
    unit = find_unit(word)
    if isinstance(last, Quantity):
        if unit and last.unit in (None, unit):
            written = last.written + (" " if word[0].isalpha() else "") + word
            tokens[-1] = structs.replace(last, written=written, unit=unit)
            _join_parts(tokens)
            return
    elif (last == "per" and word.isalpha()) or (unit and _opens_rate(tokens, last, unit)):
        period = _PERIODS.get(int(unit.size)) if unit and unit.dimension == "time" else None
        tokens[-1] = f"/{period or word}"
        return
    tokens.append(word)


def _opens_rate(tokens: list[Token], last: str, unit: Unit) -> bool:
    if last == "/":
        return True
    if unit.dimension not in ("time", "calendar"):
        return False
    # "Two tablets a week" is a rate. "Wait a week" and "two days in a week" are not.
    before = tokens[-3:-1]
    is_counted = any(isinstance(token, Quantity) or token.lower() in FREQUENCIES for token in before)
    return last in ("each", "every") or (is_counted and before[-1] not in FRAMING)


def _join_parts(tokens: list[Token]) -> None:
    """Make one quantity of "2 hours and 30 minutes"."""
    start = -3 if tokens[-2:-1] == ["and"] else -2
    large, small = tokens[start] if len(tokens) >= -start else "", tokens[-1]
    if not (isinstance(large, Quantity) and isinstance(small, Quantity) and large.unit and small.unit):
        return
    ratio = large.unit.size / small.unit.size
    if large.unit.dimension == small.unit.dimension and large.value > 0 and 0 < small.value < ratio > 1:
        total = large.value * ratio + small.value
        if math.isclose(ratio, round(ratio)):
            tokens[start:] = [Quantity(round(total, 9), f"{large.written} {small.written}", 0, small.unit)]


def figure_at(tokens: list[Token], at: int) -> set[tuple[float, object]]:
    """The number at this place, paired with its unit, or else with each word beside it."""
    number = tokens[at]
    if not isinstance(number, Quantity):
        return set()
    words = [token for token in tokens[max(0, at - 1) : at + 2] if isinstance(token, str) and len(token) > 2]
    nouns = [stem(word) for word in words if word.lower() not in NEUTRAL and word not in JOINERS]
    return {(number.value, key) for key in ([number.unit] if number.unit else nouns)}


def show(token: Token) -> str:
    return token if isinstance(token, str) else token.written
