"""One spelling for numbers, dates, times and rates, so that they can be read as single tokens."""

import re

from text_to_num import alpha2digit  # type: ignore[import-untyped]

from app.agreement.patterns import pattern
from app.agreement.words import LANGUAGES

_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()
_MONTH = (
    "(Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?|Sep(?:t|tember)?"
    r"|Oct(?:ober)?|(?:Nov|Dec)(?:ember)?)\b\.?"
)
_DAY = r"(\d\d?)(?:st|nd|rd|th)?\b"
_DATE = pattern(rf"\b(?:{_DAY} (?:of )?{_MONTH}|{_MONTH} {_DAY})(?:,? (\d{{4}})\b)?")
_CLOCK = pattern(r"(?i)(?<![\d.:])(1[0-2]|0?[1-9])(?::(\d\d))? ?([ap])\.?m\b")
# text2num would read "one second" as "1 2nd", and "1.5 million" as two numbers.
_NOT_A_NUMBER = pattern(r"(?i)(\bsecond\b|(?<=\d )(?:hundred|thousand|[mb]illion|trillion)\b)")
_REWORDINGS = {
    "and a half": "1/2",
    "half an hour": "30 minutes",
    "per cent": "%",
    "degrees Celsius": "°C",
    "degrees Fahrenheit": "°F",
    "calendar day": "calendar-day",
    "business day": "business-day",
    "working day": "working-day",
    "multiplied by": "×",
    "divided by": "/",
    "mph": "mi/h",
    "hourly": "per hour",
    "daily": "per day",
    "weekly": "per week",
    "monthly": "per month",
    "<=": "≤",
    ">=": "≥",
}
_REWORDED = pattern(rf"(?<![a-z])(?:{'|'.join(_REWORDINGS)})")
_MAX_FALSE_FRIEND_CHARS = 7  # "once", "seize" and "elf" are numbers in other languages
_DIGIT = pattern(r"\d")
_MONTH_START = pattern("|".join(map(str.title, _MONTHS)))
_HALF_OF_DAY = pattern(r"[apAP]\.?[mM]\b")


def respell(text: str, language: str | None) -> str:
    # Each pattern is slow to find nothing, which is what it finds in most sentences.
    if any(map(text.__contains__, _REWORDINGS)):
        text = _REWORDED.sub(lambda found: _REWORDINGS[found[0]], text)
    if language and alpha2digit(text, language, 0) != text:
        parts = _NOT_A_NUMBER.split(text)
        parts[::2] = [alpha2digit(part, language, 0) for part in parts[::2]]
        text = "".join(parts)
    elif language == "en" and len(text) > _MAX_FALSE_FRIEND_CHARS and " " not in text:
        # Some models slip into another language.
        text = next(filter(str.isdigit, (alpha2digit(text, other, 0) for other in LANGUAGES)), text)
    if not _DIGIT.search(text):
        return text
    text = _DATE.sub(_as_iso, text) if _MONTH_START.search(text) else text
    return _CLOCK.sub(_on_24_hours, text) if _HALF_OF_DAY.search(text) else text


def _as_iso(date: re.Match[str]) -> str:
    month = _MONTHS.index((date[2] or date[3])[:3].lower()) + 1
    return f"{date[5] or 'XXXX'}-{month:02}-{int(date[1] or date[4]):02}"


def _on_24_hours(time: re.Match[str]) -> str:
    # The leading zero keeps it apart from a "3:45" that gives no half of the day.
    hour = int(time[1]) % 12 + (12 if time[3] in "pP" else 0)
    return f"{hour:02}:{time[2] or '00'}"
