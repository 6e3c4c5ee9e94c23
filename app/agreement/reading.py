"""Reads a reply by its form: JSON, code, or text."""

from app.agreement.code import Code, fenced_blocks, looks_like_code, read_code
from app.agreement.dates import Moment
from app.agreement.doubt import is_doubtful, is_off_format
from app.agreement.evasion import without_evasion
from app.agreement.fact import Fact
from app.agreement.fields import read_fields
from app.agreement.lexicon import ENGLISH_GRAMMAR
from app.agreement.model import Answer, Claim, Exact, Question, Wants
from app.agreement.patterns import pattern
from app.agreement.prose import Prose
from app.agreement.quantities import Quantity
from app.agreement.stated import stated_answer
from app.agreement.structured import Document, find_document
from app.agreement.text import WINDOW, clean, closing, fold
from app.agreement.textual import read_text, read_value
from app.agreement.values import as_number, read_data, read_literal
from app.agreement.verdict import plain_verdict

MAX_SHORT_CHARS = 120
_INLINE_CODE = pattern(r"`([^`\n]+)`")
_NAME = pattern(r"[-\w./@]+(?:\(\))?")
_OUTPUT = pattern(r"(?:\b(?:is|be|returns?|prints?|outputs?)\b:?|==) ")
# JSON reads the start of \frac, \boxed and \times as a control character.
_LATEX_ESCAPES = str.maketrans({"\f": "\\f", "\b": "\\b", "\t": "\\t"})


def read_answer(question: Question, reply: str) -> Answer:
    """Find the answer that `reply` gives to `question`. Never raises."""
    reply = reply.removeprefix("\ufeff").strip().replace("\r\n", "\n")
    document = None if looks_like_code(reply) else find_document(question, reply)
    if document and document.data is None and stated_answer(reply):
        document = None  # it gave up on JSON halfway and answered in prose
    claim = _read_document(question, document, len(reply)) if document else _read_plain(question, reply)
    fields = read_fields(question, document.data) if document and isinstance(document.data, dict) else None
    return Answer(
        fields=fields,
        lacks_vote_on=bool(question.fields) and not fields,
        unit=claim.unit if isinstance(claim, Quantity) else None,
        short=_shorten(claim.short if claim else reply),
        found=claim is not None and _is_of_the_kind_asked(question, claim),
        doubtful=is_doubtful(question, reply, claim, document),
        off_format=is_off_format(question, reply, document),
        long_form=claim.long if isinstance(claim, Prose | Code) and not document else False,
        number=_number(claim, document),
        confidence=document.confidence if document else None,
        claim=claim,
        reply=reply,
    )


def _is_of_the_kind_asked(question: Question, claim: Claim) -> bool:
    if question.options:
        return isinstance(claim, Exact) and question.options.keys() >= set(claim.key)
    if question.wants in (Wants.NUMBER, Wants.DATE):
        return not isinstance(claim, Fact | Prose)
    return not (question.wants is Wants.PERSON and isinstance(claim, Prose))


def _shorten(text: str) -> str:
    line = " ".join(text[: 2 * MAX_SHORT_CHARS].split()).encode(errors="replace").decode()
    return line if len(line) <= MAX_SHORT_CHARS else line[: MAX_SHORT_CHARS - 1] + "…"


def _number(claim: Claim | None, document: Document | None) -> float | None:
    if isinstance(claim, Quantity):
        return float(claim.value)
    if isinstance(claim, Moment):
        return as_number(claim.short)  # a year
    if document and document.field and isinstance(document.data, dict):
        return as_number(document.data.get(document.field))
    return None


def _read_document(question: Question, document: Document, size: int) -> Claim | None:
    value = document.answer
    if value is None and not document.is_plain:
        return None
    if isinstance(value, dict | list | tuple | frozenset):
        return read_data(question, value, size)
    text = str(value)
    if question.wants is Wants.OUTPUT or text.startswith(("[", "{")):
        return read_literal(question, text)
    text = clean(text.translate(_LATEX_ESCAPES).strip())
    if not text:
        return None
    if isinstance(value, str) and not question.options and "answer" not in (document.field or "").lower():
        # A label is a name from a fixed set, so part of it is not it.
        return read_value(question, text) or Exact(text, " ".join(fold(text).split()).rstrip("."))
    return read_text(question, text, stated_answer(text) or (text if len(text) < WINDOW else None))


def _read_plain(question: Question, reply: str) -> Claim | None:
    if looks_like_code(reply) and "```" not in reply:
        return read_code([("", reply)])
    text = clean(reply)
    # Inside a program, "answer = 0" states nothing; and where a program was asked for, it is the answer.
    asked_for_code = "```" in text and question.wants is Wants.PROSE and not question.options
    is_broken_json = "```json" in text or "```\n{" in text
    outside_code = text if is_broken_json else "\n".join(text.split("```")[::2])
    stated = None if asked_for_code else stated_answer(outside_code)
    if question.wants is Wants.OUTPUT and (output := _output(question, reply, stated)):
        return read_literal(question, output)
    if stated:
        return read_text(question, text, stated)
    if "`" in reply and (code := _quoted_code(question, reply)):
        return code
    text = without_evasion(question, text)
    return read_text(question, text, None) if text else None


def _output(question: Question, reply: str, stated: str | None) -> str | None:
    """The value that a reply says a program gives."""
    if stated:
        return stated.strip("`*. ")
    if blocks := fenced_blocks(reply):
        body = blocks[-1][1].strip()
        return None if looks_like_code(body) else body.rpartition(" == ")[2]
    if len(reply) < WINDOW and ENGLISH_GRAMMAR.isdisjoint(reply.lower().split()):
        return reply.strip("`")
    for sentence in closing(reply)[:1]:
        value = _OUTPUT.split(sentence)[-1].rstrip(".").strip("*")
        if value and (" " not in value or value[0] in "`[{('\"") and value != sentence:
            return value.split("`")[1] if value[0] == "`" else value
    return None


def _quoted_code(question: Question, reply: str) -> Code | None:
    if question.options or (question.wants is Wants.VERDICT and plain_verdict(reply)):
        return None
    if blocks := [block for block in fenced_blocks(reply) if block[1].strip() not in question.text]:
        is_working = question.wants is Wants.NUMBER and not reply.endswith("```")
        return None if is_working else read_code(blocks)
    if len(reply) > WINDOW or "```" in reply or question.wants in (Wants.NUMBER, Wants.VERDICT):
        return None
    # "Run `git stash -u`." is its command. One quoted word is a name, and several quotes make a lesson.
    quoted = [span for span in _INLINE_CODE.findall(reply) if span not in question.text]
    return read_code([("", quoted[0])]) if len(quoted) == 1 and not _NAME.fullmatch(quoted[0]) else None
