"""What a strategy decides. Quorum, timeouts, `wait_for_all` and safety are applied around it."""

from abc import ABC, abstractmethod

from app.decision.seat import Seat
from app.decision.steps import Ship
from app.decision.turn import Turn
from app.decision.waiting import NOW, ship_by_vote


class Strategy(ABC):
    gated = False
    wants_logprobs = False
    synthesizes = False

    @abstractmethod
    def propose(self, turn: Turn) -> tuple[Ship, float]:
        """The best answer in hand, and the time from which it may ship if nothing more arrives."""

    def recruit(self, turn: Turn) -> tuple[list[Seat], float]:
        """The workers to ask next, and the time at which to ask them."""
        return turn.unasked, NOW

    def sure_winner(self, turn: Turn) -> Seat | None:
        """The worker whose reply will ship if it is usable, so that it can be relayed live."""
        alone = len(turn.running) == 1 and not turn.tally.voters and not turn.unasked
        return turn.running[0] if alone else None

    def ship_sure_winner(self, turn: Turn, seat: Seat) -> Ship:
        return ship_by_vote(turn, seat, favoured=turn.has_gap and seat is turn.strong)
