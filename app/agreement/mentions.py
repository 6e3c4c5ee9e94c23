"""Finds the quantities in a piece of text."""

import re
from typing import NamedTuple

from app.agreement.lexicon import FALLING, RISING, word_set
from app.agreement.number_words import SCALES
from app.agreement.patterns import pattern
from app.agreement.quantities import Quantity
from app.agreement.units import UNITS, Unit, find_unit

_DIGITS = r"\d{1,3}(?:[ ']\d{3}(?!\d))+(?:[.,]\d+)?|\d+(?:[.,]\d+)*|\.\d+"
_QUANTITY = pattern(
    r"(?=[-$€£¥\d.])(?<![A-Za-uw-z_\d.])(?P<sign>(?<![)%])-)?(?P<currency>[$€£¥] ?-?)?"
    rf"(?:(?P<whole>\d{{1,6}}) +(?=\d{{1,3}}/\d))?(?P<digits>{_DIGITS})"
    r"(?: ?/ ?(?P<denominator>\d{1,30})(?![\d.,]\d))?"
    r"(?:(?:[eE]|(?: ?[x×*] ?10)\^\(?)(?P<exponent>[-+]?\d{1,2})(?!\d)\)?)?"
)
_SUFFIX = pattern(
    r"[ -]?(?:(?:degrees?|grados|degrés|grad)\b ?|° ?)?([%$€£¢]|[^\W\d_]+(?:/[sh]\b)?)(\^[23])?|°"
)
# Letters that stick to digits make a label (0xFF, seat 14C), unless they are a unit or an ordinal's ending.
_LABEL_END = pattern(r"(?!(?:st|nd|rd|th|er|[ap]m)\b)[A-Za-z_][A-Za-z\d_]*")
_RATE = pattern(r" ?(?:/ ?|(?:per|an?|each|every) )([a-z]+)| (hour|dai|week|month|year)ly")
_PLAIN = pattern(r"\d[\d,]{0,20}(?:\.\d{1,20})?")
_GROUPED = {mark: pattern(rf"[1-9]\d{{0,2}}(?:\{mark}\d{{2,3}})*\{mark}\d{{3}}") for mark in ",."}
_BOUNDS = {
    ">": (">", "more than", "greater than", "above"),
    "<": ("<", "less than", "fewer than", "below"),
    "≥": (">=", "≥"),
    "≤": ("<=", "≤"),
    "≠": ("!=", "≠", "not"),
    "±": ("±", "+/-"),
}
_BOUND_SIGNS = tuple(sign for signs in _BOUNDS.values() for sign in signs)
_DIRECTIONS = {
    **dict.fromkeys(word_set(f"{RISING} least up more over"), 1),
    **dict.fromkeys(word_set(f"{FALLING} most down fewer less under"), -1),
}
_PER_TIME = {"per hour": "/h", "an hour": "/h", "per second": "/s"}
_CURRENCIES = ("$", "€", "£", "¥", "usd", "eur", "gbp")
_SHORT_SCALES = {"k": 10**3, "M": 10**6, "bn": 10**9}
_MAX_DIGITS = 60  # longer runs are identifiers, and compared as text


class Mention(NamedTuple):
    """A quantity and where it stands. `quantity` is None for digits that are no number, like 3.11.2."""

    quantity: Quantity | None
    start: int
    end: int


def plain_numbers(text: str) -> frozenset[float]:
    """A quick look at which numbers a text holds, for telling the given ones from results."""
    return frozenset(float(digits.replace(",", "")) for digits in _PLAIN.findall(text))


def mentions(text: str, *, decimal_comma: bool = False) -> list[Mention]:
    found: list[Mention] = []
    for match in _QUANTITY.finditer(text):
        mention = _mention(text, match, decimal_comma)
        if found and mention.start < found[-1].end:
            continue  # the power of a unit
        if found and (whole := _compound(text, found[-1], mention)):
            found[-1] = whole
        else:
            found.append(mention)
    return found


def _mention(text: str, match: re.Match[str], decimal_comma: bool) -> Mention:
    start, end = match.span()
    parsed = _amount(match, decimal_comma)
    label = _LABEL_END.match(text, end)
    if label and not find_unit(label[0].lower()) and label[0] not in _SHORT_SCALES:
        return Mention(None, start, label.end())
    if parsed is None:
        return Mention(None, start, end)
    value, decimals = parsed
    before = text[max(0, start - 20) : start].lower().rstrip()
    if match["sign"] or "-" in (match["currency"] or "") or _says_minus(before):
        value = -value
    scale, end = _scale(text, end)
    if scale > 1:
        value, decimals = round(value * scale, 6), 0
    unit, end = _unit(text, end)
    currency = match["currency"][0] if match["currency"] else before[-3:]
    unit = UNITS[currency] if currency in _CURRENCIES else unit
    if (unit and unit.size < 0) or text[end : end + 20].removeprefix(" degrees").startswith(" below zero"):
        value, unit = -value, None
    bound = _bound(before)
    shown = f"{bound} {'-' * (value < 0 and '-' not in match[0][:3])}{text[start:end]}".strip()
    near = (*before.split()[-2:], *text[end : end + 10].strip(".").split()[:1])
    direction = next(filter(None, map(_DIRECTIONS.get, near)), 0)
    rate = _RATE.match(text, end)
    details = (("per", per),) if rate and (per := find_unit(rate[1] or rate[2].replace("dai", "day"))) else ()
    return Mention(Quantity(shown, value, unit, bound, decimals, direction, details), start, end)


def _says_minus(before: str) -> bool:
    """ "minus 5" is negative, and "8 minus 5" is a sum."""
    return before.endswith(("negative", "minus", "moins", "menos", "минус", "负")) and not any(
        map(str.isdigit, before[-8:])
    )


def _bound(before: str) -> str:
    if not before.endswith(_BOUND_SIGNS) or before.endswith((">>", "=>", "->")):
        return ""
    return next(bound for bound, signs in _BOUNDS.items() if before.endswith(signs))


def _amount(match: re.Match[str], decimal_comma: bool) -> tuple[float, int] | None:
    """The unsigned value, and its number of decimals."""
    digits = _with_decimal_point(match["digits"], decimal_comma)
    if len(digits) > _MAX_DIGITS or digits.count(".") > 1:
        return None
    value = float(digits) if "." in digits else int(digits)
    decimals = len(digits.partition(".")[2])
    if match["denominator"]:
        if not int(match["denominator"]):
            return None
        value, decimals = int(match["whole"] or 0) + value / int(match["denominator"]), _MAX_DIGITS
    if match["exponent"]:
        return float(f"{value:.15f}e{int(match['exponent'])}"), 0
    return value, decimals


def _with_decimal_point(digits: str, decimal_comma: bool) -> str:
    if digits.isdecimal():
        return digits
    digits = digits.replace(" ", "").replace("'", "")
    if "," in digits and "." in digits:
        grouping = "," if digits.rfind(",") < digits.rfind(".") else "."
        return digits.replace(grouping, "").replace(",", ".")
    mark = "," if "," in digits else "."
    # "1,000" and "1.000" are each a thousand in some language. Models write the first in all of them.
    if _GROUPED[mark].fullmatch(digits) and (mark == "," or decimal_comma or digits.count(".") > 1):
        return digits.replace(mark, "")
    return digits.replace(",", ".")


def _scale(text: str, end: int) -> tuple[int, int]:
    suffix = _SUFFIX.match(text, end)
    word = (suffix and suffix[1]) or ""
    if suffix and (scale := SCALES.get(word.lower()) or _SHORT_SCALES.get(suffix[0])):
        return scale, suffix.end()
    return (SCALES[word[0]], end + 1) if word[:1] in SCALES else (1, end)


def _unit(text: str, end: int) -> tuple[Unit | None, int]:
    suffix = _SUFFIX.match(text, end)
    if not suffix or not suffix[1]:
        return None, suffix.end() if suffix else end
    name = suffix[1].lower()
    if name in ("c", "f") and len(suffix[0].strip()) > 1:
        name = f"°{name}"
    unit = find_unit(name)
    if not unit and name > "\u2e00":  # no space ends the unit
        return next(
            ((UNITS[name[:n]], suffix.start(1) + n) for n in (2, 1) if name[:n] in UNITS), (None, end)
        )
    if not unit:
        return None, end
    if suffix[2]:
        return Unit(unit.dimension + suffix[2], unit.size ** int(suffix[2][1])), suffix.end()
    for phrase, per in _PER_TIME.items():
        if unit.dimension == "length" and text.startswith(phrase, suffix.end() + 1):
            return Unit("speed", unit.size / UNITS[per[1]].size), suffix.end() + 1 + len(phrase)
    return unit, suffix.end()


def _compound(text: str, first: Mention, second: Mention) -> Mention | None:
    """ "2 hours and 30 minutes" as one quantity."""
    large, small = first.quantity, second.quantity
    if not (large and small and large.unit and small.unit) or text[first.end : second.start].strip() not in (
        "",
        "and",
    ):
        return None
    if large.unit.dimension != small.unit.dimension or large.unit.size <= small.unit.size:
        return None
    value = round(large.value * large.unit.size / small.unit.size + small.value, 9)
    return Mention(Quantity(text[first.start : second.end], value, small.unit), first.start, second.end)
