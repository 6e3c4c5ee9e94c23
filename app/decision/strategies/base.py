"""What a strategy decides. Quorum, timeouts, `wait_for_all`, the judge and safety are applied around it."""

from abc import ABC, abstractmethod

from app.decision import gate
from app.decision.attempt import Attempt, Voter
from app.decision.steps import NOW, Ship
from app.decision.turn import Turn
from app.decision.waiting import ship_by_vote
from app.pool.tiers import Member


class Strategy(ABC):
    gated = False
    wants_logprobs = False
    synthesizes = False
    counts_votes = True
    """False where one reply ships whatever the others say, so that no merge or second look applies."""

    @abstractmethod
    def propose(self, turn: Turn) -> tuple[Ship, float]:
        """The best answer in hand, and the time from which it may ship if nothing more arrives."""

    def recruit(self, turn: Turn) -> tuple[list[Member], float]:
        """The workers to ask next, and the time at which to ask them."""
        return turn.unasked, NOW

    def sure_winner(self, turn: Turn) -> Attempt | None:
        """The attempt whose reply will ship if it is usable, so that it can be relayed live."""
        alone = len(turn.answering) == 1 and not turn.tally.voters and not turn.unasked
        return turn.answering[0] if alone else None

    def ship_sure_winner(self, turn: Turn, voter: Voter) -> Ship:
        return ship_by_vote(turn, voter, favoured=turn.has_gap and voter.worker is turn.strong)

    def challengers(self, turn: Turn, winner: Voter) -> list[Voter]:
        """The voters who could displace the winner, if the judge found that they agree with each other."""
        return []

    def judge_could_spare_recruits(self, turn: Turn) -> bool:
        return False

    def misses_strong(self, turn: Turn) -> bool:
        """Whether a small worker's answer would ship only for want of the strong one's, and not by design."""
        return self.gated and gate.is_armed(turn) and gate.strong_is_lost(turn)
