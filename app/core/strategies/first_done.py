"""The first usable answer."""

from app.core import gather
from app.core.seat import Seat
from app.core.steps import Decision, Ship
from app.core.strategies.base import Strategy
from app.core.turn import Turn


class FirstDone(Strategy):
    def propose(self, turn: Turn) -> tuple[Ship, float]:
        voters = turn.tally.voters
        first = next((seat for seat in voters if not seat.vote.reply.cut_off), voters[0])
        ready_at = gather.NOW
        if first.vote.reply.cut_off:
            ready_at = gather.grace_ends_at(turn, first, lambda _: True, gated=False)
        return self.ship_sure_winner(turn, first), ready_at

    def ship_sure_winner(self, turn: Turn, seat: Seat) -> Ship:
        return Ship(seat, Decision.FIRST_DONE)
