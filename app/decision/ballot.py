"""A turn's votes without their text, and the chance that labels give the shipped answer."""

from itertools import combinations

from app.agreement import Agreement
from app.decision.steps import Ship
from app.decision.turn import Turn
from app.pool.trust import Ballot


def ballot_of(turn: Turn, voted: Ship | None) -> Ballot:
    tally = turn.tally
    groups, voters = tally.groups, tally.voters
    others = tally.others(voted.voter) if voted else []
    pairs = combinations(range(len(groups)), 2)
    return Ballot(
        groups=tuple(tuple(voter.worker.name for voter in group) for group in groups),
        shipped=groups.index(tally.backers(voted.voter)) if voted else None,
        likely=tuple((a, b) for a, b in pairs if tally.likely_agree(groups[a][0], groups[b][0])),
        unsure=tuple(
            v.worker.name for v in others if voted and tally.agreement(voted.voter, v) is Agreement.UNSURE
        ),
        weak=tuple(voter.worker.name for voter in voters if voter.vote.is_weak),
        guessing=tuple(voter.worker.name for voter in voters if voter.vote.is_a_guess),
    )


def p_correct(turn: Turn, voted: Ship) -> float | None:
    """None too for a mean of numbers that differ, since no label speaks of an answer that no worker gave."""
    if not turn.trust.calibration or (voted.mean is not None and len(turn.tally.groups) > 1):
        return None
    return turn.trust.p_correct(ballot_of(turn, voted))
