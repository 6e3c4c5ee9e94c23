"""The most confident answer."""

from app.decision import ranking, waiting
from app.decision.attempt import Voter
from app.decision.steps import Decision, Ship
from app.decision.strategies.base import Strategy
from app.decision.turn import Turn


class Confidence(Strategy):
    gated = True
    wants_logprobs = True

    def propose(self, turn: Turn) -> tuple[Ship, float]:
        leader = most_confident(turn, turn.tally.voters)
        return Ship(leader, Decision.CONFIDENCE), waiting.grace_ends_at(turn, leader, lambda _: True)

    def ship_sure_winner(self, turn: Turn, voter: Voter) -> Ship:
        return Ship(voter, Decision.CONFIDENCE)


def most_confident(turn: Turn, among: list[Voter]) -> Voter:
    # Workers that report no confidence all tie, and then the vote is the best evidence left.
    return ranking.best(turn, lambda voter: (voter.vote.confidence, *ranking.support(turn, voter)), among)
