"""After a tool result: the strongest worker alone, and the next if it fails. No mesh selects this by name."""

from app.decision.seat import Seat
from app.decision.steps import Decision, Ship
from app.decision.strategies.base import Strategy
from app.decision.turn import Turn
from app.decision.waiting import NOW


class Reducer(Strategy):
    def recruit(self, turn: Turn) -> tuple[list[Seat], float]:
        return [] if turn.running or turn.tally.voters else turn.unasked[:1], NOW

    def propose(self, turn: Turn) -> tuple[Ship, float]:
        return self.ship_sure_winner(turn, turn.tally.voters[0]), NOW

    def sure_winner(self, turn: Turn) -> Seat | None:
        return turn.running[0]

    def ship_sure_winner(self, turn: Turn, seat: Seat) -> Ship:
        return Ship(seat, Decision.REDUCER)
