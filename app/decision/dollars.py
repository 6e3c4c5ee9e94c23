"""Adds up costs, of which any may be unknown."""

from collections.abc import Iterable

# Finer than any price of one token, and coarse enough to hide the error of adding floats.
DECIMALS = 12


def total(costs: Iterable[float | None]) -> float | None:
    """Unknown if any part is."""
    dollars = 0.0
    for cost in costs:
        if cost is None:
            return None
        dollars += cost
    return dollars and round(dollars, DECIMALS)
