"""The mean of the numeric answers. With none, the most confident answer."""

from fractions import Fraction

from app.decision.attempt import Attempt
from app.decision.means import numbers_like
from app.decision.steps import Decision, Ship
from app.decision.strategies.confidence import Confidence, most_confident
from app.decision.turn import Turn


class Weighted(Confidence):
    def propose(self, turn: Turn) -> tuple[Ship, float]:
        ship, ready_at = super().propose(turn)
        # The last number of a cut-off reply is seldom its answer.
        numeric = [
            voter
            for voter in turn.tally.voters
            if voter.vote.answer and voter.vote.answer.number is not None and not voter.reply.cut_off
        ]
        if not numeric:
            return ship, ready_at
        # The mean is taken in the unit that the most replies can be counted in.
        most = max(len(numbers_like(turn, voter)) for voter in numeric)
        model = most_confident(turn, [voter for voter in numeric if len(numbers_like(turn, voter)) == most])
        numbers = numbers_like(turn, model)
        weights = {voter: Fraction(voter.vote.confidence * voter.worker.weight) for voter in numbers}
        if not any(weights.values()):
            weights = dict.fromkeys(numbers, Fraction(1))
        # Exact arithmetic, so that equal answers have that very number as their mean.
        mean = sum(Fraction(numbers[voter]) * weights[voter] for voter in numbers) / sum(weights.values())
        return Ship(model, Decision.WEIGHTED, float(mean)), ready_at

    def sure_winner(self, turn: Turn) -> Attempt | None:
        """Nobody: the content is rewritten."""
        return None
