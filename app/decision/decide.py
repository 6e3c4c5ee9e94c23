"""The one entry to the core: given what has arrived and the time, what to do next."""

from app.chat.reply import UNFIT, Fault
from app.decision import synthesis
from app.decision.dissent import dissent, needs_review
from app.decision.seat import Seat
from app.decision.steps import Ask, Cause, Decision, Fail, GiveUp, Relay, Review, Ship, Step, Wait
from app.decision.strategies import STRATEGIES
from app.decision.strategies.base import Strategy
from app.decision.strategies.reducer import Reducer
from app.decision.turn import Turn
from app.decision.waiting import NEVER

_REDUCER = Reducer()


def strategy_of(turn: Turn) -> Strategy:
    return _REDUCER if turn.reducing else STRATEGIES[turn.policy.strategy]


def decide(turn: Turn, now: float) -> Step:
    give_up_at = _give_up_times(turn)
    if silent := [seat for seat, at in give_up_at if now >= at]:
        return GiveUp(silent)

    step: Step
    if turn.relayed:
        step = _follow_relay(turn, turn.relayed, now)
    elif turn.synthesis:
        step = synthesis.follow(turn, turn.synthesis, now)
    else:
        step = _gather(turn, now)
    if not isinstance(step, Wait):
        return step
    if seat := _relayable(turn):
        return Relay(seat)
    return Wait(min(step.until, turn.deadline, *(at for _, at in give_up_at)))


def _give_up_times(turn: Turn) -> list[tuple[Seat, float]]:
    silence_s = turn.policy.worker_timeout
    # A busy server can send keep-alives for ten minutes. They are no reason to keep the next worker waiting.
    if turn.reducing and not turn.relayed and turn.reserves:
        return [(seat, seat.wrote_at + silence_s) for seat in turn.running]
    return [(seat, seat.heard_at + silence_s) for seat in turn.running if not seat.queued]


def _gather(turn: Turn, now: float) -> Step:
    strongest = turn.by_strength[0]
    if turn.has_gap and strongest.fault is Fault.NO_ROOM:
        # Left to the small workers, a long task would get worse unnoticed. An error makes the agent compact.
        return Fail(Cause.OVERFLOW, strongest.failure)

    strategy = strategy_of(turn)
    timed_out = now >= turn.deadline
    recruits, recruit_at = strategy.recruit(turn)
    if not recruits or timed_out:
        recruit_at = NEVER
    if now >= recruit_at:
        return Ask(recruits)

    if not _has_quorum(turn):
        step = _explain(turn) if timed_out else _seek_quorum(turn, now)
        return Wait(min(step.until, recruit_at)) if isinstance(step, Wait) else step

    ship, ready_at = strategy.propose(turn)
    if turn.waits_for_all:
        ready_at = NEVER
    if turn.running and not timed_out and now < ready_at:
        return Wait(min(ready_at, recruit_at))
    if turn.policy.safety_critical:
        return Review(ship) if _needs_a_person(turn, ship) else ship
    return (strategy.synthesizes and not timed_out and synthesis.plan(turn, ship)) or ship


def _seek_quorum(turn: Turn, now: float) -> Ask | Wait | Fail:
    if _quorum_is_lost(turn):
        return _explain(turn)
    reserves = turn.reserves[: max(1, turn.quorum - len(turn.tally.voters))]
    if not turn.running:
        fail = _explain(turn)
        bad_request = fail.failure is not None and fail.failure.fault is Fault.REFUSED
        return Ask(reserves) if reserves and not bad_request else fail
    # A stream that never ends is no better than a silent one, so reserves come in after as long.
    reinforce_at = turn.started_at + turn.policy.worker_timeout if reserves and not turn.reducing else NEVER
    return Ask(reserves) if now >= reinforce_at else Wait(reinforce_at)


def _has_quorum(turn: Turn) -> bool:
    return len(turn.tally.voters) >= turn.quorum and (turn.strong.answered or not turn.needs_strong_vote)


def _quorum_is_lost(turn: Turn) -> bool:
    """Known early only once there is an answer, since with none the turn fails for another cause."""
    voters = len(turn.tally.voters)
    too_few = voters + len(turn.running) + len(turn.reserves) < turn.quorum
    return voters > 0 and (too_few or (turn.needs_strong_vote and turn.strong.failure is not None))


def _needs_a_person(turn: Turn, ship: Ship) -> bool:
    return needs_review(turn, dissent(turn, ship)) or (turn.has_gap and _small_outvote_strong(turn, ship))


def _small_outvote_strong(turn: Turn, ship: Ship) -> bool:
    """They give another answer than the strong worker, and it has more votes or is the one picked."""
    tally, strong = turn.tally, turn.strong
    return any(
        len(tally.backers(seat)) > len(tally.backers(strong)) or tally.agree(seat, ship.seat)
        for seat in tally.opponents(strong)
        if seat.small
    )


def _explain(turn: Turn) -> Fail:
    if turn.tally.voters:
        return Fail(Cause.NO_QUORUM)
    failures = [seat.failure for seat in turn.by_strength if seat.failure]
    # What a worker that was never asked would have said is unknown, so it does not sway the cause.
    tried = [s for s in turn.by_strength if s.asked_at is not None and s.fault not in UNFIT]
    if not tried and any(failure.fault not in UNFIT for failure in failures):
        return Fail(Cause.NO_ANSWER)  # one that might have taken the request is out
    if not tried:
        unfit = [failure for failure in failures if failure.fault is Fault.NO_ROOM]
        if unfit:
            return Fail(Cause.OVERFLOW, max(unfit, key=lambda failure: failure.context_length or 0))
        return Fail(Cause.REFUSED, next((f for f in failures if f.fault in UNFIT), None))
    if all(seat.fault is Fault.REFUSED for seat in tried):
        return Fail(Cause.REFUSED, tried[0].failure)
    if all(seat.fault is Fault.THROTTLED for seat in tried):
        throttled = (failure for failure in failures if failure.fault is Fault.THROTTLED)
        return Fail(Cause.THROTTLED, min(throttled, key=lambda failure: failure.retry_after_s or 0))
    return Fail(Cause.NO_ANSWER)


def _relayable(turn: Turn) -> Seat | None:
    if not turn.traits.live or turn.relayed or turn.policy.safety_critical:
        return None
    seat = turn.synthesis.author if turn.synthesis else strategy_of(turn).sure_winner(turn)
    if seat is None or not seat.visible or (seat.answered and not seat.vote.reply.text):
        return None
    return seat if len(turn.tally.voters) + seat.running >= turn.quorum else None


def _follow_relay(turn: Turn, seat: Seat, now: float) -> Step:
    if seat.running and now < turn.deadline:
        return Wait(NEVER)
    if not seat.answered:
        return Fail(Cause.RELAY_BROKE)
    if turn.synthesis:
        return Ship(seat, Decision.SYNTHESIS)
    # The others can only add to the dissent figure, so their grace runs from the first token relayed.
    ready_at = min(turn.deadline, turn.relayed_at + turn.policy.first_answer_grace)
    if turn.running and len(turn.tally.backers(seat)) < 2 and now < ready_at:
        return Wait(ready_at)
    return strategy_of(turn).ship_sure_winner(turn, seat)
