"""A number with its unit, and when two of them are the same answer."""

import math
from typing import Self

from app.agreement.model import Claim
from app.agreement.units import UNITS, Unit

# Converted units agree to three figures, as people round them: 26.2 miles is 42.2 km.
_CONVERSION_TOLERANCE = 0.002


class Quantity(Claim, frozen=True):
    value: float  # an int where the text had one, so that long integers stay exact
    unit: Unit | None = None
    bound: str = ""  # such as ">" in "x > 10"
    decimals: int = 0  # as written; a fraction has as many as it needs
    direction: int = 0  # 1 after "rose by" or "at least", -1 after their opposites; it may go unsaid
    # What else the answer gives, such as ("per", "day") or ("pear", 4). It too may go unsaid, but not differ.
    details: tuple[tuple[str, object], ...] = ()

    def compare(self, other: Self) -> float:
        same_sense = self.bound == other.bound and self.direction * other.direction >= 0
        same_details = all(dict(other.details).get(name, value) == value for name, value in self.details)
        return float(same_sense and same_details and self._same_amount(other))

    def _same_amount(self, other: Self) -> bool:
        if (
            self.unit
            and other.unit
            and {self.unit.dimension, other.unit.dimension} == {"celsius", "fahrenheit"}
        ):
            celsius, fahrenheit = (self, other) if self.unit.dimension == "celsius" else (other, self)
            return abs(celsius.value * 1.8 + 32 - fahrenheit.value) <= 0.5
        if self.unit and other.unit and self.unit != other.unit:
            ratio = self.unit.size / other.unit.size
            is_round = any(math.isclose(r, round(r)) for r in (ratio, 1 / ratio))
            return self.unit.dimension == other.unit.dimension and math.isclose(
                self.value * self.unit.size,
                other.value * other.unit.size,
                rel_tol=1e-9 if is_round else _CONVERSION_TOLERANCE,
            )
        if self.value == other.value or self._rounds(other) or other._rounds(self):
            return True
        return self._is_percentage_of(other) or other._is_percentage_of(self)

    def _rounds(self, exact: Self) -> bool:
        """0.33 is 1/3 rounded, but 3.1 is not 3.11: one decimal is too few to show rounding."""
        return (
            2 <= self.decimals < exact.decimals
            and math.isclose(round(exact.value, self.decimals), self.value, rel_tol=1e-12)
            and self.value != 0
        )

    def _is_percentage_of(self, share: Self) -> bool:
        if self.unit != UNITS["%"] or share.unit or not share.decimals:
            return False
        places = self.decimals if self.decimals and share.decimals > self.decimals + 2 else 9
        return math.isclose(round(share.value * 100, places), self.value)
