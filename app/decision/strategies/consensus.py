"""A majority by weight, in which the strong worker has no special vote."""

from app.decision import waiting
from app.decision.seat import Seat
from app.decision.steps import Ship
from app.decision.strategies.base import Strategy
from app.decision.turn import Turn


class Consensus(Strategy):
    gated = True

    def propose(self, turn: Turn) -> tuple[Ship, float]:
        def merit(seat: Seat) -> tuple[float, float]:
            backers = turn.tally.backers(seat)
            mean_confidence = sum(backer.vote.confidence for backer in backers) / len(backers)
            return round(_weight(backers), 9), round(mean_confidence, 9)

        leader = turn.tally.best(merit)
        ship = waiting.ship_by_vote(turn, leader, weigh=_weight)
        if waiting.is_unbeatable(turn, leader, _weight):
            return ship, waiting.NOW
        return ship, waiting.grace_ends_at(
            turn, leader, lambda seats: waiting.could_catch_up(turn, leader, seats, _weight)
        )


def _weight(seats: list[Seat]) -> float:
    return sum(seat.member.weight for seat in seats)
