"""How long a turn can let a call wait for one of its worker's slots."""

import math

from app.decision.gate import arms_gate
from app.decision.policy import Policy
from app.decision.strategies import STRATEGIES
from app.pool.tiers import Lineup, Member


def first_token_patience_s(
    policy: Policy, lineup: Lineup, worker: Member, *, after_tool_result: bool
) -> float:
    """0 for a worker that the turn can do without, and infinity for one that it must have."""
    if policy.wait_for_all or policy.safety_critical:
        return math.inf
    if policy.strategy == "cascade":
        expires = policy.strong_patience > 0 and not worker.cheap and any(m.cheap for m in lineup.members)
    else:
        gated = arms_gate(policy, has_gap=lineup.has_gap) and STRATEGIES[policy.strategy].gated
        expires = gated and not worker.small
    if expires and not (after_tool_result and policy.uses_reducer):
        return policy.strong_patience
    return math.inf if worker.rank == 0 else 0
