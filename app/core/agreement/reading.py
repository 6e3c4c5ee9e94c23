"""Chooses the reader for a reply."""

import re

from app.core.agreement.choice import read_choice
from app.core.agreement.code import Code, fenced_blocks, looks_like_code, read_code
from app.core.agreement.dates import Moment, read_moment
from app.core.agreement.fact import read_alternative, read_fact, read_sequence
from app.core.agreement.model import Answer, Claim, Exact, Question, Wants
from app.core.agreement.number_words import NUMBER_WORDS
from app.core.agreement.numeric import bare_value, read_number
from app.core.agreement.prose import LONG_PROSE_CHARS, Prose, read_prose
from app.core.agreement.quantities import Quantity
from app.core.agreement.stated import stated_answer
from app.core.agreement.structured import Document, as_number, find_document, read_data, read_literal
from app.core.agreement.text import WINDOW, clean, main_clause, opening, words
from app.core.agreement.verdict import plain_verdict, read_verdict

_MAX_SHORT_CHARS = 120
_MAX_VALUE_CHARS = 60  # a text this short may be nothing but a value
_MAX_FACT_TERMS = 5  # a clause with more new words and no name is a description
_REFUSAL = re.compile(
    r"(?i)(?:(?:i'm |i am )?(?:sorry|afraid)|i apologi[sz]e|unfortunately|as an ai[^,]{0,30})?[,. ]*(?:but )?"
    r"(?:i (?:do not (?:know|have)|can ?not (?!wait)|am (?:unable|not (?:able|sure))|have no )|i'm (?:unable|not (?:able|sure))"
    r"|(?:there is )?not enough information|no (?:lo )?sé|je ne (?:sais|peux) pas|ich weiß (?:es )?nicht"
    r"|я не (?:знаю|могу)|我不知道|抱歉|[わ分]かりません)"
)
_DIGIT = re.compile(r"\d")
_INLINE_CODE = re.compile(r"`([^`\n]+)`")
_LIST_ITEM = re.compile(r"\n\s*(?:[-*•]|\d{1,2}[.)]) +")
# JSON reads the start of \frac, \boxed and \times as a control character.
_LATEX_ESCAPES = str.maketrans({"\f": "\\f", "\b": "\\b", "\t": "\\t"})


def read_answer(question: Question, reply: str) -> Answer:
    """Find the answer that `reply` gives to `question`. Never raises."""
    reply = reply.strip().removeprefix("\ufeff").replace("\r\n", "\n")
    document = find_document(question, reply) if reply else None
    if document and document.data is None and stated_answer(reply):
        document = None  # it gave up on JSON halfway and answered in prose
    claim = _read_document(question, document, len(reply)) if document else _read_reply(question, reply)
    number = claim.value if isinstance(claim, Quantity) else None
    if isinstance(claim, Moment) and claim.month is None and claim.minute is None:
        number = claim.year
    if number is None and document and document.field and isinstance(document.data, dict):
        number = as_number(document.data.get(document.field))
    is_letter = isinstance(claim, Exact) and set(claim.key) <= question.options.keys()
    return Answer(
        short=_shorten(claim.short if claim else reply),
        found=claim is not None and (is_letter or not question.options),
        long_form=not document and (claim.long if isinstance(claim, Prose) else isinstance(claim, Code)),
        number=None if number is None else float(number),
        confidence=document.confidence if document else None,
        claim=claim,
        reply=reply,
    )


def _shorten(text: str) -> str:
    line = " ".join(text[: 2 * _MAX_SHORT_CHARS].split()).encode(errors="replace").decode()
    return line if len(line) <= _MAX_SHORT_CHARS else line[: _MAX_SHORT_CHARS - 1] + "…"


def _read_document(question: Question, document: Document, size: int) -> Claim | None:
    value = document.answer
    if value is None and not document.is_plain:
        return None
    if isinstance(value, dict | list | tuple | frozenset):
        return read_data(question, value, size)
    text = str(value)
    if question.shows_code and not question.options and question.wants is not Wants.VERDICT:
        return read_literal(question, text)
    text = text.translate(_LATEX_ESCAPES).strip()
    if text.startswith(("[", "{")):
        return read_literal(question, text)
    if not text.strip("_.? "):
        return None  # the template, not filled in
    text = clean(text)
    return _read_text(question, text, stated_answer(text) or (text if len(text) < WINDOW else None))


def _read_reply(question: Question, reply: str) -> Claim | None:
    if looks_like_code(reply) and "```" not in reply:
        return read_code([("", reply)])
    text = clean(reply)
    stated = stated_answer(text)
    if "`" in reply and not stated and (claim := _read_quoted_code(question, reply)):
        return claim
    if question.shows_code and question.wants in (Wants.FACT, Wants.UNKNOWN) and not question.options:
        value = (stated or reply).strip("`*. ")
        if len(value) < _MAX_VALUE_CHARS and (" " not in value or value[0] in "[{('\""):
            return read_literal(question, value)
    if not stated and ((_REFUSAL.match(text) and not _goes_on(text)) or _loops(text)):
        return None
    return _read_text(question, text, stated)


def _goes_on(text: str) -> bool:
    """ "I'm not sure, but I think it is Oslo" is an answer."""
    return "but i think" in text[:WINDOW].lower() or "but i believe" in text[:WINDOW].lower()


def _loops(text: str) -> bool:
    """Whether a long reply ends in a passage that it has written many times."""
    return len(text) > WINDOW and text.count(text[-60:]) > 3


def _read_quoted_code(question: Question, reply: str) -> Claim | None:
    if question.options or (question.wants is Wants.VERDICT and plain_verdict(reply)):
        return None
    blocks = fenced_blocks(reply)
    asks_value = question.shows_code and question.wants in (Wants.FACT, Wants.UNKNOWN)
    if blocks:
        if asks_value and "\n" not in blocks[-1][1] and not looks_like_code(blocks[-1][1]):
            return read_literal(question, blocks[-1][1].strip())
        is_working = question.wants is Wants.NUMBER and not reply.endswith("```")
        return None if is_working else read_code(blocks)
    quoted = [span for span in _INLINE_CODE.findall(reply[:WINDOW]) if span not in question.text]
    if not quoted or len(reply) > WINDOW or question.wants in (Wants.NUMBER, Wants.VERDICT):
        return None
    if asks_value:
        return read_literal(question, quoted[-1])
    return read_code([("sh", span) for span in quoted[:1]]) if " " in quoted[0] and len(quoted) == 1 else None


def _read_text(question: Question, text: str, stated: str | None) -> Claim | None:
    if question.options:
        choice = read_choice(question, text, stated)
        if choice or len(text) > LONG_PROSE_CHARS:
            return choice
    value = stated or text
    if len(value) < _MAX_VALUE_CHARS and (claim := _read_value(question, value)):
        return claim
    claim = None
    if question.wants is Wants.VERDICT:
        claim = read_verdict(question, text, stated)
    elif question.wants is Wants.DATE:
        claim = read_moment(question, stated or text[:WINDOW], bare_year=True)
    is_working = question.numbers and "=" in text and question.wants is not Wants.PROSE
    if not claim and (question.wants is Wants.NUMBER or is_working):
        claim = read_moment(question, stated, bare_year=False) if stated and "m" in stated.lower() else None
        claim = claim or read_number(question, text, stated)
    return claim or _read_words(question, text, stated)


def _read_value(question: Question, value: str) -> Claim | None:
    """A date, number, formula or verdict that stands alone."""
    if not _DIGIT.search(value) and "\\" not in value:
        said = words(value)
        if said and NUMBER_WORDS.issuperset(said):
            return read_number(question, value, value)
        return plain_verdict(value) if len(said) == 1 and said[0] not in question.alternatives else None
    if question.alternatives & set(words(value)):
        return None
    if question.wants is not Wants.NUMBER and (moment := read_moment(question, value, bare_year=False)):
        return moment if len(words(value)) < 5 else None
    return bare_value(question, value)


def _read_words(question: Question, text: str, stated: str | None) -> Claim | None:
    is_long = len(text) >= LONG_PROSE_CHARS
    if (
        not stated
        and is_long
        and question.wants in (Wants.PROSE, Wants.UNKNOWN, Wants.VERDICT)
        and not question.alternatives
    ):
        return read_prose(question, text)
    if question.ordered and not is_long:
        return (
            read_number(question, text, stated)
            if _DIGIT.search(_LIST_ITEM.sub("", "\n" + text))
            else read_sequence(question, text)
        )
    lead = _LIST_ITEM.sub(", ", "\n" + text[:WINDOW]).strip(", \n") if "\n" in text else text
    for sentence in [stated] if stated else opening(lead)[:3]:
        if claim := _read_sentence(question, sentence):
            return claim if claim is not _DESCRIPTION else read_prose(question, text)
    if is_long:
        return read_prose(question, text)
    return None if words(text) == words(question.text) else read_sequence(question, text) or _as_written(text)


_DESCRIPTION = Claim("")


def _as_written(text: str) -> Exact | None:
    return Exact(text, " ".join(words(text)) or text) if text else None


def _read_sentence(question: Question, sentence: str) -> Claim | None:
    if question.alternatives and (picked := read_alternative(question, sentence)):
        return picked
    if sentence.endswith((":", "?")) or sentence.startswith("#"):
        return None
    fact = read_fact(question, sentence)
    if not fact:
        return None
    if fact.named and question.wants is not Wants.PROSE:
        return fact
    if len(fact.clause) > _MAX_FACT_TERMS or (question.wants is Wants.PROSE and len(fact.clause) > 2):
        return _DESCRIPTION
    if any(term[0].isdigit() or term in NUMBER_WORDS for term in fact.clause):
        clause = main_clause(sentence)
        return (
            read_moment(question, sentence, bare_year=False) or read_number(question, clause, clause) or fact
        )
    return fact
