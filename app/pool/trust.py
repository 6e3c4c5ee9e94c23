"""How far to trust each worker, as labels have taught it, and the chance that a shipped answer is right.

An answer's score is the sum of its backers' weights. `trust_fit` finds the weights. Nothing here is text that
a caller or a model wrote.
"""

import math
from collections.abc import Mapping, Sequence

from msgspec import Struct

from app.pool.trust_logit import Features, chances, score

# On recorded pools, weights from fewer labels than this were less often right than the plain vote.
LABELS_FOR_WEIGHTS = 20
LABELS_FOR_P_CORRECT = 50
# The share of its weight that a voter lends to an answer that the rules only guess to be its own.
LIKELY_SHARE = 0.8

# The coefficients of an answer's score that are not one worker's. The workers' own follow.
BASE, NO_ANSWER, ANY_BACKER, GUESS, FIRST_WORKER = range(5)


class Ballot(Struct, frozen=True, omit_defaults=True):
    """Which workers backed which answer in one turn, and which answer shipped."""

    groups: tuple[tuple[str, ...], ...] = ()
    """The workers behind each distinct answer. A name is repeated for each further sample."""
    shipped: int | None = None
    """An index into `groups`."""
    likely: tuple[tuple[int, int], ...] = ()
    """Pairs of groups that are unsure, and that the rules guess to be the same."""
    unsure: tuple[str, ...] = ()
    """Voters that may or may not give the shipped answer."""
    weak: tuple[str, ...] = ()
    """Voters whose reply was cut off, or gave no answer."""
    guessing: tuple[str, ...] = ()
    """Voters whose reply itself gives cause to doubt it."""
    models: dict[str, str] = {}
    """The model behind each voter, so that a worker's labels lapse when its model changes."""


class Label(Struct, frozen=True):
    """A ballot, and the workers whose replies were right."""

    ballot: Ballot
    right: tuple[str, ...]


class WorkerTrust(Struct, frozen=True):
    labels: int
    right: int
    weight: float | None
    """What its vote counts for. None until the mesh has `LABELS_FOR_WEIGHTS`."""


class Trust(Struct, frozen=True):
    """What one mesh has learnt."""

    labels: int = 0
    workers: dict[str, WorkerTrust] = {}
    weights: dict[str, float] = {}
    """By worker, all above 0. Empty until there are enough labels."""
    places: dict[str, int] = {}
    """Where each worker's coefficient is."""
    coefficients: Sequence[float] = ()
    calibration: Sequence[float] = ()
    """The coefficients of `evidence`. Empty until there are enough labels."""

    def p_correct(self, ballot: Ballot) -> float | None:
        if not self.calibration or ballot.shipped is None:
            return None
        return round(chances([score(self.evidence(ballot, ballot.shipped), self.calibration)])[0], 4)

    def evidence(self, ballot: Ballot, shipped: int) -> Features:
        """What tells whether the shipped answer is right.

        The scores alone take voters to err apart, and to be plainly for or against. The other features let
        labels show how far that holds when voters are unsure, or missing, or are one worker asked again.
        """
        scores = [score(features, self.coefficients) for features in answer_features(ballot, self.places)]
        not_rivals = {shipped, *_likely_groups(ballot, shipped)}
        rivals = [0.0, *(each for index, each in enumerate(scores) if index not in not_rivals)]
        top = max(rivals)
        opposition = top + math.log(sum(math.exp(each - top) for each in rivals))
        voters = {name for group in ballot.groups for name in group}
        backers = ballot.groups[shipped]
        features = (
            1,
            scores[shipped],
            opposition,
            len(ballot.unsure) / len(voters),
            sum(self.weights[name] for name in self.weights.keys() - voters) / sum(self.weights.values()),
            len(backers) > len(set(backers)),
        )
        return tuple(enumerate(map(float, features)))


NO_TRUST = Trust()


def answer_features(ballot: Ballot, places: Mapping[str, int]) -> tuple[Features, ...]:
    """For each group of a ballot, what its score is made of."""
    return tuple(_features(ballot, index, places) for index in range(len(ballot.groups)))


def _features(ballot: Ballot, index: int, places: Mapping[str, int]) -> Features:
    shares = {index: 1.0} | dict.fromkeys(_likely_groups(ballot, index), LIKELY_SHARE)
    features: dict[int, float] = {}
    for group, share in shares.items():
        for name in ballot.groups[group]:
            if name not in ballot.weak:
                for place in (ANY_BACKER, places.get(name), GUESS if name in ballot.guessing else None):
                    if place is not None:
                        features[place] = features.get(place, 0) + share
    features[BASE if features else NO_ANSWER] = 1
    return tuple(sorted(features.items()))


def _likely_groups(ballot: Ballot, index: int) -> list[int]:
    return [a + b - index for a, b in ballot.likely if index in (a, b)]
