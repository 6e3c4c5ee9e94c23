"""Signs inside a reply that it is a guess, or hard for the caller to use. They only settle ties."""

from app.agreement.evasion import is_hedged
from app.agreement.model import Claim, Question
from app.agreement.quantities import Quantity
from app.agreement.stated import stated_answer
from app.agreement.structured import Document
from app.agreement.text import clean

_BARE_CHARS = 40  # too short to hold any working
_WORKING_CHARS = 200  # a reply this long to a short answer holds the working too; a guess


def is_doubtful(question: Question, reply: str, claim: Claim | None, document: Document | None) -> bool:
    if len(reply) < _BARE_CHARS and question.wants_working:
        return True
    if claim and question.options and not document and len(reply) > _WORKING_CHARS:
        # Working that never names its letter was matched to an option by its words alone.
        return claim.short not in (stated_answer(reply) or reply[:10] + reply[-10:])
    if isinstance(claim, Quantity):
        if question.counted and not claim.unit and (claim.value < 0 or claim.value % 1):
            return True  # 2.67 people
        if document and len(reply) > _WORKING_CHARS and question.numbers:
            return _comes_from_nowhere(claim, reply)
    return is_hedged(clean(reply[:_WORKING_CHARS]))


def is_off_format(question: Question, reply: str, document: Document | None) -> bool:
    if document:
        return not document.is_valid
    return bool(question.forms) and not any(form in reply.lower() for form in question.forms)


def _comes_from_nowhere(claim: Quantity, reply: str) -> bool:
    """The answer field is the only place where the number stands."""
    digits = f"{abs(claim.value):.12g}"
    return digits in claim.short and reply.replace(",", "").count(digits) == 1
