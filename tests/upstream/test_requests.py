"""What workers are sent: the caller's request whole, in a form that each of them accepts."""

import json
import re

import pytest

from app.chat.history import as_object
from app.chat.notice import with_notice
from app.upstream.facts import Facts
from tests.support.gateway import QUESTION, SHELL
from tests.support.scripts import calls, chunk, errors, says, streams

pytestmark = pytest.mark.looptime


async def test_parameters_reach_every_worker_and_the_mesh_object_and_callers_key_reach_none(
    start, monkeypatch
):
    monkeypatch.setenv("BIG_KEY", "upstream-key\n")
    big = {"api_key_env": "BIG_KEY", "extra_body": {"chat_template_kwargs": {"b": 2}, "top_k": 5}}
    gateway = await start(
        {"big": says("4"), "s1": says("4")}, workers={"big": big}, server={"api_keys": ["mine"]}
    )
    own = {"enable_thinking": False, "chat_template_kwargs": {"a": 1}, "seed": 2**70, "novel": [{"x": None}]}
    await gateway.ask(
        "mine", **own, max_completion_tokens=50, mesh={"quorum": 2}, tools=[], tool_choice="auto"
    )
    first, second = gateway.upstream.asked
    common = own | {
        "messages": QUESTION,
        "max_tokens": 50,
        "stream": True,
        "stream_options": {"include_usage": True},
    }
    assert second.body == common | {"model": "s1"}
    assert first.body == common | {"model": "big", "chat_template_kwargs": {"a": 1, "b": 2}, "top_k": 5}
    assert (first.headers["authorization"], second.headers.get("authorization")) == (
        "Bearer upstream-key",
        None,
    )


async def test_one_history_suits_every_worker(start):
    def parts(*texts):
        return [{"type": "text", "text": text} for text in texts]

    broken = {"id": "toolu_01_long-id", "function": {"name": "shell", "arguments": '{"command": "l'}}
    gateway = await start({"s1": says("4")})
    await gateway.ask(
        messages=[
            {"role": "developer", "content": parts("Be brief.")},
            {"role": "user", "content": "One."},
            {"role": "system", "content": "Be kind."},
            {"role": "user", "content": parts("Two.", "Three.")},
            {"role": "assistant", "content": None, "tool_calls": [broken]},
            {"role": "tool", "tool_call_id": broken["id"], "content": parts("a", "b")},
        ]
    )
    system, user, assistant, tool = gateway.upstream.asked[0].body["messages"]
    assert system == {"role": "system", "content": "Be brief.\n\nBe kind."}
    assert user == {"role": "user", "content": "One.\n\nTwo.\nThree."}
    (call,) = assistant["tool_calls"]
    assert re.fullmatch("[A-Za-z0-9]{9}", call["id"])
    assert json.loads(call["function"]["arguments"]) == {"invalid_json": '{"command": "l'}
    assert tool == {"role": "tool", "tool_call_id": call["id"], "content": "a\nb"}


async def test_state_that_the_client_dropped_goes_back_to_the_worker_that_made_it(start):
    signature, details = (
        {"google": {"thought_signature": "abc"}},
        [{"type": "reasoning.encrypted", "data": "x"}],
    )
    calling = calls(("shell", {"command": "ls"}), extra_content=signature)
    gateway = await start(
        {
            "big": streams(chunk(reasoning="Plan.", reasoning_details=details), *calling.steps),
            "s1": errors(500),
        },
        workers={"big": {"base_url": "https://api.deepseek.com/v1"}},
    )
    (call,) = (await gateway.ask(tools=[SHELL])).calls
    assert call.pop("extra_content") == signature
    history = [
        *QUESTION,
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": call["id"], "content": ""},
    ]
    for model in ("big", "s1"):
        await gateway.ask(model=model, messages=history, tools=[SHELL])
    mine, others = (asked.body["messages"][1] for asked in gateway.upstream.asked[-2:])
    assert (mine["tool_calls"][0]["extra_content"], mine["reasoning_content"], mine["reasoning_details"]) == (
        signature,
        "Plan.",
        details,
    )
    assert others == history[1]


async def test_openrouter_is_told_not_to_trim_for_a_small_context(start):
    workers = {
        n: {"base_url": "https://openrouter.ai/api", "context_length": c}
        for n, c in [("s1", 8192), ("s2", 9000)]
    }
    gateway = await start({"s1": says("4"), "s2": says("4")}, workers=workers)
    await gateway.ask()
    assert ["plugins" in asked.body for asked in gateway.upstream.asked] == [True, False]


async def test_logprobs_do_not_swell_the_token_estimate(start):
    token = chunk(content="word", logprobs={"content": [{"token": "word", "logprob": 0}]})
    answer = await (await start({"s1": streams(*[token] * 100, chunk("stop"))})).ask(logprobs=True)
    assert answer.json["usage"]["completion_tokens"] == 100


async def test_assistant_messages_in_a_row_become_one(worker):
    def call(call_id):
        return {"id": call_id, "type": "function", "function": {"name": "shell", "arguments": "{}"}}

    plain = worker(says("4"))
    said = [
        {"role": "assistant", "content": "One.", "reasoning_content": "Hm."},
        {"role": "assistant", "content": None, "tool_calls": [call("a" * 9)]},
        {"role": "assistant", "content": "Two.", "tool_calls": [call("b" * 9)], "reasoning_content": "So."},
    ]
    await plain.ask(messages=[*QUESTION, *said])
    assert plain.sent[0]["messages"][1:] == [
        {
            "role": "assistant",
            "content": "One.\n\nTwo.",
            "reasoning_content": "Hm.\n\nSo.",
            "tool_calls": [call("a" * 9), call("b" * 9)],
        }
    ]


def test_half_an_emoji_in_an_earlier_call_does_not_spoil_its_arguments():
    assert json.loads(as_object('{"text": "cut \\ud83d"}')) == {"text": "cut \ufffd"}


THOUGHT = [*QUESTION, {"role": "assistant", "content": "C", "reasoning_content": "Hm.", "prefix": True}]


async def test_mistral_gets_its_own_fields(worker):
    mistral = worker(says("4"), base_url="https://api.mistral.ai")
    await mistral.ask(messages=THOUGHT, reasoning_effort="high", seed=7, store=False)
    messages = [*QUESTION, {"role": "assistant", "content": "C", "prefix": True}]
    assert mistral.sent == [
        {"model": "m", "stream": True, "messages": messages, "reasoning_effort": "high", "random_seed": 7}
    ]


async def test_ollama_gets_earlier_reasoning_under_its_own_name(worker):
    ollama = worker(says("4"))
    ollama.worker.learn(Facts(server="ollama", context_length=4096))
    await ollama.ask(messages=THOUGHT)
    assert ollama.sent[0]["messages"][1] == {
        "role": "assistant",
        "content": "C",
        "reasoning": "Hm.",
        "prefix": True,
    }


async def test_a_dropped_field_is_never_sent(worker):
    picky = worker(says("4"), drop=["temperature", "reasoning_content", "stream_options", "tools", "text"])
    parts = [{"type": "text", "text": "See."}, {"type": "image_url", "image_url": {"url": "data:"}}]
    history = [*THOUGHT, {"role": "user", "content": parts}]
    await picky.ask(messages=history, temperature=0, seed=7, tools=[SHELL], tool_choice="auto")
    history[1] = {"role": "assistant", "content": "C", "prefix": True}
    assert picky.sent == [{"model": "m", "stream": True, "seed": 7, "messages": history}]


@pytest.mark.parametrize("form", [str, lambda text: [{"type": "text", "text": text}]])
async def test_the_gateways_notice_is_taken_off_an_earlier_reply(worker, form):
    noticed = with_notice("Canberra", "1 of 3 models said Sydney")
    plain = worker(says("4"))
    await plain.ask(messages=[{"role": role, "content": form(noticed)} for role in ("assistant", "user")])
    assert [message["content"] for message in plain.sent[0]["messages"]] == ["Canberra", noticed]
