"""The events of each format's stream: their types, their order and, on a virtual clock, their times."""

import re

import pytest
from anthropic.types import ErrorResponse, RawMessageStreamEvent
from openai.types.chat import ChatCompletionChunk
from openai.types.responses import ResponseStreamEvent
from pydantic import TypeAdapter

from tests.formats.sdks import Messages, Responses
from tests.support.gateway import CHAT, QUESTION
from tests.support.scripts import RESET, calls, chunk, errors, says, streams, writes

pytestmark = pytest.mark.looptime

RESPONSES, MESSAGES = "/v1/responses", "/v1/messages"
EVENT_TYPES = {
    CHAT: TypeAdapter(ChatCompletionChunk),
    RESPONSES: TypeAdapter(ResponseStreamEvent),
    MESSAGES: TypeAdapter(RawMessageStreamEvent),
}
EVERYTHING = streams(chunk(reasoning_content="Hm."), "Looking.", *calls(("shell", {"command": "ls"})).steps)


async def stream(gateway, path, **fields):
    body = {"model": "mesh", "stream": True, "input" if path == RESPONSES else "messages": QUESTION}
    return await gateway.request("POST", path, body | fields)


def valid(answer, path):
    """The events, each checked against the SDK's type. Anthropic's has none for a ping."""
    if path != CHAT:
        assert re.findall(r"(?m)^event: (.*)$", answer.body) == [event["type"] for event in answer.events]
    for event in answer.events:
        if event != {"type": "ping"}:
            EVENT_TYPES[path].validate_python(event)
    return answer.events


def is_heartbeat(event):
    return event.get("type") in ("ping", "response.in_progress") or event.get("choices") == [
        {"index": 0, "delta": {}, "finish_reason": None}
    ]


async def test_responses_events_come_in_order(start):
    answer = await stream(await start({"big": EVERYTHING}), RESPONSES, tools=[Responses.shell])
    events = valid(answer, RESPONSES)
    assert [event["type"].removeprefix("response.") for event in events] == [
        *("created", "in_progress"),
        *("output_item.added", "reasoning_summary_part.added", "reasoning_summary_text.delta"),
        *("reasoning_summary_text.done", "reasoning_summary_part.done", "output_item.done"),
        *("output_item.added", "content_part.added", "output_text.delta"),
        *("output_text.done", "content_part.done", "output_item.done"),
        *("output_item.added", "function_call_arguments.delta", "function_call_arguments.done"),
        *("output_item.done", "completed"),
    ]
    assert [event["sequence_number"] for event in events] == list(range(len(events)))
    final = events[-1]["response"]
    assert final["output"] == [e["item"] for e in events if e["type"] == "response.output_item.done"]
    assert all(e["item_id"] == final["output"][e["output_index"]]["id"] for e in events if "item_id" in e)
    assert final["mesh"]["id"] == answer.headers["x-mesh-id"]


async def test_messages_events_come_in_order(start):
    gateway = await start({"big": EVERYTHING})
    answer = await stream(gateway, MESSAGES, tools=[Messages.shell], thinking={"type": "adaptive"})
    blocks = [(f"content_block_{stage}", index) for index in range(3) for stage in ("start", "delta", "stop")]
    assert [(event["type"], event.get("index")) for event in valid(answer, MESSAGES)] == [
        ("message_start", None),
        *blocks,
        ("message_delta", None),
        ("message_stop", None),
    ]
    assert answer.mesh["id"] == answer.headers["x-mesh-id"]


@pytest.mark.parametrize("path", EVENT_TYPES)
async def test_a_held_turn_has_a_heartbeat_event_every_ten_seconds(start, path):
    answer = await stream(await start({"big": says("Canberra", after=35)}), path)
    valid(answer, path)
    assert (answer.status, answer.status_at, answer.took) == (200, 10, 35)
    assert {at for at, event in answer.timed_events if is_heartbeat(event)} == {10, 20, 30}


@pytest.mark.parametrize("path", EVENT_TYPES)
async def test_the_strong_workers_text_is_relayed_as_it_comes(start, path):
    gateway = await start({"big": writes("§ one", start=2, end=7), "s1": says("Two", after=1)})
    answer = await stream(gateway, path, mesh={"judge_patience": 0})
    valid(answer, path)
    assert (next(at for at, part in answer.parts if "§" in part.decode()), answer.took) == (2, 7)


async def test_a_responses_heartbeat_holds_the_output_so_far(start):
    answer = await stream(await start({"big": writes("Canberra", end=15)}), RESPONSES)
    valid(answer, RESPONSES)
    ((item,),) = (event["response"]["output"] for at, event in answer.timed_events if at == 10)
    assert (item["status"], item["content"][0]["text"]) == ("in_progress", "C")


@pytest.mark.parametrize(
    ("script", "code", "reason"),
    [
        (streams("Canb", 1, RESET), "server_error", "all_workers_failed"),
        (errors(500, after=12), "server_error", "all_workers_failed"),
        (errors(429, after=12), "rate_limit_exceeded", "rate_limited"),
        (errors(400, after=12), "invalid_prompt", "invalid_request"),
    ],
)
async def test_a_late_error_ends_each_stream_in_its_own_way(start, script, code, reason):
    chat, responses, messages = [await stream(await start({"big": script}), path) for path in EVENT_TYPES]
    assert (chat.status, chat.error["code"], chat.finish_reason) == (200, reason, None)

    failed = valid(responses, RESPONSES)[-1]
    error = failed["response"]["error"]
    assert (failed["type"], error["code"], error["reason"]) == ("response.failed", code, reason)

    assert ErrorResponse.model_validate(messages.events[-1]).error.code == reason
    assert "event: error\n" in messages.body
    assert "message_stop" not in messages.body


async def test_a_late_overflow_keeps_the_code_that_codex_reads(start):
    gateway = await start({"big": errors(400, "maximum context length is 99", after=12)})
    failed = (await stream(gateway, RESPONSES)).events[-1]
    assert failed["response"]["error"]["code"] == "context_length_exceeded"


async def test_nulls_from_the_caller_or_a_worker_leave_a_response_valid(start):
    details = {
        "prompt_tokens_details": {"cached_tokens": 8},
        "completion_tokens_details": {"reasoning_tokens": None},
    }
    gateway = await start({"big": says("Canberra", usage={"prompt_tokens": 10} | details)})
    answer = await stream(gateway, RESPONSES, tools=None, tool_choice=None, parallel_tool_calls=None)
    usage = valid(answer, RESPONSES)[-1]["response"]["usage"]
    assert usage["input_tokens_details"]["cached_tokens"] == 8
    assert usage["output_tokens_details"] == {"reasoning_tokens": 0}


@pytest.mark.parametrize("arguments", ['{"input": 7}', '{"input": "cut'])
async def test_a_direct_custom_call_that_is_not_text_is_passed_on_whole(start, arguments):
    gateway = await start({"big": calls(("patch", arguments))})
    answer = await stream(gateway, RESPONSES, model="big", tools=[{"type": "custom", "name": "patch"}])
    assert valid(answer, RESPONSES)[-1]["response"]["output"][0]["input"] == arguments
