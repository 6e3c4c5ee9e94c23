"""A majority by weight, in which the strong worker has no special vote."""

from app.core import gather
from app.core.seat import Seat
from app.core.steps import Ship
from app.core.strategies.base import Strategy
from app.core.turn import Turn


class Consensus(Strategy):
    gated = True

    def propose(self, turn: Turn) -> tuple[Ship, float]:
        def merit(seat: Seat) -> tuple[float, float]:
            backers = turn.tally.backers(seat)
            mean_confidence = sum(backer.vote.confidence for backer in backers) / len(backers)
            return round(_weight(backers), 9), round(mean_confidence, 9)

        leader = turn.tally.best(merit)
        ship = gather.ship_by_vote(turn, leader, weigh=_weight)
        if gather.is_unbeatable(turn, leader, _weight):
            return ship, gather.NOW
        return ship, gather.grace_ends_at(
            turn, leader, lambda seats: gather.could_catch_up(turn, leader, seats, _weight)
        )


def _weight(seats: list[Seat]) -> float:
    return sum(seat.member.weight for seat in seats)
