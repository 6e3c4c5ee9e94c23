"""Dates and times of day, however they are written."""

from typing import Self

from msgspec import structs

from app.agreement.model import Claim, Question
from app.agreement.patterns import pattern
from app.agreement.text import fold

_MONTH_NAMES = """
    january jan enero janvier januar gennaio janeiro января; february feb febrero fevrier februar febbraio
    fevereiro февраля; march mar marzo mars marz marco марта; april apr abril avril aprile апреля; may
    mayo mai maggio maio мая; june jun junio juin juni giugno junho июня; july jul julio juillet juli
    luglio julho июля; august aug agosto aout августа; september sep sept septiembre septembre settembre
    setembro сентября; october oct octubre octobre oktober ottobre outubro октября; november nov noviembre
    novembre novembro ноября; december dec diciembre decembre dezember dicembre dezembro декабря
"""
_MONTHS = {name: month for month, names in enumerate(_MONTH_NAMES.split(";"), 1) for name in names.split()}
_NUMERIC = pattern(
    r"(?<!\d)(?:(?P<year>\d{4})[-/年년] ?(?P<month>\d\d?)(?:[-/月월] ?(?P<day>\d\d?)|[月월])"
    r"|(?P<first>\d\d?)[./](?P<second>\d\d?)[./](?P<last>\d{4}))(?!\d)"
)
_TOKEN = pattern(r"(\d+)(?:st|nd|rd|th|er)?|([^\W\d]+)")
_CLOCK = pattern(r"(?<![\d:.])(\d\d?)(?::(\d\d)(?![\d:])|(?= ?[ap]\.?m\b)) {0,2}(?:([ap])\.?m\b)?")
_YEAR = pattern(r"(?<![\d.,$])(?:1\d|20)\d\d(?![\ds]|[.,]\d| bc)")
_WEEKDAY = pattern(r"(?:mon|tues|wednes|thurs|fri|satur|sun|to|yester)day|tomorrow")
_LINKS = frozenset({"of", "the", "de", "del"})


class Moment(Claim, frozen=True):
    """A date or a time. A part that is not given is None, and contradicts nothing."""

    year: int | None = None
    month: int | None = None
    day: int | None = None
    minute: int | None = None  # of the day
    weekday: str | None = None

    def compare(self, other: Self) -> float:
        parts = zip(
            (self.year, self.month, self.day, self.minute),
            (other.year, other.month, other.day, other.minute),
            strict=True,
        )
        shared = [mine == theirs for mine, theirs in parts if mine is not None and theirs is not None]
        same_weekday = self.weekday == other.weekday or not (self.weekday and other.weekday)
        return float(bool(shared) and all(shared) and same_weekday)


def read_moment(question: Question, text: str, *, asked_when: bool) -> Moment | None:
    """The first date or time in `text` that the question did not give."""
    text = fold(text)
    date = _numeric_date(text, question.decimal_comma) or _spelt_date(text, question)
    clock = next(
        (match for match in _CLOCK.finditer(text) if match[0].strip() not in question.text.lower()), None
    )
    if clock and (clock[3] or asked_when):
        hour = int(clock[1]) % 12 + 12 * (clock[3] == "p") if clock[3] else int(clock[1])
        minute = hour * 60 + int(clock[2] or 0)
        weekday = _WEEKDAY.search(text)
        return structs.replace(
            _moment(*(date or (None, None, None)), minute), weekday=weekday[0] if weekday else None
        )
    if date:
        only_year = date[0] and asked_when and "year" in question.asked
        return _moment(date[0]) if only_year else _moment(*date)
    years = (int(year) for year in _YEAR.findall(text)) if asked_when else ()
    return next((_moment(year) for year in years if year not in question.numbers), None)


def _moment(
    year: int | None, month: int | None = None, day: int | None = None, minute: int | None = None
) -> Moment:
    date = "-".join(f"{part:02}" for part in (year, month, day) if part)
    clock = "" if minute is None else f"{minute // 60:02}:{minute % 60:02}"
    return Moment(f"{date} {clock}".strip(), year, month, day, minute)


_Date = tuple[int | None, int | None, int | None]


def _numeric_date(text: str, day_first: bool) -> _Date | None:
    match = _NUMERIC.search(text)
    if not match:
        return None
    if match["year"]:
        return int(match["year"]), int(match["month"]), int(match["day"]) if match["day"] else None
    first, second = int(match["first"]), int(match["second"])
    if first > 12 or (second <= 12 and (day_first or "." in match[0])):
        return int(match["last"]), second, first
    return int(match["last"]), first, second


def _spelt_date(text: str, question: Question) -> _Date | None:
    tokens = [digits or word for digits, word in _TOKEN.findall(text) if word not in _LINKS]
    for at, token in enumerate(tokens):
        if token not in _MONTHS:
            continue
        after = [*tokens[at + 1 : at + 3], "", ""]
        near = [tokens[at - 1] if at else "", after[0], after[1] if after[0].isdecimal() else ""]
        numbers = [int(part) for part in near if part.isdecimal() and len(part) <= 4]
        day = next((number for number in numbers if 1 <= number <= 31), None)
        year = next((number for number in reversed(numbers) if number > 31), None)
        if (day or year) and not (token in question.terms and question.numbers.issuperset(numbers)):
            return year, _MONTHS[token], day
    return None
