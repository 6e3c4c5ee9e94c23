"""Learns a mesh's trust from its labels. The same labels give the same trust, on any replica."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean, median

from msgspec import structs

from app.pool.trust import (
    ANY_BACKER,
    FIRST_WORKER,
    LABELS_FOR_P_CORRECT,
    LABELS_FOR_WEIGHTS,
    Ballot,
    Label,
    Trust,
    WorkerTrust,
    answer_features,
)
from app.pool.trust_logit import Choice, Prior, fit

# The priors were chosen on recorded pools, where accuracy depends little on them (docs/learning.md).
_SHARED_PRIORS: list[Prior] = [(-1.5, 1.5), (-3, 1), (1, 0.7), (-0.5, 0.7)]  # BASE to GUESS
_WORKER_SD = 0.3
# In the order of `Trust.evidence`. With no labels, the chance would be just what the scores say.
_CALIBRATION_PRIORS: list[Prior] = [(0, 0.5), (1, 0.3), (-1, 0.3), (0, 1.5), (0.5, 1), (-0.5, 1)]
# A worker's share of right answers starts as if it held this many labels at the pool's own share.
_PRIOR_LABELS = 4
# A worker that is seldom right still breaks a tie, and its backing never counts against an answer.
_LEAST_WEIGHT = 0.05


def labels_to_use(workers: int) -> int:
    """How many of the newest. Accuracy is level from 200 on, and time grows with the pool's square."""
    return min(2000, max(200, 100_000 // workers**2))


def learn(labels: Sequence[Label], models: Mapping[str, str], *, calibrate: bool = True) -> Trust:
    """`models` names the model behind each worker of the mesh today. Labels of any other are left out."""
    labels = [label for label in (_current(label, models) for label in labels) if label.ballot.groups]
    voted = Counter(name for label in labels for name in _voters(label.ballot))
    right = Counter(name for label in labels for name in _voters(label.ballot) if name in label.right)
    trust = Trust(len(labels))
    if len(labels) >= LABELS_FOR_WEIGHTS:
        trust = _weighed(labels, _skills(sorted(models), voted, right), voted)
    if calibrate and len(labels) >= LABELS_FOR_P_CORRECT:
        trust = structs.replace(trust, calibration=_calibrate(trust, labels))
    workers = {name: WorkerTrust(voted[name], right[name], trust.weights.get(name)) for name in models}
    return structs.replace(trust, workers=workers)


def _voters(ballot: Ballot) -> list[str]:
    return sorted({name for group in ballot.groups for name in group})


def _current(label: Label, models: Mapping[str, str]) -> Label:
    ballot = label.ballot
    same = {name for name, model in models.items() if ballot.models.get(name, model) == model}
    return Label(_among(ballot, same), label.right)


def _among(ballot: Ballot, names: set[str]) -> Ballot:
    """The ballot as if only these workers had voted."""
    groups = {i: kept for i, g in enumerate(ballot.groups) if (kept := tuple(n for n in g if n in names))}
    moved: dict[int | None, int] = {old: new for new, old in enumerate(groups)}
    return structs.replace(
        ballot,
        groups=tuple(groups.values()),
        shipped=moved.get(ballot.shipped),
        likely=tuple((moved[a], moved[b]) for a, b in ballot.likely if a in moved and b in moved),
        unsure=tuple(name for name in ballot.unsure if name in names),
    )


def _skills(names: list[str], voted: Counter[str], right: Counter[str]) -> dict[str, float]:
    """Each worker's log-odds of being right, less the mean: its weight if workers erred apart.

    Every label informs this, where only contested turns inform the fit, so it is the fit's starting point.
    """
    pooled = (right.total() + 1) / (voted.total() + 2)
    shares = {name: (right[name] + _PRIOR_LABELS * pooled) / (voted[name] + _PRIOR_LABELS) for name in names}
    log_odds = {name: math.log(share / (1 - share)) for name, share in shares.items()}
    mean = fmean(log_odds.values())
    return {name: value - mean for name, value in log_odds.items()}


def _weighed(labels: list[Label], skills: dict[str, float], voted: Counter[str]) -> Trust:
    places = {name: place for place, name in enumerate(skills, FIRST_WORKER)}
    choices = Counter(
        Choice(
            answer_features(label.ballot, places),
            tuple(i for i, group in enumerate(label.ballot.groups) if _share_right(group, label) >= 0.5),
        )
        for label in labels
    )
    fitted = fit(choices, _SHARED_PRIORS + [(skill, _WORKER_SD) for skill in skills.values()])
    # A worker that is new to the mesh counts as a middling one, whatever the others' labels say of them.
    middling = median(fitted[at] for name, at in places.items() if voted[name])
    for name in places.keys() - voted.keys():
        fitted[places[name]] = middling
    weights = {
        name: round(max(_LEAST_WEIGHT, fitted[ANY_BACKER] + fitted[at]), 3) for name, at in places.items()
    }
    return Trust(len(labels), weights=weights, places=places, coefficients=fitted)


def _share_right(group: tuple[str, ...], label: Label) -> float:
    """All or none, unless the label errs or the workers were wrongly taken to agree."""
    return sum(name in label.right for name in group) / len(group)


def _calibrate(trust: Trust, labels: list[Label]) -> list[float]:
    choices: dict[Choice, float] = defaultdict(float)
    for position, label in enumerate(labels):
        for ballot in _views(label.ballot, position):
            if ballot.shipped is not None:
                options = (trust.evidence(ballot, ballot.shipped),)
                share = _share_right(ballot.groups[ballot.shipped], label)
                choices[Choice(options, (0,))] += share
                choices[Choice(options, ())] += 1 - share
    return fit({choice: count for choice, count in choices.items() if count}, _CALIBRATION_PRIORS)


def _views(ballot: Ballot, position: int) -> Iterator[Ballot]:
    """The ballot, and a part of it, so that a mesh taught on whole turns knows what few voters are worth."""
    yield ballot
    voters = _voters(ballot)
    if len(voters) > 1:
        size, start = divmod(position % (len(voters) * (len(voters) - 1)), len(voters))
        part = _among(ballot, set((voters * 2)[start : start + size + 1]))
        if part.shipped is None:
            largest = max(range(len(part.groups)), key=lambda index: len(part.groups[index]))
            part = structs.replace(part, shipped=largest, unsure=())
        yield part
