"""The first usable answer."""

from app.decision import waiting
from app.decision.attempt import Voter
from app.decision.steps import NOW, Decision, Ship
from app.decision.strategies.base import Strategy
from app.decision.turn import Turn


class FirstDone(Strategy):
    counts_votes = False

    def propose(self, turn: Turn) -> tuple[Ship, float]:
        voters = turn.tally.voters
        first = next((voter for voter in voters if not voter.reply.cut_off), voters[0])
        ready_at = NOW
        if first.reply.cut_off:
            ready_at = waiting.grace_ends_at(turn, first, lambda _: True, gated=False)
        return self.ship_sure_winner(turn, first), ready_at

    def ship_sure_winner(self, turn: Turn, voter: Voter) -> Ship:
        return Ship(voter, Decision.FIRST_DONE)
