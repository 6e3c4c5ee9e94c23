"""When an answer in hand may ship: early exit and the grace. Strategies share these rules."""

from collections.abc import Callable

from app.decision import gate
from app.decision.attempt import Attempt, Voter
from app.decision.ranking import Weigh, margin
from app.decision.steps import NOW, Decision, Ship
from app.decision.turn import Turn


def is_unbeatable(turn: Turn, leader: Voter, weigh: Weigh = len) -> bool:
    """Early exit: two give this answer, and those still running can neither overtake nor tie it."""
    return len(turn.tally.backers(leader)) >= 2 and not could_catch_up(turn, leader, turn.answering, weigh)


def could_catch_up(turn: Turn, leader: Voter, pending: list[Attempt], weigh: Weigh = len) -> bool:
    weight = round(weigh(pending), 9)
    return leader.reply.cut_off or weight >= margin(turn, leader, weigh, at_worst=True)


def vote_ends_at(turn: Turn, leader: Voter, weigh: Weigh = len) -> float:
    """When a vote's leader may ship: once it is unbeatable and the gate lets it, else after the grace."""
    if not turn.answering:
        return NOW
    if is_unbeatable(turn, leader, weigh):
        return gate.expires_at(turn) if gate.holds(turn, leader) else NOW
    return grace_ends_at(turn, leader, lambda pending: could_catch_up(turn, leader, pending, weigh))


def grace_ends_at(
    turn: Turn, leader: Voter, could_change: Callable[[list[Attempt]], bool], *, gated: bool = True
) -> float:
    """`could_change` says whether the votes of some running workers could displace the leader."""
    policy = turn.policy
    held = gated and gate.holds(turn, leader)
    writers = [
        attempt
        for attempt in turn.answering
        if attempt.first_token_at is not None and not (held and attempt.worker is turn.strong)
    ]
    grace_s = policy.first_answer_grace
    if writers and gate.is_worth_a_wait(turn, leader) and could_change(writers):
        grace_s = max(grace_s, policy.draft_patience)
    return max(turn.tally.voters[0].arrived_at + grace_s, gate.expires_at(turn) if held else NOW)


def ship_by_vote(turn: Turn, voter: Voter, *, favoured: bool = False, weigh: Weigh = len) -> Ship:
    """Name the decision for a voter. `favoured` says that it would ship without a majority too."""
    if len(turn.tally.voters) > 1 and margin(turn, voter, weigh) > 0:
        return Ship(voter, Decision.CONSENSUS)
    return Ship(voter, Decision.STRONG if favoured else Decision.BEST_AVAILABLE)
