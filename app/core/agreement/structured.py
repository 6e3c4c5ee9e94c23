"""JSON replies: which fields are the answer, and one canonical form for data."""

import re
from typing import NamedTuple

import msgspec

from app.core.agreement.code import fenced_blocks
from app.core.agreement.lexicon import word_set
from app.core.agreement.loose_json import MAX_LOOSE_CHARS, NotData, parse, unescape
from app.core.agreement.model import Exact, Question
from app.core.agreement.text import fold

_ANSWER_FIELDS = ("final_answer", "finalanswer", "answer", "result", "output", "value", "label", "prediction")
_COMMENTARY = ("confidence", "reason", "explanation", "rationale", "thought", "thinking", "justification")
# These may be data, so they are commentary only beside a field that is plainly the answer.
_WORKING = ("step", "analysis", "note", "comment", "evidence", "source", "work", "calculation", "solution")
_UNIT_FIELDS = word_set("unit units currency")
_FIELD_VALUE = re.compile(
    r"""["']?\s*:\s*(?:"(.*?)"(?=\s*(?:[,}]\s*(?:["}`]|$)|\}|$|\n))|([^\n]*?)\s*,?\s*\}?\s*(?:\n|$))""",
    re.DOTALL,
)
_OBJECT_START = re.compile(r"""\{\s*["'][^"'\n]{1,60}["']\s*:""")
_NUMERAL = re.compile(r"-?(?:0|[1-9]\d{0,14})(?:\.\d{1,15})?")
_MAX_DEPTH = 32
_MAX_FIELD_CHARS = 1000
_MAX_REMARK_CHARS = 300  # of text around unfenced JSON; with more, the JSON is an example in an essay


class Document(NamedTuple):
    """The JSON of a reply."""

    data: object  # None if it could not be read
    answer: object  # the part that is compared
    field: str | None  # the field that holds the answer, if one field does
    is_plain: bool  # that field's name adds nothing, so its value may meet an answer in prose
    confidence: float | None


def find_document(question: Question, reply: str) -> Document | None:
    source = _json_source(reply)
    if source is None:
        return None
    try:
        # Forgiving a long text costs time, and its fields can be picked out without.
        data = msgspec.json.decode(source)
    except (ValueError, RecursionError):
        data = _repaired(question, source)
    if data is None:
        return Document(None, None, None, False, None) if _OBJECT_START.match(source) else None
    if not isinstance(data, dict):
        return Document(data, data, None, False, None)
    return Document(data, *_answer_in(data, question.vote_on), _confidence(data))


def _json_source(reply: str) -> str | None:
    if "```" in reply and reply[0] not in "{[":
        blocks = fenced_blocks(reply)
        bodies = [body.strip() for language, body in blocks if language in ("json", "jsonc", "json5", "")]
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
    at = source.rfind(f'"{name}"')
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
    fields = {name: value for name, value in data.items() if not _is_about(name, _COMMENTARY)}
    by_folded = {name.lower().replace(" ", "_"): name for name in fields}
    main = next((by_folded[name] for name in _ANSWER_FIELDS if name in by_folded), None)
    if main:
        fields = {name: value for name, value in fields.items() if not _is_about(name, _WORKING)}
    if main and len(fields) == 2 and (units := _UNIT_FIELDS & fields.keys()):
        return f"{fields[main]} {fields[min(units)]}", main, True
    if main and len(fields) == 1:
        return fields[main], main, True
    if not fields and not _is_about("".join(data), ("reason", "thought", "thinking")):
        return data, None, False
    numeric = [name for name, value in fields.items() if as_number(value) is not None]
    return fields or None, main or (numeric[0] if len(numeric) == 1 else None), False


def _is_about(name: str, topics: tuple[str, ...]) -> bool:
    name = name.lower()
    return name.startswith(topics) or name.rstrip("s").endswith(topics)


def _confidence(data: dict[str, object]) -> float | None:
    stated = data.get("confidence", data.get("Confidence"))
    value = as_number(stated.rstrip("% ") if isinstance(stated, str) else stated)
    if value is None or not 0 <= value <= 100:
        return None
    return value / 100 if value > 1 or str(stated).endswith("%") else value


def as_number(value: object) -> float | None:
    if isinstance(value, str):
        return float(value) if _NUMERAL.fullmatch(value) else None
    return (
        float(value)
        if isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 1e300
        else None
    )


def read_data(question: Question, data: object, size: int) -> Exact | None:
    """A structure of about `size` characters, whatever its key order, spacing and number format."""
    try:
        shown = msgspec.json.encode(data, order="sorted").decode()
        key = shown if size > MAX_LOOSE_CHARS else _canonical(data, question.shows_code, 0)
    except (RecursionError, ValueError):
        return None
    return Exact(shown, key)


def _canonical(data: object, literal: bool, depth: int) -> str:
    if depth > _MAX_DEPTH:
        raise NotData
    if isinstance(data, dict):
        fields = {
            name: value for name, value in data.items() if literal or not _is_about(name, _COMMENTARY)
        } or data
        pairs = (
            f"{name if literal else name.lower()!r}:{_canonical(value, literal, depth + 1)}"
            for name, value in fields.items()
        )
        return "{" + ",".join(sorted(pairs)) + "}"
    if isinstance(data, list | tuple):
        items = ",".join([_canonical(item, literal, depth + 1) for item in data])
        return f"[{items}]" if isinstance(data, list) else f"({items})"
    if isinstance(data, frozenset):
        return "{" + ",".join(sorted(data)) + "}"
    if isinstance(data, str) and not literal:
        number = as_number(data)
        data = " ".join(fold(data).split()).rstrip(".") if number is None else number
    return repr(int(data) if isinstance(data, float) and data.is_integer() else data)


def read_literal(question: Question, text: str) -> Exact | None:
    """A program's value. Case and spacing inside a string count, and its quotes may be missing."""
    try:
        value = parse(text) if text.strip()[:1] in ("[", "{", "(", "'", '"') else text
    except NotData:
        value = text[1:-1] if len(text) > 1 and text[0] == text[-1] in "'\"" else text
    if isinstance(value, str):
        return Exact(value or "''", {"true": "True", "false": "False", "null": "None"}.get(value, value))
    return read_data(question, value, len(text))


def with_number(question: Question, reply: str, number: float) -> str:
    """The reply's JSON with `number` as its answer, or just the number if the reply has no field for it."""
    number = float(f"{number:.12g}")  # a mean carries the noise of binary fractions
    number = int(number) if number.is_integer() else number
    document = find_document(question, reply.strip()) if reply.strip() else None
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
