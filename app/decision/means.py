"""Which replies' numbers can be averaged, and in what unit."""

import re

from app.agreement import Answer
from app.agreement.units import Unit
from app.decision.attempt import Voter
from app.decision.turn import Turn

_NUMBER = re.compile(r"\d+(?:[.,]\d+)*")


def numbers_like(turn: Turn, model: Voter) -> dict[Voter, float]:
    """Each whole reply's number in the unit of `model`. `2500 m` counts as `2.5 km`."""
    ours = model.vote.answer
    own = {
        voter: answer.number * factor
        for voter in turn.tally.voters
        if ours
        and (answer := voter.vote.answer)
        and answer.number is not None
        and (factor := _factor(answer, ours))
    }
    agreed = {backer: number for voter, number in own.items() for backer in turn.tally.backers(voter)}
    agreed |= own | dict.fromkeys(turn.tally.backers(model), own[model])
    return {voter: number for voter, number in agreed.items() if not voter.reply.cut_off}


def _factor(theirs: Answer, ours: Answer) -> float | None:
    match theirs.unit, ours.unit:
        case (a, b) if a == b:
            return 1
        case ((Unit() as a, *rest), (Unit() as b, *same)) if a.dimension == b.dimension and rest == same:
            return a.size / b.size
    return None


def differ_only_in_amount(a: Voter, b: Voter) -> bool:
    """Not so for "at most 5 mg" and "at least 6 mg"."""
    ours, theirs = (
        _NUMBER.sub("#", voter.vote.short or "").casefold().rstrip(".").split() for voter in (a, b)
    )
    return ours == theirs or all(
        len(words) <= 2 and words[0].startswith("#") for words in (ours, theirs) if words
    )


def with_unit(turn: Turn, model: Voter, mean: str) -> str:
    """The mean in the words of `model`, where replies use several units and a bare number is ambiguous."""
    units = {voter.vote.answer.unit for voter in turn.tally.voters if voter.vote.answer} - {None}
    worded, count = _NUMBER.subn(lambda _: mean.lstrip("-"), model.vote.short or "")
    return (
        worded if len(units) > 1 and count == 1 and mean.startswith("-") == worded.startswith("-") else mean
    )
