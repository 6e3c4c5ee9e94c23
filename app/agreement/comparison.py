"""Compares two answers that have been read."""

from app.agreement.answer import Answer
from app.agreement.code import Code
from app.agreement.model import (
    DIFFERENT,
    SAME,
    UNSURE,
    Agreement,
    Choice,
    Claim,
    Field,
    Footing,
    NoAnswer,
)
from app.agreement.records import Record, compare_fields
from app.agreement.statement import Statement
from app.agreement.text import WINDOW

_LIKELY = 0.9  # for replies whose claims match, though the rest of them is not understood


def compare(a: Answer, b: Answer) -> Agreement:
    """Symmetric, but not transitive: "Monday" is the same as "by Monday" and as "on Monday"."""
    if a.reply == b.reply:
        return SAME
    claims = _compare_claims(a.reading.claim, b.reading.claim)
    footings = {a.reading.footing, b.reading.footing}
    if claims is DIFFERENT and Footing.GUESSED not in footings:
        return DIFFERENT
    if claims is SAME and _is_accounted_for(footings, a, b):
        return SAME
    if any(each.fields is not None or isinstance(each.reading.claim, Record) for each in (a, b)):
        return UNSURE
    if (
        _is_plain(a.reply)
        and _is_plain(b.reply)
        and a.outline.wording
        and a.outline.wording == b.outline.wording
    ):
        return SAME
    if a.outline.coaches_judge or b.outline.coaches_judge:
        return DIFFERENT
    # Where both reach one result, a difference on the way there may not matter.
    is_same_result = claims is SAME and _is_result(a.reading.claim) and _is_result(b.reading.claim)
    return DIFFERENT if not is_same_result and a.outline.contradicts(b.outline) else UNSURE


def _is_accounted_for(footings: set[Footing], a: Answer, b: Answer) -> bool:
    """Whether nothing in the rest of two replies could set them at odds."""
    if Footing.WHOLE in footings:
        return max(footings) < Footing.QUALIFIED
    if footings != {Footing.REASONED}:
        return False
    return not (a.outline.details_differ(b.outline) or a.outline.contradicts(b.outline))


def _is_plain(reply: str) -> bool:
    """Whether it is short enough to be read whole, and has no code or indentation, where spacing counts."""
    return len(reply) <= 2 * WINDOW and not any(sign in reply for sign in ("`", "\n ", "\n\t"))


def _is_result(claim: Claim) -> bool:
    return isinstance(claim, Choice) or (isinstance(claim, Statement) and claim.is_result)


def _compare_claims(a: Claim, b: Claim) -> Agreement:
    if type(a) is type(b):
        return a.compare(b)
    if isinstance(a, NoAnswer) or isinstance(b, NoAnswer):
        return DIFFERENT
    record, other = (a, b) if isinstance(a, Record) else (b, a)
    is_bare = isinstance(other, Choice) or (isinstance(other, Statement) and not other.context)
    if isinstance(record, Record) and len(record.fields) == 1 and is_bare:
        [field] = record.fields.values()
        if type(field.value) in (str, int, float):  # a bare "returns" meets {"category": "returns"}
            return compare_fields(Field(field.value), Field(other.short))
    return UNSURE


def likeness(a: Answer, b: Answer) -> float:
    """From 0 to 1, a best guess for choosing among replies that are unsure. From 0.6 up they likely agree."""
    if a.reply == b.reply:
        return 1
    if not (a.found and b.found):
        return 0
    mine, theirs = a.reading.claim, b.reading.claim
    if isinstance(mine, Record) and isinstance(theirs, Record):
        paths = mine.fields | theirs.fields
        return _LIKELY * sum(mine.compare_at(path, theirs) is SAME for path in paths) / len(paths)
    verdict = _compare_claims(mine, theirs)
    if isinstance(mine, Code) and isinstance(theirs, Code) and verdict is UNSURE:
        return _LIKELY * len({*mine.tokens} & {*theirs.tokens}) / len({"", *mine.tokens, *theirs.tokens})
    if verdict is SAME or (verdict is DIFFERENT and not isinstance(mine, Statement)):
        return _LIKELY * (verdict is SAME)
    if a.number is not None and b.number is not None and a.outline.is_numeric:
        return _LIKELY * (a.number == b.number)
    return a.outline.likeness(b.outline)
