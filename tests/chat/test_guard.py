import contextlib
import json

import pytest
from hypothesis import given

from app.chat.limits import InvalidRequestError
from app.chat.reply import ToolCall
from app.chat.tools.guard import NO_TOOLS, open_toolbox
from tests.support.generators import json_values


def admits(schema, arguments):
    toolbox = open_toolbox(json.dumps([{"function": {"name": "f", "parameters": schema}}]).encode(), None)
    return toolbox.admit([ToolCall("f", json.dumps(arguments))]) is not None


def test_calls_agree_on_exact_arguments_in_any_key_order():
    def key(arguments):
        return NO_TOOLS.vote_key(ToolCall("f", arguments))

    assert key('{"a": 1, "b": {"x": [1, 2], "y": "é"}}') == key('{"b":{"y":"\\u00e9","x":[1,2.0]},"a":1}')
    assert (
        len({key(f'{{"a": {value}}}') for value in ("1", '"1"', "true", '"x"', '"X"', "[1, 2]", "[2, 1]")})
        == 7
    )


def test_calls_agree_without_their_defaults_and_ignored_arguments():
    page = {"properties": {"size": {"default": 10.0}}}
    properties = {"all": {"default": False}, "pages": {"items": {"anyOf": [{"$ref": "#/$defs/page"}, {}]}}}
    tools = [{"function": {"name": "f", "parameters": {"properties": properties, "$defs": {"page": page}}}}]
    toolbox = open_toolbox(json.dumps(tools).encode(), None)

    def key(**arguments):
        return toolbox.vote_key(ToolCall("f", json.dumps(arguments)), ignore=["why"])

    assert key(pages=[{}]) == key(all=False, pages=[{"size": 10}], why="to see") == 'f({"pages":[{}]})'
    assert len({key(), key(all=True), key(all=0), key(pages=[{"size": 9}]), key(pages=[{"why": 1}])}) == 5


def test_local_references_are_followed_to_any_depth():
    tree = {
        "$ref": "#/$defs/node",
        "$defs": {"node": {"type": "object", "properties": {"child": {"$ref": "#/$defs/node"}}}},
    }
    assert admits(tree, {"child": {"child": {}}}) and not admits(tree, {"child": {"child": 5}})


def test_a_reference_to_a_file_is_not_read(tmp_path):
    (tmp_path / "never.json").write_text("false")
    schema = {"properties": {"a": {"$ref": (tmp_path / "never.json").as_uri()}, "b": {"type": "string"}}}
    assert admits(schema, {"a": 1}) and not admits(schema, {"b": 1})


def test_an_invalid_schema_still_enforces_its_valid_parts():
    schema = {
        "type": "object",
        "properties": {"a": {"type": "text"}, "b": {"type": "integer"}},
        "required": ["a"],
    }
    schema |= {"$schema": "https://example.invalid/own", "propertyNames": {"pattern": "(("}}
    assert admits(schema, {"a": 1, "b": 2})
    assert not admits(schema, {}) and not admits(schema, {"a": 1, "b": "two"})


@pytest.mark.parametrize("pattern", ["^(a+)+$", r"^((?=a)a+)+\1b$"])
def test_a_pattern_that_could_backtrack_for_ever_does_not(pattern):
    assert not admits({"properties": {"a": {"pattern": pattern}}}, {"a": "a" * 5000 + "!"})


def doubling(levels):
    steps = {str(n): {"allOf": [{"$ref": f"#/$defs/{n + 1}"}] * 2} for n in range(levels)}
    return {"$ref": "#/$defs/0", "$defs": steps | {str(levels): {}}}


@pytest.mark.parametrize(
    "schema",
    [
        doubling(40),
        {"properties": {"a": {"$ref": "#/$defs/0"}}, "$defs": doubling(40)["$defs"]},
        {"$ref": "#"},
        {"pattern": "a" * 5000},
        {"anyOf": [{"pattern": f"{n}"} for n in range(2000)]},
    ],
)
def test_a_schema_that_would_take_long_is_refused_by_name(schema):
    with pytest.raises(InvalidRequestError, match="limit of"):
        admits(schema, {})


def test_arguments_that_would_take_long_fail_the_guard():
    schema, arguments = {"allOf": [{"additionalProperties": {"$ref": "#"}}] * 2}, {}
    assert admits(schema, {"a": {"a": {}}})
    for _ in range(60):
        arguments = {"a": arguments}
    assert not admits(schema, arguments)


WORDS = [
    "type",
    "properties",
    "$ref",
    "#",
    "#/properties",
    "items",
    "anyOf",
    "required",
    "pattern",
    "object",
    "$schema",
    "enum",
]


@given(json_values(WORDS), json_values(WORDS))
def test_any_schema_is_refused_or_gives_a_verdict(schema, arguments):
    with contextlib.suppress(InvalidRequestError):
        assert admits(schema, arguments) in ((True, False) if isinstance(arguments, dict) else (False,))


def test_ordinary_recursive_schemas_are_no_trouble():
    operators = [
        {"required": [f"op{n}"], "properties": {f"op{n}": {"items": {"$ref": "#"}}}} for n in range(8)
    ]
    anything = {"anyOf": [{"type": "array", "items": {"$ref": "#"}}, {"additionalProperties": {"$ref": "#"}}]}
    arguments = {"op0": []}
    for level in range(30):
        arguments = {f"op{level % 8}": [arguments]}
    assert admits({"anyOf": operators}, arguments) and admits(anything, arguments)


def test_a_long_list_under_a_plain_reference_is_checked_to_its_end():
    schema = {
        "properties": {"rows": {"items": {"$ref": "#/$defs/row"}}},
        "$defs": {"row": {"type": "integer"}},
    }
    assert admits(schema, {"rows": [1] * 400_000}) and not admits(schema, {"rows": [1] * 400_000 + ["1"]})


def test_formats_are_not_enforced_and_nullable_is_understood():
    properties = {"when": {"format": "date-time"}, "note": {"type": "string", "nullable": True}}
    schema = {"$schema": "http://json-schema.org/draft-07/schema#", "properties": properties}
    assert admits(schema, {"when": "tomorrow", "note": None}) and not admits(schema, {"note": 5})
