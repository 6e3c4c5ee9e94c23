"""Asks the most trusted worker again while no one backs its answer."""

from app.decision import gate, ranking
from app.decision.attempt import Purpose, Status
from app.decision.steps import Ask, Dismiss, Wait
from app.decision.turn import Turn
from app.pool.tiers import Member

# An empty or malformed reply is a bad draw. A worker that failed or was late would only do so again.
_WORTH_ANOTHER = (Status.RUNNING, Status.ANSWERED, Status.UNUSABLE)


def most_trusted(turn: Turn) -> Member:
    if turn.has_gap and not turn.weights:
        return turn.strong
    return max(turn.by_strength, key=lambda worker: ranking.standing(turn, worker))


def could_happen(turn: Turn) -> bool:
    # A safety-critical turn is held for a person when it is contested, and one worker's samples must not
    # talk it out of that.
    if not turn.policy.second_look or turn.traits.deterministic or turn.policy.safety_critical:
        return False
    looks, worker = turn.attempts_for(Purpose.SECOND_LOOK), most_trusted(turn)
    samples, first = turn.samples_of(worker), turn.first_attempts.get(worker.name)
    return (
        first is not None
        # With no other voter nothing is contested, and a worker would only be agreeing with itself.
        and any(
            each is not first and each.status in (Status.RUNNING, Status.ANSWERED)
            for each in turn.first_attempts.values()
        )
        and all(attempt.status in _WORTH_ANOTHER for attempt in (first, *looks))
        and sum(not look.running for look in looks) < turn.policy.second_look
        and all(len(turn.tally.backers(sample)) == 1 for sample in samples)
    )


def follow(turn: Turn, now: float) -> Ask | Wait | Dismiss | None:
    """The next step, or None when no further sample is wanted."""
    if not could_happen(turn) or turn.first_attempts[(worker := most_trusted(turn)).name].running:
        return None
    look = next((each for each in turn.attempts_for(Purpose.SECOND_LOOK) if each.running), None)
    if look is None:
        return Ask([worker], Purpose.SECOND_LOOK) if now < turn.deadline else None
    ends_at = min(turn.deadline, gate.patience_ends_at(turn, look, turn.policy.longest_patience))
    return Wait(ends_at) if now < ends_at else Dismiss([look])
