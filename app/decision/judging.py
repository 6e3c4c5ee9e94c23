"""When the judge is asked about replies that the rules cannot settle, and for how long the turn waits."""

from app.decision import gate
from app.decision.attempt import Attempt, Purpose, Status, Voter
from app.decision.steps import AskJudge, Dismiss, Wait
from app.decision.turn import Turn
from app.decision.vote import Vote
from app.pool.tiers import Member

# Enough to compare one reply with every other in a pool of 50.
MAX_JUDGE_CALLS = 49


def settle(
    turn: Turn, winner: Voter, challengers: list[Voter], now: float
) -> AskJudge | Wait | Dismiss | None:
    """The next step, or None when the judge has nothing more to add."""
    if not turn.judges or len(turn.tally.groups) < 2:
        return None
    asked = turn.attempts_for(Purpose.JUDGE)
    ends_at = _patience_ends_at(turn, asked, now)
    if running := [attempt for attempt in asked if attempt.running]:
        return Wait(ends_at) if now < ends_at else Dismiss(running)
    # A judge that has failed or run late once is not worth a second wait.
    if now >= ends_at or any(attempt.status is not Status.ANSWERED for attempt in asked):
        return None
    judge = next((worker for worker in turn.judges if not _has_let_down(turn, worker)), None)
    pairs = _pairs_that_matter(turn, winner, challengers)[: MAX_JUDGE_CALLS - len(asked)]
    return AskJudge(judge, pairs) if judge and pairs else None


def _patience_ends_at(turn: Turn, asked: list[Attempt], now: float) -> float:
    """All the calls about one set of votes share one patience. A later vote starts it anew."""
    policy, latest_vote_at = turn.policy, turn.tally.voters[-1].arrived_at
    since = next((each.asked_at for each in asked if each.running or each.asked_at >= latest_vote_at), now)
    patience_s = policy.worker_timeout if policy.safety_critical else policy.judge_patience
    return min(turn.deadline, since + patience_s)


def _has_let_down(turn: Turn, worker: Member) -> bool:
    """It failed or was stuck in this very turn, and would only hold it up again."""
    attempt = turn.first_attempts.get(worker.name)
    if attempt is None:
        return False
    if attempt.status is Status.CANCELLED and attempt.ended_at is not None:
        return attempt.ended_at >= gate.patience_ends_at(turn, attempt)
    return attempt.status in (Status.FAILED, Status.TIMEOUT)


def _pairs_that_matter(turn: Turn, winner: Voter, challengers: list[Voter]) -> list[tuple[Vote, Vote]]:
    """First what decides the dissent. Then, one challenger at a time, what could change the winner."""
    tally = turn.tally
    if pairs := tally.unsettled(winner, tally.others(winner)) or tally.unchecked_backers(winner):
        return pairs
    return next((pairs for voter in challengers if (pairs := tally.unsettled(voter, challengers))), [])
