"""A conditional logit with a Gaussian prior, fitted by Newton's method. It knows nothing of workers.

Each choice offers some options and "none of them". An option's score is the weighted sum of its features,
and "none" scores 0, so a choice of one option is a logistic regression. The problems are tiny, and plain
Python solves them sooner than numpy is imported.
"""

import math
from collections.abc import Mapping, Sequence
from operator import mul

from msgspec import Struct

Features = tuple[tuple[int, float], ...]
"""The features that are not 0, each with the index of its coefficient."""
Prior = tuple[float, float]
"""A coefficient's mean and standard deviation."""

# Five or six steps are usual. A full step can overshoot where the labels are all of one kind.
_MAX_STEPS, _LONGEST_STEP, _CONVERGED = 30, 1.5, 1e-3


class Choice(Struct, frozen=True):
    options: tuple[Features, ...]
    right: tuple[int, ...]
    """The options of which at least one is right. Empty if none is."""


def score(features: Features, coefficients: Sequence[float]) -> float:
    return sum(coefficients[index] * value for index, value in features)


def chances(scores: Sequence[float]) -> list[float]:
    """Each option's chance. What they leave of 1 is the chance that none is right."""
    top = max(0, *scores)
    odds = [math.exp(each - top) for each in scores]
    total = math.exp(-top) + sum(odds)
    return [each / total for each in odds]


def fit(choices: Mapping[Choice, float], priors: Sequence[Prior]) -> list[float]:
    """The most probable coefficients. `choices` says how often each was seen."""
    coefficients = [mean for mean, _ in priors]
    for _ in range(_MAX_STEPS):
        slope = [(mean - c) / sd**2 for c, (mean, sd) in zip(coefficients, priors, strict=True)]
        curvature = [[(i == j) / sd**2 for j in range(len(priors))] for i, (_, sd) in enumerate(priors)]
        for choice, count in choices.items():
            _add_choice(choice, count, coefficients, slope, curvature)
        step = _solve(curvature, slope)
        length = max(map(abs, step))
        damping = max(1, length / _LONGEST_STEP)
        coefficients = [c + change / damping for c, change in zip(coefficients, step, strict=True)]
        if length < _CONVERGED:
            break
    return coefficients


def _add_choice(
    choice: Choice, count: float, coefficients: list[float], slope: list[float], curvature: list[list[float]]
) -> None:
    expected = chances([score(option, coefficients) for option in choice.options])
    chance_of_right = sum(expected[index] for index in choice.right) or 1
    mean: dict[int, float] = {}
    for index, (option, chance) in enumerate(zip(choice.options, expected, strict=True)):
        seen = chance / chance_of_right if index in choice.right else 0
        for i, value in option:
            slope[i] += count * (seen - chance) * value
            mean[i] = mean.get(i, 0) + chance * value
        _add_square(curvature, option, count * chance)
    _add_square(curvature, tuple(mean.items()), -count)


def _add_square(matrix: list[list[float]], vector: Features, scale: float) -> None:
    for i, value in vector:
        row, scaled = matrix[i], scale * value
        for j, other in vector:
            row[j] += scaled * other


def _solve(matrix: list[list[float]], vector: list[float]) -> list[float]:
    """Gaussian elimination. The prior makes the matrix positive definite, so it needs no pivoting."""
    rows = [[*row, value] for row, value in zip(matrix, vector, strict=True)]
    for i, pivot in enumerate(rows):
        for row in rows[i + 1 :]:
            factor = row[i] / pivot[i]
            row[i:] = [a - factor * b for a, b in zip(row[i:], pivot[i:], strict=True)]
    solution: list[float] = []
    for i, row in reversed(list(enumerate(rows))):
        solution.insert(0, (row[-1] - sum(map(mul, row[i + 1 : -1], solution))) / row[i])
    return solution
