"""A turn's votes as trust sees them: what they teach, and the chance that the shipped answer is right."""

from itertools import combinations

from app.agreement import Agreement
from app.decision.attempt import Purpose, Voter
from app.decision.steps import Ship
from app.decision.turn import Turn
from app.pool.track import MIN_VOTERS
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


def backed_voters(turn: Turn) -> dict[str, int]:
    """What each first answer adds to its worker's track record.

    That is 1 if another worker likely backs it, less 1 if it is cut off or no answer. Backing alone
    cannot tell the best two of three workers apart, and the worse one is the likelier to loop.
    """
    tally = turn.tally
    if len(tally.voters) < MIN_VOTERS:
        return {}
    firsts = [voter for voter in tally.voters if voter.attempt.purpose is Purpose.ANSWER]

    def likely_backs(other: Voter, voter: Voter) -> bool:
        make_no_call = turn.traits.offers_tools and not (voter.reply.calls or other.reply.calls)
        return make_no_call or tally.likely_agree(voter, other)

    def credit(voter: Voter) -> int:
        is_backed = any(other.worker is not voter.worker for other in tally.backers(voter)) or any(
            other is not voter and likely_backs(other, voter) for other in firsts
        )
        return is_backed - voter.vote.is_weak

    return {voter.worker.name: credit(voter) for voter in firsts}
