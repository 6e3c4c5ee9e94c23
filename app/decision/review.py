"""Whether an answer needs a person's look, and what a person's verdict does to a paused turn."""

from app.decision.attempt import Voter
from app.decision.ballot import p_correct
from app.decision.dissent import Dissent, measure
from app.decision.steps import Cause, Decision, Fail, Ship, Wait
from app.decision.turn import Turn


def is_contested(turn: Turn, dissent: Dissent) -> bool:
    return dissent.at_worst is not None and dissent.at_worst > turn.policy.dissent_threshold


def is_too_risky(chance: float | None, max_error: float | None) -> bool:
    return chance is not None and max_error is not None and round(1 - chance, 9) > max_error


def is_flagged(turn: Turn, dissent: Dissent, chance: float | None) -> bool:
    """`max_error` takes the place of the dissent threshold, once the chance of being right is known."""
    if chance is None or turn.policy.max_error is None:
        return is_contested(turn, dissent)
    return is_too_risky(chance, turn.policy.max_error)


def needs_a_person(turn: Turn, ship: Ship) -> bool:
    """For a safety-critical turn, which with a quality gap always has the strong worker's vote."""
    dissent = measure(turn, ship)
    if is_contested(turn, dissent) or is_too_risky(p_correct(turn, ship), turn.policy.max_error):
        return True
    # A mean can lie close to numbers that all differ, and an answer that was cut off is not known.
    if ship.voter.reply.cut_off or (
        ship.mean is not None and is_contested(turn, measure(turn, Ship(ship.voter, ship.decision)))
    ):
        return True
    if not turn.has_gap:
        return False
    strong = turn.samples_of(turn.strong)[0]
    # A mean or a merged record is nobody's reply, so it needs the strong worker's own agreement.
    rewritten = ship.mean is not None or ship.merged is not None
    return (
        strong.reply.cut_off
        or (rewritten and not dissent.agrees[strong])
        or _small_outvote_strong(turn, strong, ship)
    )


def _small_outvote_strong(turn: Turn, strong: Voter, ship: Ship) -> bool:
    """They give another answer than the strong worker, and it is the one picked or may have more votes."""
    tally, others = turn.tally, turn.tally.others(strong)
    return any(
        voter in tally.backers(ship.voter)
        or len(tally.possible_backers(voter, others)) > len(tally.backers(strong))
        for voter in others
        if voter.worker.small
    )


def follow(turn: Turn, now: float) -> Ship | Fail | Wait:
    if turn.reviewed is not None:
        picked = next((v for v in turn.tally.voters if v.worker.name == turn.reviewed.worker), None)
        return Ship(picked, Decision.REVIEW) if picked else Fail(Cause.REJECTED)
    ends_at = turn.paused_at + turn.policy.review_timeout
    return Fail(Cause.UNREVIEWED) if turn.stopping or now >= ends_at else Wait(ends_at)
