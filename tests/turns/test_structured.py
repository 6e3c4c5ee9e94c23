"""JSON answers: the format guard, the vote on each field, and merged records."""

import json

import pytest

from tests.support.scripts import hangs, says, writes

pytestmark = pytest.mark.looptime

SCHEMA = {
    "type": "object",
    "properties": {
        "category": {"enum": ["billing", "returns", "other"]},
        "urgency": {"enum": ["low", "high"]},
        "explanation": {"type": "string"},
    },
    "required": ["category", "urgency"],
}
either_way = pytest.mark.parametrize("stream", [False, True])


def formatted(schema=SCHEMA):
    return {"type": "json_schema", "json_schema": {"name": "ticket", "schema": schema}}


def ticket(category, urgency="low", explanation="As the customer says."):
    return json.dumps({"category": category, "urgency": urgency, "explanation": explanation})


@pytest.fixture
def ask(start):
    async def ask(*replies, schema=SCHEMA, stream=False, **mesh):
        gateway = await start({f"s{number}": says(reply, number) for number, reply in enumerate(replies, 1)})
        mesh = {"wait_for_all": True} | mesh
        return await gateway.ask(response_format=schema and formatted(schema), stream=stream, mesh=mesh)

    return ask


@either_way
async def test_a_reply_outside_the_schema_cannot_win_and_a_fenced_one_ships_bare(start, stream):
    fenced = f"Here it is:\n```json\n{ticket('billing')}\n```"
    gateway = await start({"big": writes(ticket("refunds"), 1, 2), "s1": says(fenced), "s2": says("{broken")})
    answer = await gateway.ask(response_format=formatted(), stream=stream)
    assert (answer.text, answer.mesh["degraded"]) == (ticket("billing"), True)
    assert [(w["status"], w["reason"]) for w in answer.mesh["workers"]] == [
        ("unusable", "bad_format"),
        ("answered", None),
        ("unusable", "bad_format"),
    ]


@either_way
@pytest.mark.parametrize(
    ("ends", "status", "finish_reason"), [("stop", 502, None), ("length", 200, "length")]
)
async def test_invalid_json_never_ends_in_a_stop(start, stream, ends, status, finish_reason):
    gateway = await start({"s1": says('{"category": "bil', finish_reason=ends)})
    answer = await gateway.ask(response_format=formatted(), stream=stream)
    assert (answer.status, answer.finish_reason) == (status, finish_reason)


async def test_each_field_that_votes_has_its_own_dissent(ask):
    answer = await ask(
        ticket("billing", "low", "A."), ticket("returns", "low", "B."), ticket("billing", "low", "C.")
    )
    assert answer.mesh["fields"] == {
        "category": {
            "dissent_ratio": 0.5,
            "values": [
                {"value": "billing", "workers": ["s1", "s3"]},
                {"value": "returns", "workers": ["s2"]},
            ],
        },
        "urgency": {"dissent_ratio": 0, "values": [{"value": "low", "workers": ["s1", "s2", "s3"]}]},
    }


@pytest.mark.parametrize(("vote_on", "dissent"), [("category", 0), (["category", "urgency"], 1)])
async def test_vote_on_names_one_field_or_several(ask, vote_on, dissent):
    answer = await ask(ticket("billing", "low"), ticket("billing", "high"), vote_on=vote_on)
    assert answer.mesh["dissent_ratio"] == dissent


@pytest.mark.parametrize("vote_on", ["catgory", ["urgency", "catgory"]])
async def test_a_vote_on_that_no_reply_has_is_an_error_that_names_it(ask, vote_on):
    answer = await ask(ticket("billing"), ticket("billing"), vote_on=vote_on)
    assert (answer.status, answer.error["message"]) == (400, "vote_on names 'catgory', which no reply has.")


SPLIT = ticket("billing", "low", "One."), ticket("returns", "high", "Two."), ticket("other", "high", "Three.")


@either_way
async def test_merged_fields_each_take_their_own_majority(ask, stream):
    answer = await ask(
        *SPLIT,
        ticket("billing", "low"),
        ticket("other", "high", "Five."),
        ticket("billing", "high", "Six."),
        stream=stream,
        merge_fields=True,
    )
    assert json.loads(answer.text) == {"category": "billing", "urgency": "high", "explanation": "Six."}
    assert (answer.mesh["decision"], answer.mesh["dissent_ratio"]) == ("merged", 0.6)
    assert [worker["agrees"] for worker in answer.mesh["workers"]] == [False] * 5 + [True]


def flags(a, b, c):
    return json.dumps({"a": a, "b": b, "c": c})


ONE_SLIP_EACH = flags(False, True, True), flags(True, False, True), flags(True, True, False)


async def test_a_merged_record_may_be_no_workers_own(ask):
    answer = await ask(*ONE_SLIP_EACH, schema=None, merge_fields=True)
    assert (json.loads(answer.text), answer.mesh["dissent_ratio"]) == (
        json.loads(flags(True, True, True)),
        0.5,
    )


async def test_a_merged_record_that_breaks_the_schema_does_not_ship(ask):
    not_all = {"type": "object", "not": {"const": json.loads(flags(True, True, True))}}
    answer = await ask(*ONE_SLIP_EACH, schema=not_all, merge_fields=True)
    assert (answer.text in ONE_SLIP_EACH, answer.mesh["decision"]) == (True, "best_available")


async def test_a_field_that_most_leave_out_is_left_out(ask):
    answer = await ask(
        '{"a": true, "b": true}', '{"a": true}', '{"a": false}', schema=None, merge_fields=True
    )
    assert json.loads(answer.text) == {"a": True}
    assert answer.mesh["fields"]["b"]["values"][0] == {"value": None, "workers": ["s2", "s3"]}


async def test_a_merge_waits_out_the_grace_and_no_longer(start):
    scripts = {"big": says(SPLIT[0], 1), "s1": says(SPLIT[1], 1), "s2": says(SPLIT[2], 2), "s3": hangs()}
    answer = await (await start(scripts)).ask(response_format=formatted(), mesh={"merge_fields": True})
    assert (json.loads(answer.text)["category"], json.loads(answer.text)["urgency"]) == ("billing", "high")
    assert answer.took == 4
