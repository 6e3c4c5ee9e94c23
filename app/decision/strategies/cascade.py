"""The small workers first, and the strong one only if they are not unanimous."""

from app.decision import waiting
from app.decision.seat import Seat
from app.decision.steps import Ship
from app.decision.strategies.base import Strategy
from app.decision.turn import Turn
from app.decision.waiting import NEVER, NOW


class Cascade(Strategy):
    def recruit(self, turn: Turn) -> tuple[list[Seat], float]:
        unasked = turn.unasked
        if not turn.has_gap or turn.policy.safety_critical:
            return unasked, NOW
        if small := [seat for seat in unasked if seat.small]:
            return small, NOW
        if _called_in(turn):
            return [], NEVER
        return unasked[:1], _escalates_at(turn)

    def propose(self, turn: Turn) -> tuple[Ship, float]:
        big = _called_in(turn)
        leader = turn.tally.best(lambda seat: (seat is big, len(turn.tally.backers(seat))))
        ship = waiting.ship_by_vote(turn, leader, favoured=leader is big)
        if big and big.running:
            return ship, _patience_ends_at(turn, big)
        if big is None and turn.unasked:
            return ship, NEVER
        if leader is big or waiting.is_unbeatable(turn, leader):
            return ship, NOW
        return ship, waiting.grace_ends_at(turn, leader, lambda _: True, gated=False)

    def sure_winner(self, turn: Turn) -> Seat | None:
        return (not turn.waits_for_all and _called_in(turn)) or super().sure_winner(turn)


def _called_in(turn: Turn) -> Seat | None:
    """The big worker that the turn has escalated to, unless it has failed."""
    standing = (seat for seat in turn.by_strength if not seat.small and (seat.running or seat.answered))
    return next(standing, None) if turn.has_gap else None


def _escalates_at(turn: Turn) -> float:
    voters = turn.tally.voters
    in_doubt = any(seat.vote.reply.cut_off or turn.tally.opponents(seat) for seat in voters)
    # One answer alone is no evidence, so it does not count as unanimous.
    if in_doubt or len(voters) + len(turn.running) < max(2, turn.quorum):
        return NOW
    if not turn.running or turn.waits_for_all:
        return NEVER
    if voters:
        return waiting.grace_ends_at(turn, voters[0], lambda _: True, gated=False)
    writing = any(seat.writing_since is not None for seat in turn.running)
    return NEVER if writing else turn.started_at + turn.policy.draft_patience


def _patience_ends_at(turn: Turn, big: Seat) -> float:
    """A big worker that falls silent does not hold the small ones' answers hostage."""
    return big.wrote_at + turn.policy.strong_patience if turn.policy.strong_patience else NEVER
