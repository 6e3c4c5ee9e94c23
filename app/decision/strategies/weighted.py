"""The mean of the numeric answers. With none, the most confident answer."""

from fractions import Fraction

from app.decision.seat import Seat
from app.decision.steps import Decision, Ship
from app.decision.strategies.confidence import Confidence, most_confident
from app.decision.turn import Turn


class Weighted(Confidence):
    def propose(self, turn: Turn) -> tuple[Ship, float]:
        ship, ready_at = super().propose(turn)
        numbers = {
            seat: seat.vote.answer.number
            for seat in turn.tally.voters
            # The last number of a cut-off reply is seldom its answer.
            if seat.vote.answer and seat.vote.answer.number is not None and not seat.vote.reply.cut_off
        }
        if not numbers:
            return ship, ready_at
        weights = {seat: Fraction(seat.vote.confidence * seat.member.weight) for seat in numbers}
        if not any(weights.values()):
            weights = dict.fromkeys(numbers, Fraction(1))
        # Exact arithmetic, so that equal answers have that very number as their mean.
        mean = sum(Fraction(numbers[seat]) * weights[seat] for seat in numbers) / sum(weights.values())
        return Ship(most_confident(turn, list(numbers)), Decision.WEIGHTED, float(mean)), ready_at

    def sure_winner(self, turn: Turn) -> Seat | None:
        """Nobody: the content is rewritten."""
        return None
