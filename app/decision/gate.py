"""The gate, which holds small workers' answers for the strong worker while that one is at work."""

from itertools import combinations

from app.agreement import Agreement
from app.decision.attempt import Attempt, Status, Voter
from app.decision.policy import Policy
from app.decision.steps import NEVER
from app.decision.turn import Turn


def arms_gate(policy: Policy, *, has_gap: bool) -> bool:
    return has_gap and policy.strong_patience > 0


def is_armed(turn: Turn) -> bool:
    return arms_gate(turn.policy, has_gap=turn.has_gap)


def lets_strong_relay(turn: Turn) -> bool:
    """Whether the strong worker's reply would ship as it is, and without waiting for the others."""
    return is_armed(turn) and not turn.waits_for_all and turn.policy.synthesis != "always"


def patience_ends_at(turn: Turn, attempt: Attempt, patience_s: float | None = None) -> float:
    """Each token starts the patience anew. `strong_limit` ends the wait for a worker that never stops."""
    patience_s = patience_s or turn.policy.strong_patience
    if not patience_s:
        return NEVER
    return min(
        attempt.last_token_at + patience_s, attempt.asked_at + max(turn.policy.strong_limit, patience_s)
    )


def strong_attempt(turn: Turn) -> Attempt | None:
    return turn.first_attempts.get(turn.strong.name)


def expires_at(turn: Turn) -> float:
    strong = strong_attempt(turn)
    return NEVER if turn.waits_for_all or strong is None else patience_ends_at(turn, strong)


def holds(turn: Turn, leader: Voter) -> bool:
    """Whether this answer must wait for the strong worker, patience allowing."""
    strong = strong_attempt(turn)
    if not (is_armed(turn) and strong is not None and strong.running):
        return False
    return is_of_a_held_kind(turn, leader) or (bool(turn.judges) and _judge_could_unite_small(turn, leader))


def _judge_could_unite_small(turn: Turn, leader: Voter) -> bool:
    """The judge is asked once the vote has closed, and could then hand it to small workers."""
    small = [voter for voter in turn.tally.others(leader) if voter.worker.small]
    return any(turn.tally.agreement(a, b) is Agreement.UNSURE for a, b in combinations(small, 2))


def is_of_a_held_kind(turn: Turn, leader: Voter) -> bool:
    is_small = all(voter.worker.small for voter in turn.tally.backers(leader))
    return is_small and (turn.policy.tool_turns == "strong" or is_worth_a_wait(turn, leader))


def is_worth_a_wait(turn: Turn, leader: Voter) -> bool:
    """An agent makes many tool calls for one task, so only a doubtful one is worth a wait for more votes."""
    return not leader.reply.calls or (len(turn.tally.backers(leader)) == 1 and len(turn.tally.voters) > 1)


def strong_is_lost(turn: Turn) -> bool:
    """The strong worker was out, failed, was cut off by a token limit, or ran past its patience."""
    strong = strong_attempt(turn)
    if strong is None:
        return True
    if strong.status is Status.CANCELLED:
        return strong.ended_at is not None and strong.ended_at >= expires_at(turn)
    return not strong.running and all(voter.reply.cut_off for voter in turn.samples_of(turn.strong))
