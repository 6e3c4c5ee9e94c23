"""When an answer in hand may ship: the gate, early exit and the grace. Strategies share these rules."""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING

from app.decision.seat import Seat
from app.decision.steps import Decision, Ship
from app.decision.tally import Weigh
from app.decision.turn import Turn

if TYPE_CHECKING:
    from app.decision.policy import Policy

NOW = -math.inf
NEVER = math.inf


def arms_gate(policy: "Policy", *, has_gap: bool) -> bool:
    return has_gap and policy.strong_patience > 0


def gate_is_armed(turn: Turn) -> bool:
    return arms_gate(turn.policy, has_gap=turn.has_gap)


def gate_expires_at(turn: Turn) -> float:
    return NEVER if turn.waits_for_all else turn.started_at + turn.policy.strong_patience


def gate_holds(turn: Turn, leader: Seat) -> bool:
    """Whether this answer is of the kind that must wait for the strong worker, patience allowing."""
    backers = turn.tally.backers(leader)
    if not (gate_is_armed(turn) and turn.strong.running and all(seat.small for seat in backers)):
        return False
    if not leader.vote.reply.calls or turn.policy.tool_turns == "strong":
        return True
    # An agent makes many calls for one task, so only a doubtful one is worth the wait.
    return len(backers) == 1 and len(turn.tally.voters) > 1


def is_unbeatable(turn: Turn, leader: Seat, weigh: Weigh = len) -> bool:
    """Early exit: two give this answer, and those still running can neither overtake nor tie it."""
    return (
        len(turn.tally.backers(leader)) >= 2
        and not leader.vote.reply.cut_off
        and not could_catch_up(turn, leader, turn.running, weigh)
    )


def could_catch_up(turn: Turn, leader: Seat, seats: list[Seat], weigh: Weigh = len) -> bool:
    return leader.vote.reply.cut_off or round(weigh(seats), 9) >= turn.tally.margin(leader, weigh)


def grace_ends_at(
    turn: Turn, leader: Seat, could_change: Callable[[list[Seat]], bool], *, gated: bool = True
) -> float:
    """`could_change` says whether the votes of some running workers could displace the leader."""
    policy = turn.policy
    held = gated and gate_holds(turn, leader)
    writers = [s for s in turn.running if s.writing_since is not None and not (held and s is turn.strong)]
    grace_s = policy.first_answer_grace
    if writers and not leader.vote.reply.calls and could_change(writers):
        grace_s = max(grace_s, policy.draft_patience)
    return max((turn.first_answer_at or 0) + grace_s, gate_expires_at(turn) if held else NOW)


def ship_by_vote(turn: Turn, seat: Seat, *, favoured: bool = False, weigh: Weigh = len) -> Ship:
    """Name the decision for a seat. `favoured` says that it would ship without a majority too."""
    if len(turn.tally.voters) > 1 and turn.tally.margin(seat, weigh) > 0:
        return Ship(seat, Decision.CONSENSUS)
    return Ship(seat, Decision.STRONG if favoured else Decision.BEST_AVAILABLE)
