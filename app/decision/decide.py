"""The one entry to the core: given what has arrived and the time, what to do next.

A turn gathers votes, perhaps relaying one reply meanwhile. It then refines them with the judge and second
looks, and at last ships, has one answer synthesised from the drafts, or pauses for a review.
"""

from app.chat.reply import Fault
from app.decision import (
    fields,
    gate,
    judging,
    quorum,
    ranking,
    relay,
    review,
    second_look,
    synthesis,
    waiting,
)
from app.decision.attempt import Attempt
from app.decision.steps import (
    NEVER,
    NOW,
    Ask,
    Cause,
    CloseVote,
    Fail,
    GiveUp,
    Relay,
    Review,
    Ship,
    Step,
    Wait,
)
from app.decision.strategies import Strategy, strategy_of
from app.decision.turn import Turn


def decide(turn: Turn, now: float) -> Step:
    if turn.caller_left:
        return Fail(Cause.CALLER_LEFT)
    if turn.under_review:
        return review.follow(turn, now)
    give_up_at = _give_up_times(turn)
    if silent := [attempt for attempt, at in give_up_at.items() if now >= at]:
        return GiveUp(silent)

    step: Step
    if turn.relayed:
        step = relay.follow(turn, turn.relayed, now)
        if isinstance(step, Ship) and not turn.best_draft:
            step = _refine(turn, step, now) or _check_fields(turn) or step
    elif turn.best_draft:
        step = synthesis.follow(turn, turn.best_draft, now)
    else:
        step = _gather(turn, strategy_of(turn), now)
    if not isinstance(step, Wait):
        return step
    if attempt := relay.candidate(turn):
        return Relay(attempt)
    return Wait(min(step.until, turn.deadline, *give_up_at.values()))


def _give_up_times(turn: Turn) -> dict[Attempt, float]:
    silence_s = turn.policy.worker_timeout
    # A busy server can send keep-alives for ten minutes. They are no reason to keep the next worker waiting.
    if turn.reducing and not turn.relayed and turn.reserves:
        return {attempt: attempt.last_token_at + silence_s for attempt in turn.unfinished}
    return {attempt: attempt.last_byte_at + silence_s for attempt in turn.unfinished if not attempt.queued}


def _gather(turn: Turn, strategy: Strategy, now: float) -> Step:
    if turn.has_gap and (failure := turn.failure_of(turn.by_strength[0])) and failure.fault is Fault.NO_ROOM:
        # Left to the small workers, a long task would get worse unnoticed. An error makes the agent compact.
        return Fail(Cause.OVERFLOW, failure)

    timed_out = now >= turn.deadline
    recruits, recruit_at = strategy.recruit(turn)
    if not recruits or timed_out or turn.vote_is_closed:
        recruit_at = NEVER
    if now >= recruit_at:
        could_spare = strategy.judge_could_spare_recruits(turn)
        return (could_spare and judging.settle(turn, ranking.leader(turn), [], now)) or Ask(recruits)

    if timed_out and turn.stopping and turn.policy.safety_critical and turn.answering:
        return Fail(Cause.NO_QUORUM)  # a restart is no reason to ship without hearing everyone
    if not quorum.is_met(turn):
        step = quorum.give_up(turn) if timed_out else quorum.seek(turn, now)
        return Wait(min(step.until, recruit_at)) if isinstance(step, Wait) else step

    ship, ready_at = strategy.propose(turn)
    if (
        turn.answering
        and not timed_out
        and now < (ready_at := max(ready_at, _not_before(turn, strategy, ship)))
    ):
        return Wait(min(ready_at, recruit_at))
    return _refine(turn, ship, now) or _check_fields(turn) or _conclude(turn, strategy, ship, now)


def _not_before(turn: Turn, strategy: Strategy, ship: Ship) -> float:
    """Reasons to wait for running workers that hold under every strategy."""
    if turn.waits_for_all:
        return NEVER
    # A caller that streams would be reading this reply by now, and the winner must not depend on that.
    winner = strategy.sure_winner(turn)
    if winner and winner.running and winner.has_text_to_show:
        return gate.patience_ends_at(turn, winner)
    if turn.policy.merge_fields and strategy.gated and not waiting.is_unbeatable(turn, ship.voter):
        return waiting.grace_ends_at(turn, ship.voter, lambda _: True, gated=False)
    return NOW


def _refine(turn: Turn, ship: Ship, now: float) -> Step | None:
    """The judge's next step, else that of a second look. None when nothing could make the votes clearer."""
    step: Step | None = None
    strategy = strategy_of(turn)
    is_rewritten = ship.mean is not None or (
        turn.policy.merge_fields and fields.fields_of(ship.voter) is not None
    )
    if turn.judges and not is_rewritten:
        challengers = [] if turn.relayed else strategy.challengers(turn, ship.voter)
        step = judging.settle(turn, ship.voter, challengers, now)
    if step is None and strategy.counts_votes and not turn.relayed:
        step = second_look.follow(turn, now)
    # A worker that is still answering may be the judge, with no slot free for a second call.
    return CloseVote() if step and not turn.vote_is_closed else step


def _check_fields(turn: Turn) -> Fail | None:
    return Fail(Cause.NO_SUCH_FIELD) if turn.policy.vote_on and fields.missing_fields(turn) else None


def _conclude(turn: Turn, strategy: Strategy, ship: Ship, now: float) -> Step:
    if turn.policy.merge_fields and strategy.counts_votes and ship.mean is None:
        ship = fields.merge(turn, ship)
    step: Step | None = None
    if turn.policy.safety_critical:
        step = Review(ship) if review.needs_a_person(turn, ship) else None
    elif strategy.synthesizes and now < turn.deadline:
        step = synthesis.plan(turn, ship)
    return CloseVote() if step and not turn.vote_is_closed else step or ship
