"""After a tool result: the strongest worker alone, and the next if it fails. No mesh selects this by name."""

from app.decision.attempt import Attempt, Voter
from app.decision.steps import NOW, Decision, Ship
from app.decision.strategies.base import Strategy
from app.decision.turn import Turn
from app.pool.tiers import Member


class Reducer(Strategy):
    counts_votes = False

    def recruit(self, turn: Turn) -> tuple[list[Member], float]:
        return [] if turn.answering or turn.tally.voters else turn.unasked[:1], NOW

    def propose(self, turn: Turn) -> tuple[Ship, float]:
        return self.ship_sure_winner(turn, turn.tally.voters[0]), NOW

    def sure_winner(self, turn: Turn) -> Attempt | None:
        return next(iter(turn.answering), None)

    def ship_sure_winner(self, turn: Turn, voter: Voter) -> Ship:
        return Ship(voter, Decision.REDUCER)

    def misses_strong(self, turn: Turn) -> bool:
        """A small worker is asked only when every big one is lost."""
        return True
