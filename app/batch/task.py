"""What is asked of every row: the prompt, the system prompt and the form of the answer."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from typing import Any

from app.batch.labels import Labels
from app.chat.output_format import read_output_format
from app.errors import UserError
from app.tables import Row, Template

# A schema may refer to itself. An object nested deeper than this stays whole, as JSON in one column.
_DEEPEST_FIELD = 4
_SET_ELSEWHERE = ("model", "messages", "response_format", "stream", "n")


@dataclass(frozen=True)
class Task:
    prompt: Template
    system: str
    params: dict[str, Any]
    """Sent with the messages. A schema is here, as `response_format`."""
    fields: dict[str, tuple[str, ...]]
    """The schema's fields by dotted name, each with the keys that lead to its value."""
    labels: Labels | None = None

    @property
    def wants_json(self) -> bool:
        return "response_format" in self.params

    def messages(self, row: Row) -> list[dict[str, Any]]:
        return self.messages_for(self.prompt.fill(row))

    def messages_for(self, question: str) -> list[dict[str, Any]]:
        system = [{"role": "system", "content": self.system}] if self.system else []
        return [*system, {"role": "user", "content": question}]

    def values(self, answer: str | None) -> list[Any]:
        """An answer as cells: one for each field, or one for the whole."""
        if not self.wants_json:
            return [answer]
        record = json.loads(answer or "null")
        return [reduce(_child, keys, record) for keys in self.fields.values()] or [record]


def read_task(
    prompt: str,
    system: Path | None,
    schema: Path | None,
    params: str | None = None,
    labels: str | None = None,
) -> Task:
    """`params` is a JSON object of further request fields. Raises `UserError`."""
    request = _json_object(params, "--params") if params else {}
    if taken := [key for key in _SET_ELSEWHERE if key in request]:
        raise UserError(f"--params cannot set {taken[0]!r}")
    fields = {}
    if schema:
        request["response_format"] = response_format = _response_format(schema)
        root = response_format["json_schema"]["schema"]
        fields = {".".join(keys): keys for keys in _leaves(root, root, ()) if keys}
    instructions = _read(system, "--system").strip() if system else ""
    if labels is None:
        return Task(Template(prompt), instructions, request, fields)
    if schema:
        raise UserError("give either --labels or --schema; a schema lists its choices under `enum`")
    choices = Labels(labels)
    return Task(Template(prompt), f"{instructions}\n\n{choices.instruction}".strip(), request, {}, choices)


def _response_format(path: Path) -> dict[str, Any]:
    """The file holds a JSON Schema, bare or wrapped as in a request."""
    document = _json_object(_read(path, "--schema"), str(path))
    match document:
        case {"json_schema": {"schema": dict()} as named} | ({"schema": dict()} as named):
            pass
        case _ if document.keys() & {"type", "properties", "$ref", "enum", "anyOf", "oneOf", "allOf"}:
            named = {"schema": document}
        case _:
            example = '{"type": "object", "properties": {"category": {"enum": ["billing", "other"]}}}'
            raise UserError(f"{path} is not a JSON Schema, such as {example}")
    response_format = {"type": "json_schema", "json_schema": {"name": "answer", **named}}
    try:
        read_output_format(response_format)
    except ValueError as error:
        raise UserError(f"{path}: {error}") from None
    return response_format


def _leaves(node: Any, root: dict[str, Any], keys: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    if isinstance(reference := _child(node, "$ref"), str):
        node = reduce(_child, reference.split("/")[1:], root)
    properties = _child(node, "properties")
    if not (isinstance(properties, dict) and properties) or len(keys) == _DEEPEST_FIELD:
        yield keys
        return
    for key, child in properties.items():
        yield from _leaves(child, root, (*keys, key))


def _child(value: Any, key: str) -> Any:
    return value.get(key) if isinstance(value, dict) else None


def _json_object(text: str, source: str) -> dict[str, Any]:
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise UserError(f"{source} is not JSON: {error}") from None
    if not isinstance(document, dict):
        raise UserError(f"{source} must be a JSON object")
    return document


def _read(path: Path, option: str) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8; save it with that encoding") from None
    except OSError as error:
        raise UserError(f"{option} names a file; cannot read {str(path)[:200]}: {error.strerror}") from None
