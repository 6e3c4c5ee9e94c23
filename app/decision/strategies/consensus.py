"""A majority by weight, in which the strong worker has no special vote."""

from collections.abc import Sequence
from functools import partial

from app.decision import ranking, waiting
from app.decision.attempt import Attempt, Voter
from app.decision.steps import NOW, Ship
from app.decision.strategies.base import Strategy
from app.decision.turn import Turn


class Consensus(Strategy):
    gated = True

    def propose(self, turn: Turn) -> tuple[Ship, float]:
        weigh = partial(_weight, turn)

        def merit(voter: Voter) -> tuple[float, ...]:
            backers = turn.tally.backers(voter)
            mean_confidence = sum(backer.vote.confidence for backer in backers) / len(backers)
            return *ranking.support(turn, voter, weigh), round(mean_confidence, 9)

        leader = ranking.best(turn, merit)
        ship = waiting.ship_by_vote(turn, leader, weigh=weigh)
        if waiting.is_unbeatable(turn, leader, weigh):
            return ship, NOW
        return ship, waiting.grace_ends_at(
            turn, leader, lambda pending: waiting.could_catch_up(turn, leader, pending, weigh)
        )

    def challengers(self, turn: Turn, winner: Voter) -> list[Voter]:
        return ranking.challengers(turn, winner, partial(_weight, turn))

    def misses_strong(self, turn: Turn) -> bool:
        return False


def _weight(turn: Turn, attempts: Sequence[Attempt]) -> float:
    """The configured weights, times those that labels have taught."""
    return sum(each.worker.weight * turn.weights.get(each.worker.name, 1) for each in attempts)
