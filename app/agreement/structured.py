"""JSON replies: where the JSON is, and which of its fields are the answer."""

import re
from typing import NamedTuple

import msgspec

from app.agreement.code import fenced_blocks
from app.agreement.lexicon import word_set
from app.agreement.loose_json import NotData, parse, unescape
from app.agreement.model import Question
from app.agreement.patterns import pattern
from app.agreement.values import COMMENTARY, as_number, is_about

_ANSWER_FIELDS = (
    "final_answer",
    "finalanswer",
    "answer",
    "result",
    "output",
    "value",
    "label",
    "choice",
    "prediction",
)
# These may be data, so they are commentary only beside a field that is plainly the answer.
_WORKING = ("step", "analysis", "note", "comment", "evidence", "source", "work", "calculation", "solution")
_UNIT_FIELDS = word_set("unit units currency")
_FIELD_VALUE = pattern(
    r"""["']?\s*:\s*(?:"(.*?)"(?=\s*(?:[,}]\s*(?:["}`]|$)|\}|$|\n))|([^\n]*?)\s*,?\s*\}?\s*(?:\n|$))""",
    re.DOTALL,
)
_OBJECT_START = pattern(r"""\{\s*["'][^"'\n]{1,60}["']\s*:""")
_MAX_FIELD_CHARS = 1000
_MAX_REMARK_CHARS = 300  # of text around unfenced JSON; with more, the JSON is an example in an essay


class Document(NamedTuple):
    """The JSON of a reply."""

    data: object  # None if it could not be read
    answer: object  # the part that is compared
    field: str | None  # the field that holds the answer, if one field does
    is_plain: bool  # that field's name adds nothing, so its value may meet an answer in prose
    confidence: float | None
    is_valid: bool = False  # as it was written


def find_document(question: Question, reply: str) -> Document | None:
    source = _json_source(question, reply) if reply else None
    if source is None or (question.options and source[0] == "["):
        return None
    if source != reply and source in question.text and not reply.startswith("```"):
        return None  # it quotes the JSON that it was asked about
    try:
        data, is_valid = msgspec.json.decode(source), True
    except (ValueError, RecursionError):
        data, is_valid = _repaired(question, source), False
    if data is None:
        return Document(None, None, None, False, None) if _OBJECT_START.match(source) else None
    if not isinstance(data, dict):
        return Document(data, data, None, False, None, is_valid)
    return Document(data, *_answer_in(data, question.vote_on), _confidence(data), is_valid)


def _json_source(question: Question, reply: str) -> str | None:
    if "```" in reply and reply[0] not in "{[":
        blocks = fenced_blocks(reply)
        bodies = [body.strip() for language, body in blocks if language in ("json", "jsonc", "json5", "")]
        # A reply may end by echoing the template that the question showed.
        bodies = [body for body in bodies if body not in question.text] or bodies
        if bodies and bodies[-1][0] in "{[":
            return bodies[-1]
        if not _OBJECT_START.match(reply, max(0, reply.rfind("\n{") + 1)) or reply.endswith("```"):
            return None
    if reply[0] == "[":
        return reply
    start = _OBJECT_START.search(reply) if reply[0] != "{" else None
    if reply[0] != "{" and not start:
        return None
    begin, end = start.start() if start else 0, reply.rfind("}") + 1
    if end <= begin or '":' in reply[end:]:
        end = len(reply)
    is_example = begin + len(reply) - end > _MAX_REMARK_CHARS and '"answer"' not in reply
    return None if begin and is_example else reply[begin:end]


def _repaired(question: Question, source: str) -> object:
    names = [question.vote_on.rpartition(".")[2]] if question.vote_on else _ANSWER_FIELDS[:3]
    name = next((name for name in names if f'"{name}"' in source), None)
    if name is None or len(source) < _MAX_REMARK_CHARS:
        try:
            data = parse(source)
        except NotData:
            data = None
        if isinstance(data, dict | list) and (name is None or name in data):
            return data
    if name is None:
        return None
    # Unescaped quotes and LaTeX in the reasoning defeat any parser, but the short fields are still legible.
    return {
        field: value for field in (name, "confidence") if (value := _field(source, field)) is not None
    } or None


def _field(source: str, name: str) -> object:
    at = source.find(f'"{name}":')
    at = at if at >= 0 else source.rfind(f'"{name}"')
    match = _FIELD_VALUE.match(source[at + len(name) + 1 :][:_MAX_FIELD_CHARS]) if at >= 0 else None
    if not match:
        return None
    if match[1] is not None:
        return unescape(match[1])
    try:
        return parse(match[2].partition(', "')[0])
    except NotData:
        return match[2]


def _answer_in(data: dict[str, object], vote_on: str | None) -> tuple[object, str | None, bool]:
    if vote_on:
        value: object = data
        for name in [vote_on] if vote_on in data else vote_on.split("."):
            value = value.get(name) if isinstance(value, dict) else None
        if (
            value is not None
            or vote_on in data
            or (value := data.get(vote_on.rpartition(".")[2])) is not None
        ):
            return value, vote_on, True
    fields = {name: value for name, value in data.items() if not is_about(name, COMMENTARY)}
    by_folded = {name.lower().replace(" ", "_"): name for name in fields}
    main = next((by_folded[name] for name in _ANSWER_FIELDS if name in by_folded), None)
    if main:
        fields = {name: value for name, value in fields.items() if not is_about(name, _WORKING)}
    if main and len(fields) == 2 and (units := _UNIT_FIELDS & fields.keys()):
        return f"{fields[main]} {fields[min(units)]}", main, True
    if main and len(fields) == 1:
        return fields[main], main, True
    if not fields and not is_about("".join(data), ("reason", "thought", "thinking")):
        return data, None, False
    numeric = [name for name, value in fields.items() if as_number(value) is not None]
    return fields or None, main or (numeric[0] if len(numeric) == 1 else None), False


def _confidence(data: dict[str, object]) -> float | None:
    stated = data.get("confidence", data.get("Confidence"))
    value = as_number(stated.rstrip("% ") if isinstance(stated, str) else stated)
    if value is None or not 0 <= value <= 100:
        return None
    return value / 100 if value > 1 or str(stated).endswith("%") else value


def with_number(question: Question, reply: str, number: float) -> str:
    """The reply's JSON with `number` as its answer, or just the number if the reply has no field for it."""
    number = float(f"{number:.12g}")  # a mean carries the noise of binary fractions
    number = int(number) if number.is_integer() else number
    document = find_document(question, reply.strip())
    if not document or not isinstance(document.data, dict) or document.field is None:
        return str(number)
    holder, name = document.data, document.field
    while name not in holder and isinstance(inner := holder.get(name.partition(".")[0]), dict):
        holder, name = inner, name.partition(".")[2]
    holder[name] = str(number) if isinstance(holder.get(name), str) else number
    try:
        return msgspec.json.encode(document.data).decode()
    except (RecursionError, ValueError):
        return str(number)
