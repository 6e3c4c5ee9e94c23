"""Reads the start of a span of time, as people type it."""

import contextlib
import re
from datetime import UTC, datetime

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 7 * 86_400}
_NUMBER = re.compile(r"(\d{1,11}(?:\.\d+)?) ?([smhdw]?)", re.IGNORECASE)


def read_since(typed: str, now: float) -> float:
    """Unix time, from an age such as `1d`, an ISO date or time (by default in UTC), or Unix time."""
    with contextlib.suppress(ValueError):
        # A date comes first: as Unix time, 20270102 would be in 1970.
        # In a query, "+01:00" arrives as " 01:00".
        if re.match(r"\d{4}-|\d{8}(?![\d.])", typed := typed.strip()):
            moment = datetime.fromisoformat(re.sub(r"(:\d\d(?:\.\d+)?) (\d\d:?\d\d)$", r"\1+\2", typed))
            return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    if match := _NUMBER.fullmatch(typed):
        if match[2]:
            return max(0, now - float(match[1]) * _SECONDS[match[2].lower()])
        # A small number is more likely an age with its unit left out than a moment in 1970.
        if not 0 < float(match[1]) < 1e6:
            return float(match[1])
    raise ValueError("must be an age such as 30m, 12h, 1d or 2w, a date such as 2027-01-31, or Unix time")
