"""The first usable answer."""

from app.decision import waiting
from app.decision.seat import Seat
from app.decision.steps import Decision, Ship
from app.decision.strategies.base import Strategy
from app.decision.turn import Turn


class FirstDone(Strategy):
    def propose(self, turn: Turn) -> tuple[Ship, float]:
        voters = turn.tally.voters
        first = next((seat for seat in voters if not seat.vote.reply.cut_off), voters[0])
        ready_at = waiting.NOW
        if first.vote.reply.cut_off:
            ready_at = waiting.grace_ends_at(turn, first, lambda _: True, gated=False)
        return self.ship_sure_winner(turn, first), ready_at

    def ship_sure_winner(self, turn: Turn, seat: Seat) -> Ship:
        return Ship(seat, Decision.FIRST_DONE)
