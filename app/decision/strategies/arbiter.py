"""The default: the strong worker where the pool has one that outclasses the rest, else a vote."""

from app.decision import gate, ranking, waiting
from app.decision.attempt import Attempt, Voter
from app.decision.steps import NOW, Decision, Ship
from app.decision.strategies.base import Strategy
from app.decision.turn import Turn


class Arbiter(Strategy):
    gated = True
    synthesizes = True

    def propose(self, turn: Turn) -> tuple[Ship, float]:
        if strong := _favourite(turn):
            return _propose_strong(turn, strong)
        leader = ranking.leader(turn)
        return waiting.ship_by_vote(turn, leader), waiting.vote_ends_at(turn, leader)

    def sure_winner(self, turn: Turn) -> Attempt | None:
        attempt, answered = gate.strong_attempt(turn), _favourite(turn)
        if (answered or (attempt and attempt.running)) and gate.lets_strong_relay(turn):
            if _could_outvote(turn, answered, turn.answering):
                return None
            return answered.attempt if answered else attempt
        return super().sure_winner(turn)

    def challengers(self, turn: Turn, winner: Voter) -> list[Voter]:
        if strong := _favourite(turn):
            return _big_rivals(turn, strong) if winner is strong and _could_outvote(turn, strong, []) else []
        return ranking.challengers(turn, winner)


def _favourite(turn: Turn) -> Voter | None:
    """The strong worker's best backed reply, unless the gate is off or it is cut off beside whole ones."""
    if not gate.is_armed(turn) or not (samples := turn.samples_of(turn.strong)):
        return None
    strong = ranking.best(turn, lambda voter: (len(turn.tally.backers(voter)),), samples)
    can_ship = not strong.reply.cut_off or all(voter.reply.cut_off for voter in turn.tally.voters)
    return strong if can_ship else None


def _propose_strong(turn: Turn, strong: Voter) -> tuple[Ship, float]:
    backing = {rival: _count_big(turn.tally.backers(rival)) for rival in _big_rivals(turn, strong)}
    if backing and _is_majority_of_big(turn, max(backing.values())):
        return Ship(ranking.best(turn, lambda rival: (backing[rival],), backing), Decision.CONSENSUS), NOW

    def could_change(pending: list[Attempt]) -> bool:
        return strong.reply.cut_off or _could_outvote(turn, strong, pending)

    ship = waiting.ship_by_vote(turn, strong, favoured=True)
    if len(turn.tally.backers(strong)) >= 2 and not could_change(turn.answering):
        return ship, NOW
    return ship, waiting.grace_ends_at(turn, strong, could_change)


def _could_outvote(turn: Turn, strong: Voter | None, pending: list[Attempt]) -> bool:
    """Whether most big workers would share another answer, if all who are `pending` or unsure did."""
    rivals = _big_rivals(turn, strong)
    opposed = max((_count_big(turn.tally.possible_backers(rival, rivals)) for rival in rivals), default=0)
    undecided = sum(not attempt.worker.small and attempt.worker is not turn.strong for attempt in pending)
    return _is_majority_of_big(turn, opposed + undecided)


def _is_majority_of_big(turn: Turn, count: int) -> bool:
    return count > 0 and count > sum(not worker.small for worker in turn.workers) / 2


def _big_rivals(turn: Turn, strong: Voter | None) -> list[Voter]:
    voters = turn.tally.others(strong) if strong else turn.tally.voters
    return [v for v in voters if not v.worker.small and v.worker is not turn.strong and not v.reply.cut_off]


def _count_big(voters: list[Voter]) -> int:
    return len({voter.worker.name for voter in voters if not voter.worker.small})
