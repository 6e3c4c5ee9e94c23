"""What a reply carries beside its text reaches each format in that format's own shape."""

import pytest

from tests.formats.test_events import MESSAGES, RESPONSES, stream, valid
from tests.support.gateway import CHAT, QUESTION
from tests.support.scripts import calls, chunk, ending, says, streams

pytestmark = pytest.mark.looptime
both_ways = pytest.mark.parametrize("streamed", [False, True], ids=["whole", "streamed"])

PAGE = {"url": "https://example.com/act", "title": "ACT", "start_index": 0, "end_index": 8}
CITES = streams("Canberra", chunk(annotations=[{"type": "url_citation", "url_citation": PAGE}]), ending())


async def response(gateway, streamed, **fields):
    answer = await stream(gateway, RESPONSES, stream=streamed, **fields)
    return valid(answer, RESPONSES)[-1]["response"] if streamed else answer.json


@both_ways
async def test_a_refusal_is_a_refusal_part_in_responses(start, streamed):
    gateway = await start({"big": streams(chunk(refusal="I will not."), ending())})
    (item,) = (await response(gateway, streamed))["output"]
    assert item["content"] == [{"type": "refusal", "refusal": "I will not."}]


@both_ways
async def test_citations_reach_every_format(start, streamed):
    gateway = await start({"big": CITES})
    chat = await gateway.ask(stream=streamed)
    (cited,) = (
        chat.deltas("annotations")[0][1] if streamed else chat.json["choices"][0]["message"]["annotations"]
    )
    assert cited["url_citation"] == PAGE

    (part,) = (await response(gateway, streamed))["output"][0]["content"]
    assert part["annotations"] == [{"type": "url_citation", **PAGE}]

    answer = await stream(gateway, MESSAGES, stream=streamed)
    if streamed:
        (cited,) = [
            e["delta"]["citation"] for e in valid(answer, MESSAGES) if "citation" in e.get("delta", {})
        ]
    else:
        (cited,) = answer.json["content"][0]["citations"]
    assert (cited["url"], cited["title"]) == (PAGE["url"], "ACT")


async def test_messages_counts_cached_tokens_apart(start):
    usage = {"prompt_tokens": 100, "completion_tokens": 5, "prompt_tokens_details": {"cached_tokens": 80}}
    answer = await stream(await start({"big": says("Canberra", usage=usage)}), MESSAGES, stream=False)
    assert answer.json["usage"] == {
        "input_tokens": 20,
        "cache_read_input_tokens": 80,
        "cache_creation_input_tokens": 0,
        "output_tokens": 5,
    }


@both_ways
async def test_a_custom_tool_in_chat_is_a_function_to_the_workers(start, streamed):
    gateway = await start({"big": calls(("sql", {"input": "SELECT 1"}))})
    grammar = {"type": "grammar", "grammar": {"syntax": "regex", "definition": "SELECT .*"}}
    tool = {"type": "custom", "custom": {"name": "sql", "format": grammar}}
    choice = {"type": "custom", "custom": {"name": "sql"}}
    (call,) = (await gateway.ask(stream=streamed, tools=[tool], tool_choice=choice)).calls
    assert (call["type"], call["custom"]) == ("custom", {"name": "sql", "input": "SELECT 1"})

    result = {"role": "tool", "tool_call_id": call["id"], "content": "1"}
    await gateway.ask(tools=[tool], messages=[*QUESTION, {"role": "assistant", "tool_calls": [call]}, result])
    first, second = (asked.body for asked in gateway.upstream.asked)
    assert first["tool_choice"] == {"type": "function", "function": {"name": "sql"}}
    assert "SELECT .*" in first["tools"][0]["function"]["description"]
    assert second["messages"][1]["tool_calls"][0]["function"]["arguments"] == '{"input":"SELECT 1"}'


@both_ways
async def test_an_item_reference_stands_for_the_same_keys_recent_item(start, streamed):
    script = streams(chunk(reasoning_content="Not Sydney."), "Canberra", ending())
    gateway = await start({"big": script}, server={"api_keys": ["ours", "theirs"]})

    async def respond(key, items, **fields):
        body = {"model": "mesh", "stream": streamed, "input": [*QUESTION, *items], **fields}
        return await gateway.request("POST", RESPONSES, body, key)

    async def references(**fields):
        answer = await respond("ours", [], **fields)
        thought, said = (answer.events[-1]["response"] if streamed else answer.json)["output"]
        return [{"type": "item_reference", "id": thought["id"]}, {"id": said["id"]}, *QUESTION]

    stored = await references()
    assert (await respond("ours", stored)).status == 200
    earlier = gateway.upstream.asked[-1].body["messages"][1]
    assert (earlier["role"], earlier["content"]) == ("assistant", "Canberra")
    for refused in (await respond("theirs", stored), await respond("ours", await references(store=False))):
        assert refused.status == 400 and "store: false" in refused.error["message"]


@pytest.mark.parametrize(
    ("path", "cap"), [(CHAT, "max_tokens"), (RESPONSES, "max_output_tokens"), (MESSAGES, "max_tokens")]
)
async def test_half_an_emoji_and_a_count_written_as_a_float_are_read(start, path, cap):
    gateway = await start({"big": says("Canberra")})
    cut = [{"role": "user", "content": "\ude00 😀 \\ud83d \ud83d"}]
    answer = await stream(gateway, path, **{"input" if path == RESPONSES else "messages": cut, cap: 100.0})
    sent = gateway.upstream.asked[0].body
    assert (answer.status, sent["messages"][0]["content"]) == (200, "\ufffd 😀 \\ud83d \ufffd")
    assert repr(sent["max_tokens"]) == "100"


@both_ways
@pytest.mark.parametrize(
    ("path", "fields"),
    [
        (CHAT, {"response_format": {"type": "json_object"}}),
        (
            RESPONSES,
            {"text": {"format": {"type": "json_schema", "name": "city", "schema": {"type": "object"}}}},
        ),
        (MESSAGES, {"output_config": {"format": {"type": "json_schema", "schema": {"type": "object"}}}}),
    ],
)
async def test_every_format_ships_bare_json_and_shows_the_cost(start, path, fields, streamed):
    scripts = {"big": says("It is [Canberra]."), "s1": says('Sure:\n```json\n{"city": "Canberra"}\n```')}
    gateway = await start(scripts, workers={name: {"price": {"input": 1e5, "output": 0}} for name in scripts})
    answer = await stream(gateway, path, stream=streamed, **fields)
    assert r'"{\"city\": \"Canberra\"}"' in answer.body and "Sure" not in answer.body
    assert '"reason":"bad_format"' in answer.body and '"cost":2.0' in answer.body


@pytest.mark.parametrize(("path", "ended"), [(CHAT, '"length"'), (MESSAGES, '"max_tokens"')])
async def test_a_cap_of_one_token_spent_on_reasoning_is_an_answer(start, path, ended):
    thinks = streams(chunk(reasoning_content="Hm"), ending("length"))
    answer = await stream(await start({"big": thinks, "s1": thinks}), path, stream=False, max_tokens=1)
    assert answer.status == 200 and ended in answer.body
