"""The fields of a JSON object that take part in the vote."""

from collections.abc import Iterator, Mapping
from typing import Any

import msgspec

from app.agreement.model import Agreement, Field, Question
from app.agreement.structured import find_document
from app.agreement.values import COMMENTARY, is_about


def read_fields(question: Question, data: dict[str, Any]) -> dict[str, Field]:
    def votes(path: str) -> bool:
        if question.fields:
            return any(f"{path}.".startswith(f"{name}.") for name in question.fields)
        return not is_about(path.rpartition(".")[2], COMMENTARY)

    return {path: Field(value, repr(value).lower()) for path, value in _leaves(data, "") if votes(path)}


def _leaves(data: dict[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for name, value in data.items():
        if isinstance(value, dict) and value and prefix.count(".") < 8:
            yield from _leaves(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", value


def compare_fields(a: Field, b: Field) -> Agreement:
    return Agreement.SAME if a.key == b.key else Agreement.DIFFERENT


def with_fields(text: str, values: Mapping[str, Any]) -> str:
    """The reply's JSON, bare, with the fields at these dotted paths replaced."""
    from app.agreement.question import read_question

    document = find_document(read_question(""), text.strip())
    data = document.data if document and isinstance(document.data, dict) else {}
    for path, value in values.items():
        holder = data
        *parents, name = path.split(".")
        for parent in parents:
            holder = holder.setdefault(parent, {})
        holder[name] = value
    return msgspec.json.encode(data).decode()
