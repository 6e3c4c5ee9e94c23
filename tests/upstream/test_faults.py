"""Every way that an upstream fails is a failed worker, and never a wrong answer."""

import pytest

from tests.support.faults import FAULTS, HUGE_FAULTS, SECRET, WRONG
from tests.support.scripts import DONE, HANG, RESET, chunk, errors, frame, replies_json, says, streams

pytestmark = pytest.mark.looptime


@pytest.mark.parametrize("fault", FAULTS | HUGE_FAULTS)
async def test_a_fault_is_a_failed_worker_whose_words_reach_no_one(start, fault):
    gateway = await start({"big": (FAULTS | HUGE_FAULTS)[fault], "s1": says("Canberra")})
    answer = await gateway.ask()
    assert (answer.text, answer.mesh["agent_count"]) == ("Canberra", 1)
    alone = await gateway.ask(model="big")
    assert alone.status == (429 if "429" in fault else 200 if fault == "empty" else 502)
    assert not any(
        word in body for word in (SECRET, WRONG, "upstream.test") for body in (answer.body, alone.body)
    )


@pytest.mark.parametrize(("tail", "took"), [([RESET], 0), ([HANG], 0.5), ([DONE, HANG], 0)])
async def test_a_whole_reply_is_kept_whatever_its_connection_does_next(start, tail, took):
    answer = await (await start({"s1": streams("4", chunk("stop"), *tail)})).ask()
    assert (answer.text, answer.took, answer.json["usage"]["completion_tokens"]) == ("4", took, 1)


async def test_a_server_that_ignores_stream_is_understood(start):
    whole = replies_json({"choices": [{"message": {"content": "4"}, "finish_reason": "stop"}]})
    assert (await (await start({"s1": whole})).ask(stream=True)).text == "4"


async def test_parallel_calls_without_indexes_stay_apart(start):
    def call(**fields):
        return chunk(tool_calls=[fields])

    script = streams(
        call(id="a", function={"name": "f", "arguments": '{"x":'}),
        call(function={"arguments": "1}"}),
        call(index=0, id="b", function={"name": "f", "arguments": {"x": 2}}),
        call(index=0, function={"name": "g", "arguments": ""}),
        frame({"choices": [{"finish_reason": "STOP"}]}),
    )
    answer = await (await start({"s1": script})).ask(tools=[{"function": {"name": name}} for name in "fg"])
    assert [tuple(c["function"].values()) for c in answer.calls] == [
        ("f", '{"x":1}'),
        ("f", '{"x":2}'),
        ("g", "{}"),
    ]


async def test_when_every_worker_refuses_the_caller_is_told_why_without_secrets(start, monkeypatch):
    monkeypatch.setenv("KEY", "sk-hush")
    refusal = errors(400, "temperature must be at most 2 (key sk-hush at upstream.test)")
    answer = await (
        await start({"s1": refusal, "s2": errors(422)}, workers={"s1": {"api_key_env": "KEY"}})
    ).ask(temperature=9)
    assert (answer.status, answer.error["code"]) == (400, "invalid_request")
    assert "temperature must be at most 2" in answer.error["message"]
    assert "sk-hush" not in answer.body and "upstream.test" not in answer.body
