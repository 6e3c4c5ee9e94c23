import pytest

from app.chat.limits import InvalidRequestError
from app.chat.output_format import read_output_format

SCHEMA = {"type": "object", "properties": {"kind": {"enum": ["bug", "idea"]}}, "required": ["kind"]}
TICKET = read_output_format({"type": "json_schema", "json_schema": {"name": "ticket", "schema": SCHEMA}})
ANY_OBJECT = read_output_format({"type": "json_object"})
BUG = '{"kind": "bug"}'


@pytest.mark.parametrize(
    "reply",
    [
        f" {BUG}\n",
        f"```json\n{BUG}\n```",
        f"```json {BUG}```",
        f"```\r\n{BUG}\r\n```\r\nHope that helps.",
        f"Here it is [1], as {{asked}}: {BUG}",
        f'In the form {{"kind": ...}}:\n```json\n{BUG}\n```',
        f"{BUG}\nSo: {BUG}",
    ],
)
def test_json_in_a_fence_or_among_words_is_admitted_bare(reply):
    assert TICKET.admit(reply) == ANY_OBJECT.admit(reply) == BUG


@pytest.mark.parametrize(
    "reply",
    [
        "",
        "A bug.",
        '{"kind": "bug"',
        "{'kind': 'bug'}",
        '{"kind": "bug",}',
        '{"kind": "bug", "score": NaN}',
        f"[{BUG}]",
        f'{{"first": {BUG}, "second": ',
        f"Sure: [{BUG}, ",
        f'Either {BUG} or {{"kind": "idea"}}',
        "[" * 100_000,
    ],
    ids=lambda reply: reply[:40],
)
def test_broken_or_ambiguous_json_is_not_admitted_even_in_part(reply):
    assert TICKET.admit(reply) is None and ANY_OBJECT.admit(reply) is None


def test_the_schema_is_enforced_and_may_describe_any_value():
    assert TICKET.schema == SCHEMA and TICKET.admit('{"kind": "rant"}') is None
    words = read_output_format({"type": "json_object", "schema": {"type": "string"}})
    assert words.admit('```json\n"yes"\n```') == '"yes"' and words.admit("yes") is None


def test_text_and_grammars_have_no_guard():
    assert [read_output_format(each) for each in (None, {"type": "text"}, {"type": "grammar"})] == [None] * 3


def test_a_schema_past_a_limit_is_refused_by_name():
    with pytest.raises(InvalidRequestError, match=r"response_format: .*limit"):
        read_output_format({"type": "json_schema", "json_schema": {"schema": {"$ref": "#"}}})
