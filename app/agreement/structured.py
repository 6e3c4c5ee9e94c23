"""Reads the answer that a JSON reply gives: one value, or a record of fields."""

from typing import Any

from app.agreement.code import read_output
from app.agreement.documents import Document
from app.agreement.fields import ANSWER_NAMES
from app.agreement.marks import Mark
from app.agreement.model import UNREAD, Field, Footing, Reading
from app.agreement.options import read_option
from app.agreement.prose import read_marked
from app.agreement.question import Question
from app.agreement.records import Record, show_json
from app.agreement.remarks import footing_after, words_of
from app.agreement.text import WINDOW, clean, sentences
from app.agreement.words import NEGATIONS

# JSON reads the start of \frac, \boxed and \times as a control character.
_LATEX_ESCAPES = str.maketrans({"\f": "\\f", "\b": "\\b", "\t": "\\t"})


def read_document(question: Question, document: Document, fields: dict[str, Field] | None) -> Reading:
    """`fields` are those that vote, if the document is an object."""
    if fields == {} and document.data:
        return UNREAD
    name, *other_names = {path.partition(".")[0] for path in fields} if fields else [""]
    if fields and not other_names and _is_plain_answer(question, fields, name):
        reading = _read_value(question, document.data[name])
    elif question.wants_output:
        values = {path: field.value for path, field in fields.items()} if fields else document.data
        reading = _read_value(question, values)
    else:
        reading = read_record(fields or {"": Field(document.data)})
    if question.schema or question.vote_on or not (document.before or document.after):
        return reading
    after = " ".join(sentences(clean(document.after[: 2 * WINDOW])))
    return reading.at_best(_footing_after_lead(question, document.before), footing_after(question, after))


def _is_plain_answer(question: Question, fields: dict[str, Field], name: str) -> bool:
    """Whether the field is read as a whole, and not by its parts or as one of a schema's values."""
    if name.lower() not in ANSWER_NAMES:
        return False
    return not fields[name].is_exact if name in fields else question.wants_output and not question.vote_on


def _footing_after_lead(question: Question, before: str) -> Footing:
    """Where JSON was asked for, text before it is working. Elsewhere that text may be the real answer."""
    parts = sentences(clean(before[-WINDOW:]))
    if not parts:
        return Footing.WHOLE
    is_working = "json" in question.instructions.lower() or (len(parts) == 1 and parts[0].startswith("Here"))
    is_disowned = "```" in before or not NEGATIONS.isdisjoint(words_of(parts[-1]))
    return Footing.WHOLE if is_working and not is_disowned else Footing.QUALIFIED


def read_record(fields: dict[str, Field]) -> Reading:
    values = {path: field.value for path, field in fields.items()}
    shown = next(iter(values.values())) if len(values) == 1 else values
    return Reading(Record(shown if isinstance(shown, str) else show_json(shown), fields))


def _read_value(question: Question, value: Any) -> Reading:
    """The value of an "answer" field, which may meet an answer in prose."""
    text = value if isinstance(value, str) else show_json(value)
    if question.wants_output:
        return Reading(read_output(text))
    if isinstance(value, dict | list):
        return read_record({"": Field(value)})
    mark = Mark(clean(text.translate(_LATEX_ESCAPES)).strip(), "", True)
    picked = read_option(question, [mark.text], mark) if question.options and len(text) < WINDOW else None
    return picked or read_marked(question, mark)
