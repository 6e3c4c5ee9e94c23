"""A number with its unit, and when two are the same amount."""

import math
from typing import Self

from msgspec import Struct

from app.agreement.model import DIFFERENT, SAME, UNSURE, Agreement
from app.agreement.units import PERCENT, Unit

FRACTION_DECIMALS = 99  # a fraction has as many as it needs
# A conversion such as "330 m, 1,083 ft" is rounded, so within this it may be the same amount. A guess.
_CONVERSION_TOLERANCE = 0.03


class Quantity(Struct, frozen=True):
    value: float  # an int where the text had one, so that long integers stay exact
    written: str
    decimals: int = 0
    unit: Unit | None = None
    is_implied: bool = False  # the question asks for this unit, so a reply may leave it out

    def compare(self, other: Self) -> Agreement:
        if self.unit == other.unit:
            return self._compare_values(other)
        if self.unit and other.unit:
            return _compare_units(self.value, self.unit, other.value, other.unit)
        with_unit, bare = (self, other) if self.unit else (other, self)
        if with_unit.unit == PERCENT and math.isclose(with_unit.value / 100, bare.value):
            # Asked for a percentage, "0.5" may mean half of one per cent.
            return UNSURE if with_unit.is_implied else SAME
        return self._compare_values(other) if with_unit.is_implied else UNSURE

    def _compare_values(self, other: Self) -> Agreement:
        if self.value == other.value:
            # 120/80 and 150/100 are two blood pressures.
            are_fractions = self.decimals == other.decimals == FRACTION_DECIMALS
            return UNSURE if are_fractions and _terms(self) != _terms(other) else SAME
        if any(_terms(a)[:1] == [b.written] for a, b in ((self, other), (other, self)) if "/" in a.written):
            return UNSURE  # 4/5 may be a rating of 4
        rough, exact = (self, other) if self.decimals < other.decimals else (other, self)
        if 0 < rough.decimals < exact.decimals and abs(exact.value - rough.value) < 10**-rough.decimals:
            # 0.33 is 1/3 rounded, but 3.1 may or may not stand for 3.11.
            is_rounded = round(exact.value, rough.decimals) == rough.value and abs(rough.value) >= 0.1
            return (
                SAME if is_rounded and rough.decimals > 1 and exact.decimals == FRACTION_DECIMALS else UNSURE
            )
        return DIFFERENT


def _terms(fraction: Quantity) -> list[str]:
    return "".join(char if char.isdigit() else " " for char in fraction.written).split()


def _compare_units(value: float, unit: Unit, other_value: float, other_unit: Unit) -> Agreement:
    if unit.dimension != other_unit.dimension:
        # 3 months may be 90 days, but is not 3 days. "Degrees" may be of either scale.
        is_vague = "degree" in (unit.dimension, other_unit.dimension)
        return DIFFERENT if value == other_value != 0 and not is_vague else UNSURE
    amount, other_amount = value * unit.size, other_value * other_unit.size
    if math.isclose(amount, other_amount, rel_tol=1e-12):
        return SAME
    return UNSURE if math.isclose(amount, other_amount, rel_tol=_CONVERSION_TOLERANCE) else DIFFERENT
