"""The default: the strong worker where the pool has one that outclasses the rest, else a vote."""

from app.decision import waiting
from app.decision.seat import Seat
from app.decision.steps import Decision, Ship
from app.decision.strategies.base import Strategy
from app.decision.turn import Turn
from app.decision.waiting import NOW


class Arbiter(Strategy):
    gated = True
    synthesizes = True

    def propose(self, turn: Turn) -> tuple[Ship, float]:
        if waiting.gate_is_armed(turn) and strong_can_ship(turn):
            return _propose_strong(turn)
        leader = turn.tally.leader()
        ship = waiting.ship_by_vote(turn, leader)
        if waiting.is_unbeatable(turn, leader):
            return ship, waiting.gate_expires_at(turn) if waiting.gate_holds(turn, leader) else NOW
        return ship, waiting.grace_ends_at(turn, leader, lambda s: waiting.could_catch_up(turn, leader, s))

    def sure_winner(self, turn: Turn) -> Seat | None:
        strong = turn.strong
        favoured = waiting.gate_is_armed(turn) and (strong.running or strong_can_ship(turn))
        if favoured and not turn.waits_for_all and turn.policy.synthesis != "always":
            return None if _could_outvote(turn, turn.running) else strong
        return super().sure_winner(turn)


def strong_can_ship(turn: Turn) -> bool:
    """The strong worker's reply is in hand, and is not a cut-off one beside whole ones."""
    return turn.strong.answered and (
        not turn.strong.vote.reply.cut_off or all(seat.vote.reply.cut_off for seat in turn.tally.voters)
    )


def _propose_strong(turn: Turn) -> tuple[Ship, float]:
    strong, tally = turn.strong, turn.tally
    if _could_outvote(turn, []):
        rival = tally.best(lambda seat: (_big_backing(turn, seat),), _big_rivals(turn))
        return Ship(rival, Decision.CONSENSUS), NOW
    ship = waiting.ship_by_vote(turn, strong, favoured=True)
    cut_off = strong.vote.reply.cut_off
    if len(tally.backers(strong)) >= 2 and not cut_off and not _could_outvote(turn, turn.running):
        return ship, NOW
    return ship, waiting.grace_ends_at(turn, strong, lambda seats: cut_off or _could_outvote(turn, seats))


def _could_outvote(turn: Turn, pending: list[Seat]) -> bool:
    """Whether a majority of the big workers would oppose the strong one if all `pending` ones did."""
    opposed = max((_big_backing(turn, seat) for seat in _big_rivals(turn)), default=0)
    undecided = sum(not seat.small and seat is not turn.strong for seat in pending)
    return opposed + undecided > sum(not seat.small for seat in turn.seats) / 2


def _big_rivals(turn: Turn) -> list[Seat]:
    voters = turn.tally.opponents(turn.strong) if turn.strong.answered else turn.tally.voters
    return [seat for seat in voters if not seat.small and not seat.vote.reply.cut_off]


def _big_backing(turn: Turn, seat: Seat) -> int:
    return sum(not backer.small for backer in turn.tally.backers(seat))
