"""The cheap workers first, and a dear one only if they are not unanimous."""

from app.agreement import Agreement
from app.decision import gate, ranking, waiting
from app.decision.attempt import Attempt, Status
from app.decision.steps import NEVER, NOW, Ship
from app.decision.strategies.base import Strategy
from app.decision.turn import Turn
from app.pool.tiers import Member


class Cascade(Strategy):
    def recruit(self, turn: Turn) -> tuple[list[Member], float]:
        unasked = turn.unasked
        if not _has_cheap_workers(turn) or turn.policy.safety_critical:
            return unasked, NOW
        if cheap := [worker for worker in unasked if worker.cheap]:
            return cheap, NOW
        if _called_in(turn):
            return [], NEVER
        return unasked[:1], _escalates_at(turn)

    def propose(self, turn: Turn) -> tuple[Ship, float]:
        dear = _called_in(turn)
        favourite = dear.worker if dear else None
        leader = ranking.best(turn, lambda voter: (voter.worker is favourite, *ranking.support(turn, voter)))
        ship = waiting.ship_by_vote(turn, leader, favoured=leader.worker is favourite)
        if dear and dear.running:
            return ship, gate.patience_ends_at(turn, dear)
        if dear is None and turn.unasked:
            return ship, NEVER
        if leader.worker is favourite or waiting.is_unbeatable(turn, leader):
            return ship, NOW
        return ship, waiting.grace_ends_at(turn, leader, lambda _: True, gated=False)

    def sure_winner(self, turn: Turn) -> Attempt | None:
        return (not turn.waits_for_all and _called_in(turn)) or super().sure_winner(turn)

    def judge_could_spare_recruits(self, turn: Turn) -> bool:
        return not turn.answering and not _is_contested(turn) and turn.answer_count >= _votes_needed(turn)

    def misses_strong(self, turn: Turn) -> bool:
        return not _is_unanimous(turn) and gate.strong_is_lost(turn)


def _has_cheap_workers(turn: Turn) -> bool:
    return any(worker.cheap for worker in turn.workers)


def _called_in(turn: Turn) -> Attempt | None:
    """The dear worker's attempt that the turn has escalated to, unless it has failed."""
    if not _has_cheap_workers(turn):
        return None
    attempts = (turn.first_attempts.get(worker.name) for worker in turn.by_strength if not worker.cheap)
    return next(
        (each for each in attempts if each and each.status in (Status.RUNNING, Status.ANSWERED)), None
    )


def _votes_needed(turn: Turn) -> int:
    """One answer alone is no evidence, so it does not count as unanimous."""
    return max(2, turn.quorum)


def _is_contested(turn: Turn) -> bool:
    """No further vote and no verdict of the judge could make the cheap workers unanimous."""
    voters = turn.tally.voters
    return any(voter.reply.cut_off for voter in voters) or any(
        turn.tally.agreement(ours[0], theirs[0]) is Agreement.DIFFERENT
        for ours in turn.tally.groups
        for theirs in turn.tally.groups
    )


def _is_unanimous(turn: Turn) -> bool:
    return (
        len(turn.tally.groups) == 1 and turn.answer_count >= _votes_needed(turn) and not _is_contested(turn)
    )


def _escalates_at(turn: Turn) -> float:
    voters = turn.tally.voters
    if _is_contested(turn) or len(voters) + len(turn.answering) < _votes_needed(turn):
        return NOW
    if not turn.answering:
        return NEVER if _is_unanimous(turn) else NOW
    if turn.waits_for_all:
        return NEVER
    if voters:
        return waiting.grace_ends_at(turn, voters[0], lambda _: True, gated=False)
    writing = any(attempt.first_token_at is not None for attempt in turn.answering)
    return NEVER if writing else turn.started_at + turn.policy.draft_patience
