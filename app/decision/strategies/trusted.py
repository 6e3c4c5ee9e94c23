"""The arbiter once labels have taught it: a vote by learnt weights. No mesh selects this by name."""

from functools import partial

from app.decision import gate, ranking, waiting, weights
from app.decision.attempt import Attempt, Voter
from app.decision.steps import Decision, Ship
from app.decision.strategies.base import Strategy
from app.decision.turn import Turn


class Trusted(Strategy):
    gated = True
    synthesizes = True

    def propose(self, turn: Turn) -> tuple[Ship, float]:
        weigh = partial(weights.learnt, turn)
        leader = ranking.leader(turn, weigh)
        if gate.is_armed(turn):
            # Its own words ship, as they would have if they had been relayed.
            own = (v for v in turn.tally.backers(leader) if v.worker is turn.strong and not v.reply.cut_off)
            leader = next(own, leader)
        return self.ship_sure_winner(turn, leader), waiting.vote_ends_at(turn, leader, weigh)

    def sure_winner(self, turn: Turn) -> Attempt | None:
        """The strong worker, while all who do not back it could not outweigh it together."""
        strong = gate.strong_attempt(turn)
        voter = turn.voter_of.get(strong) if strong else None
        if (
            strong
            and (strong.running or (voter and not voter.reply.cut_off))
            and gate.lets_strong_relay(turn)
        ):
            ours = [each.attempt for each in turn.tally.backers(voter)] if voter else [strong]
            cast = [each.attempt for each in turn.tally.voters]
            theirs = [attempt for attempt in (*cast, *turn.answering) if attempt not in ours]
            return strong if round(weights.learnt(turn, ours) - weights.learnt(turn, theirs), 9) > 0 else None
        return super().sure_winner(turn)

    def ship_sure_winner(self, turn: Turn, voter: Voter) -> Ship:
        """A consensus is still one of heads."""
        ship = super().ship_sure_winner(turn, voter)
        is_by_trust = ship.decision is Decision.BEST_AVAILABLE and len(turn.tally.groups) > 1
        return Ship(voter, Decision.TRUSTED) if is_by_trust else ship

    def challengers(self, turn: Turn, winner: Voter) -> list[Voter]:
        return ranking.challengers(turn, winner, partial(weights.learnt, turn))
