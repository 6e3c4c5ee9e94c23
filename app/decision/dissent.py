"""How far the voters are from the answer that ships."""

from collections.abc import Collection
from typing import Literal

from msgspec import Struct

from app.agreement import Agreement
from app.decision import means
from app.decision.attempt import Voter
from app.decision.fields import field_votes
from app.decision.steps import Ship
from app.decision.turn import Turn

# A voter agrees with a mean from this closeness up, which is the line of the default dissent threshold.
_CLOSE_TO_A_MEAN = 0.6
_CLOSENESS = {Agreement.SAME: 1.0, Agreement.DIFFERENT: 0.0, Agreement.UNSURE: None}


class Dissent(Struct, frozen=True):
    ratio: float | None
    """Leaves out the voters that are unsure. None if no other voter is left."""
    at_worst: float | None
    """Counts the voters that are unsure as opposed. None with fewer than two voters."""
    agrees: dict[Voter, bool | None]
    """None for a voter that is unsure."""
    settled_by: Literal["rules", "judge", "unsure"] | None = None


def measure(turn: Turn, ship: Ship) -> Dissent:
    voters = turn.tally.voters
    if len(voters) < 2:
        return Dissent(None, None, dict.fromkeys(voters, True))
    if ship.merged is not None:
        return _from_merged_record(turn, ship)
    if ship.mean is not None:
        closeness = _closeness_to_mean(turn, ship.voter, ship.mean)
        # A mean is nobody's own answer, so every voter counts as another.
        others = list(closeness.values())
    else:
        closeness = {voter: _CLOSENESS[turn.tally.agreement(ship.voter, voter)] for voter in voters}
        others = [close for voter, close in closeness.items() if voter is not ship.voter]
    agrees = {
        voter: None if close is None else close >= _CLOSE_TO_A_MEAN for voter, close in closeness.items()
    }
    judged = any(verdict is not Agreement.UNSURE for verdict in turn.tally.verdicts.values())
    ratio, at_worst = _ratios(others)
    if list(closeness.values()).count(None) == len(voters) - 1:
        ratio = None  # one voter's distance from a mean says nothing of the others
    return Dissent(ratio, at_worst, agrees, "unsure" if None in others else "judge" if judged else "rules")


def field_ratios(agreements: Collection[Agreement]) -> tuple[float | None, float | None]:
    """The ratio and its worst case for one field. The voter whose value ships is not counted."""
    others = [_CLOSENESS[agreement] for agreement in agreements]
    others.remove(1.0)
    return _ratios(others)


def _ratios(others: list[float | None]) -> tuple[float | None, float | None]:
    known = [close for close in others if close is not None]
    return (
        round(1 - sum(known) / len(known), 4) if known else None,
        round(1 - sum(known) / len(others), 4) if others else None,
    )


def _from_merged_record(turn: Turn, ship: Ship) -> Dissent:
    by_field = field_votes(turn, ship).values()
    # Two with the same fields can still differ in the words around their records, which count as one more.
    around = {
        voter: turn.tally.agreement(ship.voter, voter)
        if all(any(voter in group and ship.voter in group for group in vote.values) for vote in by_field)
        else Agreement.SAME
        for voter in turn.tally.voters
    }
    votes = [*(vote.agreements for vote in by_field), around]
    ratios = [field_ratios(vote.values()) for vote in votes]
    agrees: dict[Voter, bool | None] = {}
    for voter in turn.tally.voters:
        given = {vote.get(voter) for vote in votes}
        agrees[voter] = False if Agreement.DIFFERENT in given else None if Agreement.UNSURE in given else True
    return Dissent(
        max((ratio for ratio, _ in ratios if ratio is not None), default=None),
        max((at_worst for _, at_worst in ratios if at_worst is not None), default=None),
        agrees,
        "unsure" if any(Agreement.UNSURE in vote.values() for vote in votes) else "rules",
    )


def _closeness_to_mean(turn: Turn, model: Voter, mean: float) -> dict[Voter, float | None]:
    """Graded only for a reply that differs from `model` in nothing but its amount."""
    closeness = {voter: _CLOSENESS[turn.tally.agreement(model, voter)] for voter in turn.tally.voters}
    numbers = means.numbers_like(turn, model)
    for voter, number in numbers.items():
        if closeness[voter] or (number != numbers[model] and means.differ_only_in_amount(model, voter)):
            scale = max(abs(number), abs(mean))
            closeness[voter] = max(0, 1 - abs(number - mean) / scale) if scale else 1
    return closeness
