"""What coding agents need of a chat stream. Without each of these, some agent stalls or fails."""

import json

import pytest

from tests.support.gateway import QUESTION, SHELL
from tests.support.scripts import calls, errors, replies_json, says

pytestmark = pytest.mark.looptime

WITH_USAGE = {"stream": True, "stream_options": {"include_usage": True}}


@pytest.mark.parametrize("path", ["chat/completions", "responses", "messages"])
async def test_an_overflow_is_a_400_at_once_in_the_words_that_agents_look_for(start, path):
    gateway = await start(
        {"big": says("Late", after=60), "s1": says("Small")}, workers={"big": {"context_length": 1000}}
    )
    long = [{"role": "user", "content": "word " * 2000}]
    body = {"model": "mesh", "stream": True, "input" if path == "responses" else "messages": long}
    answer = await gateway.request("POST", f"/v1/{path}", body)
    assert (answer.status, answer.status_at, answer.error["code"]) == (400, 0, "context_length_exceeded")
    assert "maximum context length is 1000 tokens" in answer.error["message"]
    assert "prompt is too long" in answer.error["message"]  # for Claude Code
    assert (await gateway.get("/v1/models/mesh")).json["meta"] == {"n_ctx": 1000}


async def test_a_careless_servers_plain_reply_leaves_as_a_well_formed_stream(start):
    call = {"function": {"name": "shell", "arguments": {"command": "ls"}}}
    careless = replies_json({"choices": [{"message": {"tool_calls": [call]}, "finish_reason": "stop"}]})
    answer = await (await start({"big": careless})).ask(tools=[SHELL], **WITH_USAGE)
    (sent,) = answer.calls
    assert (sent["index"], len(sent["id"]), json.loads(sent["function"]["arguments"])) == (
        0,
        9,
        {"command": "ls"},
    )
    assert (answer.streamed, answer.finish_reason) == (True, "tool_calls")
    assert all("choices" in event for event in answer.events)
    assert answer.body.endswith("data: [DONE]\n\n")


@pytest.mark.parametrize("wording", ["insufficient_quota: check your billing", "the context window is full"])
async def test_a_502_holds_none_of_an_upstreams_words(start, wording):
    gateway = await start({"big1": errors(500, wording), "big2": errors(500)})
    answer = await gateway.ask(stream=True)
    assert answer.status == 502
    assert not any(word in answer.body for word in ("quota", "billing", "context"))


async def test_state_that_a_client_drops_is_put_back_for_the_worker(start):
    signature = {"google": {"thought_signature": "abc"}}
    gateway = await start({"big": calls(("shell", {"command": "ls"}), extra_content=signature)})
    body = {"model": "mesh", "tools": [{"type": "function", **SHELL["function"]}], "input": QUESTION}
    (call,) = (await gateway.request("POST", "/v1/responses", body)).json["output"]
    result = {"type": "function_call_output", "call_id": call["call_id"], "output": "notes.txt"}
    await gateway.request("POST", "/v1/responses", body | {"input": [*QUESTION, call, result]})
    assert gateway.upstream.asked[-1].body["messages"][1]["tool_calls"][0]["extra_content"] == signature
