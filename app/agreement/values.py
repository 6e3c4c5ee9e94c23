"""One canonical form for data, whether it was written as JSON or as a program prints it."""

import msgspec

from app.agreement.loose_json import MAX_DEPTH, NotData, parse
from app.agreement.model import Exact, Question, Wants
from app.agreement.patterns import pattern
from app.agreement.text import MAX_PARSED_CHARS, fold

COMMENTARY = ("confidence", "reason", "explanation", "rationale", "thought", "thinking", "justification")
_NUMERAL = pattern(r"-?(?:0|[1-9]\d{0,14})(?:\.\d{1,15})?")


def is_about(name: str, topics: tuple[str, ...]) -> bool:
    name = name.lower()
    if name.endswith(("code", "id", "type", "category", "count", "interval")):
        return False  # "reason_code" is data
    return name.startswith(topics) or name.rstrip("s").endswith(topics)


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
        key = shown if size > MAX_PARSED_CHARS else _canonical(data, question.wants is Wants.OUTPUT, 0)
    except (RecursionError, ValueError):
        return None
    return Exact(shown, key)


def _canonical(data: object, literal: bool, depth: int) -> str:
    if depth > MAX_DEPTH:
        raise NotData
    if isinstance(data, dict):
        fields = {
            name: value for name, value in data.items() if literal or not is_about(name, COMMENTARY)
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
    data = read_data(question, value, len(text))
    return data and Exact(text, data.key)
