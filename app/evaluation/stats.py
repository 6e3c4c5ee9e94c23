"""The few statistics that the scores need. Intervals hold 95%."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from statistics import NormalDist

from msgspec import Struct

_Z = NormalDist().inv_cdf(0.975)


class Estimate(Struct, frozen=True):
    value: float
    low: float
    high: float


def proportion(outcomes: Sequence[bool]) -> Estimate:
    """With Wilson's interval, which stays honest for few questions and near 0 or 1."""
    n, share = len(outcomes), sum(outcomes) / len(outcomes)
    centre = (share + _Z**2 / (2 * n)) / (1 + _Z**2 / n)
    reach = _Z * math.sqrt(share * (1 - share) / n + _Z**2 / (4 * n**2)) / (1 + _Z**2 / n)
    return Estimate(share, max(0, centre - reach), min(1, centre + reach))


def difference(ours: Sequence[bool], theirs: Sequence[bool]) -> Estimate:
    """Of two accuracies on the same questions, with Agresti and Min's interval for paired data."""
    wins = sum(a and not b for a, b in zip(ours, theirs, strict=True))
    losses = sum(b and not a for a, b in zip(ours, theirs, strict=True))
    n = len(ours) + 2  # half a question is added to each of the four outcomes
    centre = (wins - losses) / n
    reach = _Z * math.sqrt(wins + losses + 1 - (wins - losses) ** 2 / n) / n
    return Estimate((wins - losses) / len(ours), max(-1, centre - reach), min(1, centre + reach))


def auroc(positives: Sequence[float], negatives: Sequence[float]) -> float | None:
    """The chance that a positive scores above a negative, ties counting half. None without both."""
    if not positives or not negatives:
        return None
    ranked = sorted(negatives)
    below = sum(bisect_left(ranked, score) + bisect_right(ranked, score) for score in positives) / 2
    return below / (len(positives) * len(negatives))


def is_within_noise(ours: Sequence[bool], best: Sequence[bool]) -> bool:
    """Within one standard error. The whole interval would give up gains of several points."""
    gap = difference(ours, best)
    return gap.value + (gap.high - gap.low) / (2 * _Z) >= 0


def calibration_error(chances: Sequence[float], outcomes: Sequence[bool]) -> float:
    """The expected calibration error: how far the mean chance is from the share right, in ten bins."""
    excess = [0.0] * 10
    for chance, outcome in zip(chances, outcomes, strict=True):
        excess[min(9, int(chance * 10))] += chance - outcome
    return sum(map(abs, excess)) / len(chances)
