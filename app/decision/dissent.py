"""How far the voters are from the answer that ships."""

from app.decision.seat import Seat
from app.decision.steps import Ship
from app.decision.turn import Turn


def closeness(turn: Turn, ship: Ship, voter: Seat) -> float:
    """1 where the voter gives the shipped answer, 0 where it gives another; graded for prose and means."""
    if ship.mean is None:
        return turn.tally.similarity(ship.seat, voter)
    number = voter.vote.answer.number if voter.vote.answer else None
    if number is None:
        return 0
    scale = max(abs(number), abs(ship.mean))
    return max(0, 1 - abs(number - ship.mean) / scale) if scale else 1


def dissent(turn: Turn, ship: Ship) -> float | None:
    voters = turn.tally.voters
    if len(voters) < 2:
        return None
    # A mean is nobody's own answer, so every voter counts as another.
    others = [voter for voter in voters if voter is not ship.seat or ship.mean is not None]
    return round(sum(1 - closeness(turn, ship, voter) for voter in others) / len(others), 4)


def needs_review(turn: Turn, dissent_ratio: float | None) -> bool:
    return dissent_ratio is not None and dissent_ratio > turn.policy.dissent_threshold
