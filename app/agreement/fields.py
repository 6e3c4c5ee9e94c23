"""Which fields of a JSON object take part in the vote."""

from collections.abc import Iterator
from typing import Any

from app.agreement.model import Field
from app.agreement.patterns import pattern
from app.agreement.words import word_set

ANSWER_NAMES = word_set("answer final_answer finalanswer")
_NAME_PART = pattern(r"[A-Z]?[a-z]+|[A-Z]+")
_CONFIDENCE = word_set("confidence certainty")
_CONFIDENCE_FORMS = _CONFIDENCE | word_set("score level")
_EXPLANATIONS = word_set("reasoning explanation rationale justification thought thoughts thinking")
# These hold an explanation in one schema and a code in another, so their value decides.
_MAYBE_EXPLANATIONS = word_set("reason reasons why analysis evidence")
# Beside a field that is plainly the answer, these are how it was reached.
_WORKING = word_set("step steps work working calculation calculations solution")
_MAX_FIELDS = 1000  # a larger object votes by its top-level fields, so that the report stays small
_MAX_REFERENCES = 32


def read_fields(data: dict[str, Any], vote_on: tuple[str, ...], schema: Any = None) -> dict[str, Field]:
    """Each field that votes, by its dotted path."""
    leaves = list(_leaves(data, ""))
    if len(leaves) > _MAX_FIELDS and not vote_on:
        leaves = list(data.items())
    if vote_on:
        within = tuple(f"{name}." for name in vote_on)
        leaves = [(path, value) for path, value in leaves if f"{path}.".startswith(within)]
    fields = {path: Field(value, _is_enum(schema, path)) for path, value in leaves}
    if vote_on:
        return fields
    has_answer = any(name.lower() in ANSWER_NAMES for name in data)
    voting = {
        path: field
        for path, field in fields.items()
        if field.is_exact or not is_commentary(path, field.value, has_answer)
    }
    return voting or fields


def _leaves(data: dict[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for name, value in data.items():
        if isinstance(value, dict) and value:
            yield from _leaves(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", value


def is_commentary(path: str, value: Any, has_answer: bool = False) -> bool:
    """Whether a field is a confidence or an explanation. "reasonable" and "reason_code" are neither."""
    if isinstance(value, bool):
        return False
    *parents, name = ([part.lower() for part in _NAME_PART.findall(step)] or [""] for step in path.split("."))
    if any(map(_is_confidence, (*parents, name))):
        return True
    if name[-1] in _EXPLANATIONS or (has_answer and not _WORKING.isdisjoint((*parents, name)[0])):
        return not isinstance(value, int | float)
    may_explain = "_".join(name) in _MAYBE_EXPLANATIONS or any(step[-1] in _EXPLANATIONS for step in parents)
    texts = value if isinstance(value, list) else [value]
    return may_explain and any(isinstance(text, str) and is_free_text(text) for text in texts)


def _is_confidence(name: list[str]) -> bool:
    return name[-1] in _CONFIDENCE or (name[0] in _CONFIDENCE and _CONFIDENCE_FORMS.issuperset(name))


def may_be_commentary(path: str) -> bool:
    return is_commentary(path, "Free text.")


def is_free_text(text: str) -> bool:
    """Whether it is a sentence, and not a code such as "damaged" or "wrong size"."""
    return text.count(" ") > 1 or text.endswith(".")


def _is_enum(schema: Any, path: str) -> bool:
    if not schema:
        return False
    nodes = _alternatives(schema, schema)
    for name in path.split("."):
        found = (node["properties"].get(name) for node in nodes if isinstance(node.get("properties"), dict))
        nodes = [node for child in found for node in _alternatives(child, schema)][:_MAX_REFERENCES]
    return any("enum" in node or "const" in node for node in nodes)


def _alternatives(schema: Any, root: Any) -> list[dict[str, Any]]:
    """The schema, and those that it refers to, combines or has as items."""
    pending, found = [schema], list[dict[str, Any]]()
    while pending and len(found) < _MAX_REFERENCES:
        if not isinstance(node := pending.pop(), dict):
            continue
        found.append(node)
        pending.append(node.get("items"))
        for keyword in ("anyOf", "oneOf", "allOf"):
            pending += node[keyword][:_MAX_REFERENCES] if isinstance(node.get(keyword), list) else []
        if isinstance(reference := node.get("$ref"), str):
            target = root
            for step in reference.split("/")[1:]:
                target = target.get(step) if isinstance(target, dict) else None
            pending.append(target)
    return found


def confidence_of(data: dict[str, Any]) -> float | None:
    stated = data.get("confidence", data.get("Confidence"))
    try:
        value = float(str(stated).removesuffix("%"))
    except ValueError:
        return None
    if not 0 <= value <= 100:
        return None
    return value / 100 if value > 1 or str(stated).endswith("%") else value
