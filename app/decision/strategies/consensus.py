"""A majority by weight, in which the strong worker has no special vote."""

from collections.abc import Sequence

from app.decision import ranking, waiting
from app.decision.attempt import Voter
from app.decision.steps import NOW, Ship
from app.decision.strategies.base import Strategy
from app.decision.turn import Turn
from app.pool.tiers import Member


class Consensus(Strategy):
    gated = True

    def propose(self, turn: Turn) -> tuple[Ship, float]:
        def merit(voter: Voter) -> tuple[float, ...]:
            backers = turn.tally.backers(voter)
            mean_confidence = sum(backer.vote.confidence for backer in backers) / len(backers)
            return *ranking.support(turn, voter, _weight), round(mean_confidence, 9)

        leader = ranking.best(turn, merit)
        ship = waiting.ship_by_vote(turn, leader, weigh=_weight)
        if waiting.is_unbeatable(turn, leader, _weight):
            return ship, NOW
        return ship, waiting.grace_ends_at(
            turn, leader, lambda pending: waiting.could_catch_up(turn, leader, pending, _weight)
        )

    def challengers(self, turn: Turn, winner: Voter) -> list[Voter]:
        return ranking.challengers(turn, winner, _weight)

    def misses_strong(self, turn: Turn) -> bool:
        return False


def _weight(workers: Sequence[Member]) -> float:
    return sum(worker.weight for worker in workers)
