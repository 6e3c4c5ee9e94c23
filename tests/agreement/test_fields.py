"""Which fields of a record vote, how their values compare, and how a merged record is written."""

import json

import pytest

from app.agreement import Agreement, compare_fields, read_answer, read_conversation, with_fields

TICKET = {
    "category": "billing",
    "reason": "They were charged twice.",
    "reasonable": True,
    "reason_code": "double charge seen",
    "confidence": "high",
    "customer": {"tier": "gold", "explanation": "vip"},
}


def read(record, **options):
    question = read_conversation([{"role": "user", "content": "Triage it."}], **options)
    return read_answer(question, record if isinstance(record, str) else json.dumps(record))


def test_every_field_votes_but_confidence_and_explanations():
    assert list(read(TICKET).fields) == ["category", "reasonable", "reason_code", "customer.tier"]


@pytest.mark.parametrize(
    "shape",
    [
        {"enum": ["high", "low"]},
        {"$ref": "#/$defs/Level"},
        {"anyOf": [{"type": "null"}, {"$ref": "#/$defs/Level"}]},
    ],
)
def test_an_enum_always_votes(shape):
    schema = {"properties": {"confidence": shape}, "$defs": {"Level": {"enum": ["high", "low"]}}}
    assert read(TICKET, schema=schema).fields["confidence"].value == "high"


def test_a_schema_that_refers_to_itself_is_read():
    assert "confidence" not in read(TICKET, schema={"$ref": "#"}).fields


def test_two_values_of_an_enum_differ_however_alike_they_are():
    schema = {"properties": {"level": {"enum": ["high", "very high"]}}}
    a, b = (read({"level": level}, schema=schema).fields["level"] for level in ("high", "very high"))
    assert compare_fields(a, b) is Agreement.DIFFERENT


def test_vote_on_takes_fields_and_whole_objects():
    answer = read(TICKET, vote_on=["reason", "customer"])
    assert list(answer.fields) == ["reason", "customer.tier", "customer.explanation"]


def test_a_record_without_the_field_gives_no_answer():
    answer = read(TICKET, vote_on=["categroy"])
    assert (answer.fields, answer.found) == ({}, False)


def test_only_an_object_has_fields():
    assert read("[1, 2]").fields is None
    assert read('Yes, {"a": 1} is valid.').fields is None


def test_a_merged_record_is_bare_and_keeps_its_other_fields():
    reply = 'Here it is:\n```json\n{"a": 1, "b": {"c": 2}, "d.e": 3, "f": null}\n```'
    merged = with_fields(reply, {"b.c": 5, "d.e": 6, "f.g": 7})
    assert json.loads(merged) == {"a": 1, "b": {"c": 5}, "d.e": 6, "f": {"g": 7}}
