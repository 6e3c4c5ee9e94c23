"""Which answer leads, by how much, and how ties are broken."""

from collections.abc import Callable, Iterable, Sequence

from app.decision import weights
from app.decision.attempt import Attempt, Voter
from app.decision.turn import Turn
from app.pool.tiers import Member
from app.pool.track import NO_RECORD
from app.pool.trust import LIKELY_SHARE

Weigh = Callable[[Sequence[Attempt]], float]
"""How much the votes of some attempts count for together. `len` gives each one vote."""


def weight_of(voters: Iterable[Voter], weigh: Weigh) -> float:
    return round(weigh([voter.attempt for voter in voters]), 9)


def support(turn: Turn, voter: Voter, weigh: Weigh = len) -> tuple[float, float]:
    """Whether to call a tool is voted on first, so the weight of an answer's side comes before its own."""
    side = weight_of(_on_side_of(voter, turn.tally.voters), weigh) if turn.traits.offers_tools else 0
    return side, weight_of(turn.tally.backers(voter), weigh)


def margin(turn: Turn, voter: Voter, weigh: Weigh = len, *, at_worst: bool = False) -> float:
    """How far this answer is ahead. `at_worst` supposes that rivals who may agree with each other do."""
    tally = turn.tally
    backing, others = weight_of(tally.backers(voter), weigh), tally.others(voter)
    if not others:
        return backing
    rivals = _on_side_of(voter, others)
    rival_groups = [group for group in tally.groups if group[0] in rivals]
    if at_worst:
        rival_groups = [tally.possible_backers(group[0], rivals) for group in rival_groups]
    lead_on_its_side = backing - max((weight_of(group, weigh) for group in rival_groups), default=0)
    lead_of_its_side = backing + 2 * weight_of(rivals, weigh) - weight_of(others, weigh)
    return round(min(lead_on_its_side, lead_of_its_side), 9)


def challengers(turn: Turn, voter: Voter, weigh: Weigh = len) -> list[Voter]:
    """The other voters, if they could tie or overtake this answer by agreeing with each other."""
    return turn.tally.others(voter) if margin(turn, voter, weigh, at_worst=True) <= 0 else []


def _on_side_of(voter: Voter, voters: list[Voter]) -> list[Voter]:
    """Those that call a tool if this voter does, and those that reply in text if it does not."""
    return [other for other in voters if bool(other.reply.calls) == bool(voter.reply.calls)]


def leader(turn: Turn, weigh: Weigh = len) -> Voter:
    """The best backed answer. Where unsure voters could overturn it, the rules' best guess places them."""
    tally = turn.tally
    if len(tally.voters) == 1:
        return tally.voters[0]
    ahead = best(turn, lambda voter: support(turn, voter, weigh))
    if ahead.reply.calls and (objectors := _trusted_objectors(turn)):
        return best(turn, lambda voter: support(turn, voter, weigh), objectors)
    if not tally.has_unsure or margin(turn, ahead, weigh, at_worst=True) > 0:
        return ahead

    def likely_support(voter: Voter) -> tuple[float, float]:
        side, backing = support(turn, voter, weigh)
        # A vague reply gets no backing from two that differ, as `5` from `5 mg` and `5 g`.
        likely: list[Voter] = []
        for other in tally.others(voter):
            if tally.likely_agree(voter, other) and tally.possible_backers(other, likely) == likely:
                likely.append(other)
        return side, round(backing + LIKELY_SHARE * weight_of(likely, weigh), 9)

    return best(turn, likely_support)


def _trusted_objectors(turn: Turn) -> list[Voter]:
    """The text replies, if no two workers make the same call and one that makes none is the most trusted.

    Small models call a tool even where none fits, and each then makes up its own call. On recorded requests,
    letting such calls outvote the best model's text cost 3 points.
    """
    texts = [voter for voter in turn.tally.voters if not (voter.reply.calls or voter.reply.cut_off)]
    calls = [group for group in turn.tally.groups if group[0].reply.calls]
    if not texts or any(len(group) > 1 for group in calls):
        return []
    is_trusted = max(standing(turn, v.worker) for v in texts) > max(
        standing(turn, g[0].worker) for g in calls
    )
    return texts if is_trusted else []


def standing(turn: Turn, worker: Member) -> tuple[float, float]:
    """How far a worker is trusted: by labels, and failing those by its track record."""
    return weights.of_worker(turn, worker) if turn.weights else 0, turn.track_record.get(
        worker.name, NO_RECORD
    )


def best(
    turn: Turn, merit: Callable[[Voter], tuple[float, ...]], among: Iterable[Voter] | None = None
) -> Voter:
    """The voter of greatest merit. A cut-off reply loses to any whole one, whatever its merit."""
    voters = list(turn.tally.voters if among is None else among)
    if len(voters) == 1:
        return voters[0]
    ranks = {voter: (not voter.reply.cut_off, merit(voter)) for voter in voters}
    top = max(ranks.values())
    tied = {voter: _tie_break(turn, voter) for voter in voters if ranks[voter] == top}
    # The tie-break settles the answer. Of the replies that likely give it, the caller gets the fittest.
    tally, first = turn.tally, max(tied, key=tied.__getitem__)
    backers = (voter for voter in tied if voter in tally.backers(first) or tally.likely_agree(first, voter))
    return max(backers, key=lambda voter: (voter.vote.fitness, tied[voter]))


def _tie_break(turn: Turn, voter: Voter) -> tuple[float, ...]:
    """An answer beats none, and two workers one that was asked twice. Then form, firmness, trust and size."""
    vote, worker = voter.vote, voter.worker
    return (
        vote.gives_an_answer,
        len({backer.worker.name for backer in turn.tally.backers(voter)}),
        not vote.lacks_form,
        not vote.is_a_guess,
        *standing(turn, worker),
        -worker.rank,
    )
