"""Compares two answers that have been read."""

from app.agreement.code import Code
from app.agreement.dates import Moment
from app.agreement.fact import Fact
from app.agreement.model import AGREEMENT_THRESHOLD, Agreement, Answer, Claim, Exact
from app.agreement.prose import Prose
from app.agreement.quantities import Quantity


def compare(a: Answer, b: Answer) -> Agreement:
    if a.reply != b.reply and (isinstance(a.claim, Prose) or isinstance(b.claim, Prose)):
        return Agreement.UNSURE
    return Agreement.SAME if similarity(a, b) >= AGREEMENT_THRESHOLD else Agreement.DIFFERENT


def likeness(a: Answer, b: Answer) -> float:
    return similarity(a, b)


def similarity(a: Answer, b: Answer) -> float:
    """From 0 to 1, and symmetric. Only long prose gets anything between."""
    if a.reply == b.reply:
        return 1.0
    if a.claim is None or b.claim is None:
        return 0.0
    if type(a.claim) is type(b.claim):
        return a.claim.compare(b.claim)
    return float(_also_says(a.claim, b.claim) or _also_says(b.claim, a.claim))


def _also_says(claim: Claim, other: Claim) -> bool:
    """The few cases in which answers of two kinds are the same answer."""
    match claim, other:
        case Code(), _:
            return claim.short == other.short
        case Moment(), Quantity():
            return claim.year == other.value and other.unit is None
        case Exact(), Quantity():
            return claim.key == other.short
        case Exact(), Fact():
            return not other.denied and claim.short.lower() == other.short.lower()
        case Fact(), Quantity():
            return (
                not claim.denied and not claim.listed and claim.wording[:1] == (other.short,)
            )  # "403 Forbidden"
        case Prose(), Exact():
            return claim.verdict == other
        case Prose(), Fact():
            return not other.denied and all(map(claim.opens_with, other.phrases))
    return False
