"""When one worker's tokens go to the caller live, and how such a turn ends."""

from app.decision import gate, second_look
from app.decision.attempt import Attempt, Purpose
from app.decision.steps import NEVER, Cause, Decision, Fail, GiveUp, Ship, Wait
from app.decision.strategies import strategy_of
from app.decision.turn import Turn


def candidate(turn: Turn) -> Attempt | None:
    """The attempt to commit the turn to now, if there is one."""
    policy = turn.policy
    if not turn.traits.live or turn.relayed or policy.safety_critical:
        return None
    strategy = strategy_of(turn)
    if turn.best_draft:
        attempt: Attempt | None = turn.attempts[-1]
    elif strategy.counts_votes and (policy.merge_fields or second_look.could_happen(turn)):
        return None
    else:
        attempt = strategy.sure_winner(turn)
    if attempt is None or not attempt.has_text_to_show:
        return None
    if (voter := turn.voter_of.get(attempt)) and not voter.reply.text:
        return None
    return attempt if turn.answer_count + attempt.running >= turn.quorum else None


def follow(turn: Turn, attempt: Attempt, now: float) -> Ship | Fail | Wait | GiveUp:
    if attempt.running and now < turn.deadline:
        stalled_at = _stalled_at(turn, attempt)
        return Wait(stalled_at) if now < stalled_at else GiveUp([attempt])
    if (voter := turn.voter_of.get(attempt)) is None:
        return Fail(Cause.RELAY_BROKE)
    if attempt.purpose is Purpose.SYNTHESIS:
        return Ship(voter, Decision.SYNTHESIS)
    # The others can only add to the dissent figure, so their grace runs from the first token relayed.
    ready_at = min(turn.deadline, turn.relayed_at + turn.policy.first_answer_grace)
    if turn.answering and len(turn.tally.backers(voter)) < 2 and now < ready_at:
        return Wait(ready_at)
    return strategy_of(turn).ship_sure_winner(turn, voter)


def _stalled_at(turn: Turn, attempt: Attempt) -> float:
    """The strong worker has the same patience as in a turn that is not streamed.

    With tools it has longer: Ollama sends a call only once it is whole, so a pause after text is work.
    """
    others_wait = gate.is_armed(turn) and attempt.purpose is Purpose.ANSWER and turn.tally.voters
    if not others_wait or turn.traits.offers_tools:
        return NEVER
    return attempt.last_token_at + turn.policy.strong_patience
