"""Whether enough workers have voted, whom to ask if not, and why a turn fails when they never do."""

from app.chat.reply import UNFIT, Fault
from app.decision.attempt import Voter
from app.decision.steps import NEVER, Ask, Cause, Decision, Ending, Fail, Ship, Wait
from app.decision.turn import Turn
from app.decision.vote import Unusable, unexamined

# A guess: less than the first pause of a client that is told to retry.
_SHORT_REST_S = 0.25


def is_met(turn: Turn) -> bool:
    if turn.answer_count < turn.quorum:
        return False
    return not turn.needs_strong_vote or bool(turn.samples_of(turn.strong))


def seek(turn: Turn, now: float) -> Ask | Wait | Ending:
    if _is_lost(turn):
        return give_up(turn)
    reserves = turn.reserves[: max(1, turn.quorum - turn.answer_count)]
    if not turn.answering:
        ending = give_up(turn)
        bad_request = isinstance(ending, Fail) and ending.failure and ending.failure.fault is Fault.REFUSED
        if bad_request:
            return ending
        return Ask(reserves, last_resort=True) if reserves else _after_a_rest(turn, now) or ending
    # A stream that never ends is no better than a silent one, so reserves come in after as long.
    reinforce_at = turn.started_at + turn.policy.worker_timeout if reserves and not turn.reducing else NEVER
    return Ask(reserves, last_resort=True) if now >= reinforce_at else Wait(reinforce_at)


def _after_a_rest(turn: Turn, now: float) -> Ask | Wait | None:
    """A worker that was skipped for a `Retry-After` is asked if its rest is over, or all but."""
    rests = {
        worker: turn.started_at + why.retry_after_s
        for worker in turn.by_strength
        if (why := turn.skipped.get(worker.name)) and why.retry_after_s
    }
    worker = min(rests, key=rests.__getitem__, default=None)
    if worker is None or rests[worker] > now + _SHORT_REST_S:
        return None
    return Wait(rests[worker]) if now < rests[worker] else Ask([worker], last_resort=True)


def _is_lost(turn: Turn) -> bool:
    """Known early only once there is an answer, since with none the turn fails for another cause."""
    if not turn.tally.voters:
        return False
    too_few = turn.answer_count + len(turn.answering) + len(turn.reserves) < turn.quorum
    return too_few or (turn.needs_strong_vote and turn.failure_of(turn.strong) is not None)


def give_up(turn: Turn) -> Ending:
    return Fail(Cause.NO_QUORUM) if turn.tally.voters else _stopped_short(turn) or _explain(turn)


def _stopped_short(turn: Turn) -> Ship | None:
    """A token limit or a filter left no usable reply. A retry would too, so the caller is shown why."""
    if turn.policy.safety_critical:
        return None
    for attempt in sorted(turn.attempts, key=lambda attempt: attempt.worker.rank):
        outcome = attempt.outcome
        if isinstance(outcome, Unusable) and outcome.reply.cut_off and not outcome.reply.calls:
            voter = Voter(attempt, unexamined(outcome.reply), attempt.last_byte_at)
            return Ship(voter, Decision.BEST_AVAILABLE)
    return None


def _explain(turn: Turn) -> Fail:
    failures = [failure for worker in turn.by_strength if (failure := turn.failure_of(worker))]
    # What a worker that was never asked would have said is unknown, so it does not sway the cause.
    asked = (turn.first_attempts.get(worker.name) for worker in turn.by_strength)
    tried = [attempt for attempt in asked if attempt and attempt.fault not in UNFIT]
    throttled = [failure for failure in failures if failure.fault is Fault.THROTTLED]
    if throttled and all(attempt.fault is Fault.THROTTLED for attempt in tried):
        return Fail(Cause.THROTTLED, min(throttled, key=lambda failure: failure.retry_after_s or 0))
    if not tried and any(failure.fault not in UNFIT for failure in failures):
        return Fail(Cause.NO_ANSWER)  # one that might have taken the request is out
    if not tried:
        too_small = [failure for failure in failures if failure.fault is Fault.NO_ROOM]
        if too_small:
            return Fail(Cause.OVERFLOW, max(too_small, key=lambda failure: failure.context_length or 0))
        return Fail(Cause.REFUSED, next(iter(failures), None))
    if all(attempt.fault is Fault.REFUSED for attempt in tried):
        return Fail(Cause.REFUSED, tried[0].failure)
    return Fail(Cause.NO_ANSWER)
