"""Reads a reply by its form: JSON, code, or prose."""

from app.agreement.amounts import number_of, numeric_path, unit_of
from app.agreement.answer import Answer
from app.agreement.code import Code, read_code, read_output
from app.agreement.documents import find_document, is_broken_json, with_fields
from app.agreement.fields import confidence_of, read_fields
from app.agreement.marks import find_mark
from app.agreement.model import UNREAD, Choice, Footing, Reading
from app.agreement.outline import Outline
from app.agreement.patterns import pattern
from app.agreement.prose import is_hedged, read_marked, read_prose
from app.agreement.quality import commits, is_doubtful, is_long_form, lacks_form, specificity
from app.agreement.question import Question
from app.agreement.statement import Statement
from app.agreement.structured import read_document, read_record
from app.agreement.text import WINDOW, both_ends, clean

MAX_SHORT_CHARS = 120
# Marks are sought in this much of a reply's end, which holds the last 1,500 words or so.
_MARKED_CHARS = 10_000
_FORM_LINE = pattern(r"(\w[\w ]{0,30}): *(\S.*)")


def read_answer(question: Question, reply: str) -> Answer:
    """Find the answer that `reply` gives to `question`. Never raises."""
    reply = reply.removeprefix("\ufeff").strip().replace("\r\n", "\n")
    reply = reply if reply.isascii() else reply.encode(errors="replace").decode()  # half an emoji
    is_tagged = question.tags and any(f"</{tag}>" in reply for tag in question.tags)
    document = None if is_tagged else find_document(reply)
    data = document.data if document and isinstance(document.data, dict) else None
    fields = None if data is None else read_fields(data, question.vote_on, question.schema)
    reading = read_document(question, document, fields) if document else _read_text(question, reply)
    claim = reading.claim
    number = number_of(claim, fields)
    # "Yes, but only if it is dry" must not be shown as "yes".
    is_partial = reading.footing >= Footing.QUALIFIED and not isinstance(claim, Code)
    is_shown_whole = reading is UNREAD or (is_partial and not (number or document or question.options))
    found = commits(question, reply, reading)
    return Answer(
        short=_shorten(reply if is_shown_whole else claim.short),
        reply=reply,
        reading=reading,
        outline=Outline(question, claim.short if document else _gist(reply, reading)),
        found=found,
        refuses=not found and is_hedged(clean(reply[:WINDOW])),
        doubtful=is_doubtful(question, reply, reading, number),
        off_format=not document.is_valid if document else lacks_form(question, reply),
        long_form=not document and is_long_form(reply, reading),
        specificity=specificity(claim),
        number=float(number.value) if number else None,
        unit=unit_of(claim, number) if number else None,
        confidence=confidence_of(data) if data else None,
        fields=fields,
    )


def _read_text(question: Question, reply: str) -> Reading:
    if question.wants_output and "\n" not in reply and (" " not in reply or reply[0] in "[{('\""):
        return Reading(read_output(reply.strip("`")))
    if is_broken_json(reply):
        mark = find_mark(question, reply, clean(reply[-_MARKED_CHARS:]))
        reading = read_marked(question, mark._replace(text=mark.text.strip('"'))) if mark else UNREAD
        return UNREAD if reading is UNREAD else reading.at_best(Footing.GUESSED)
    if "`" not in reply or question.options or question.wants_output or "</answer>" in reply:
        return _read_prose(question, reply)
    # A verdict on some code may quote it, and inside a program "answer: 0" states nothing.
    prose = _read_prose(question, "\n".join(reply.split("```")[::2]))
    has_fence = "```" in reply
    if isinstance(prose.claim, Choice) and prose.footing is not Footing.GUESSED:
        return prose.at_best(Footing.QUALIFIED) if has_fence else prose
    return read_code(question, reply) or (UNREAD if has_fence else prose)


def _read_prose(question: Question, reply: str) -> Reading:
    text = clean(both_ends(reply, WINDOW, _MARKED_CHARS))
    mark = find_mark(question, reply, text)
    if not mark and len(text) < WINDOW and "\n" in text:
        lines = [_FORM_LINE.fullmatch(line) for line in text.split("\n") if line]
        form = {line[1].lower(): line[2] for line in lines if line}
        if len(form) == len(lines) > 1 and len(fields := read_fields(form, ())) > 1:
            return read_record(fields)  # "Category: billing", then "Urgency: high"
    return read_prose(question, text, mark)


def _gist(reply: str, reading: Reading) -> str:
    """The part of a reply in which a difference counts. Other working, or other code, may give one result."""
    claim = reading.claim
    if isinstance(claim, Statement) and claim.is_result and reading.footing is Footing.WHOLE:
        return claim.sentence
    return "\n".join(reply.split("```")[::2]) if "```" in reply else reply


def _shorten(text: str) -> str:
    line = " ".join(text[: 2 * MAX_SHORT_CHARS].split())
    return line if len(line) <= MAX_SHORT_CHARS else line[: MAX_SHORT_CHARS - 1] + "…"


def with_number(question: Question, reply: str, number: float) -> str:
    """The reply's JSON with `number` as its answer, or just the number if the reply has no field for it."""
    number = float(f"{number:.12g}")  # a mean carries the noise of binary fractions
    number = int(number) if number.is_integer() else number
    fields = read_answer(question, reply).fields or {}
    path = next(iter(fields)) if len(fields) == 1 else numeric_path(fields)
    if path is None:
        return str(number)
    return with_fields(reply, {path: str(number) if isinstance(fields[path].value, str) else number})
