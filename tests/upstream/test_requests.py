"""What workers are sent: the caller's request whole, in a form that each of them accepts."""

import json
import re

import pytest

from tests.support.gateway import AFTER_TOOL, QUESTION, SHELL
from tests.support.scripts import calls, chunk, errors, replies_json, says, streams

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


HISTORY = [*AFTER_TOOL, {"role": "user", "content": "Go on.", "cache_hint": 1}]


@pytest.mark.parametrize(
    ("refusal", "accepts"),
    [
        (
            "'max_tokens' is not supported. Use 'max_completion_tokens'.",
            lambda b: b.get("max_completion_tokens") == 9,
        ),
        (
            "extra_forbidden: store",
            lambda b: not {"store", "stream_options"} & b.keys() and "cache_hint" not in str(b),
        ),
        (
            "Unexpected role 'user' after role 'tool'",
            lambda b: b["messages"][-1]["content"] == "notes.txt\n\nGo on.",
        ),
        (
            "Function call is missing a thought_signature",
            lambda b: "skip_thought_signature_validator" in str(b),
        ),
        ("The reasoning_content must be passed back", lambda b: "reasoning_content" in b["messages"][1]),
        ("this model does not support thinking", lambda b: "reasoning_effort" not in b),
    ],
)
async def test_a_quirk_is_learned_from_one_refusal(start, refusal, accepts):
    gateway = await start({"s1": lambda body: says("4") if accepts(body) else errors(400, refusal)})
    for _ in range(2):
        assert (
            await gateway.ask(messages=HISTORY, max_tokens=9, store=False, reasoning_effort="low")
        ).text == "4"
    assert len(gateway.upstream.asked) == 3


async def test_a_refusal_that_no_change_cures_teaches_nothing(start):
    gateway = await start({"s1": lambda body: errors(400, "extra_forbidden") if "n" in body else says("4")})
    assert (await gateway.ask(n=1)).status == 400
    await gateway.ask(novel=1)
    assert gateway.upstream.asked[-1].body["novel"] == 1


async def test_logprobs_are_dropped_for_a_worker_that_refuses_them(start):
    gateway = await start(
        {"s1": lambda body: errors(400, "logprobs are not supported") if "logprobs" in body else says("4")}
    )
    assert (await gateway.ask(mesh={"strategy": "confidence"})).text == "4"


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


async def test_only_the_fields_that_a_worker_refuses_by_name_are_left_out(start):
    refusal = replies_json(
        {"detail": [{"type": "extra_forbidden", "loc": ["body", "messages", 3, "cache_hint"]}]}, 422
    )
    gateway = await start({"s1": lambda body: refusal if "cache_hint" in str(body) else says("4")})
    assert (await gateway.ask(messages=HISTORY, seed=7)).text == "4"
    assert gateway.upstream.asked[-1].body["seed"] == 7


async def test_one_callers_bad_value_changes_nothing_for_others(start):
    refusal = errors(400, "Unsupported value: 'reasoning_effort' does not support 'none' with this model.")
    gateway = await start(
        {"s1": lambda body: refusal if body.get("reasoning_effort") == "none" else says("4")}
    )
    assert [(await gateway.ask(reasoning_effort=effort)).status for effort in ("none", "high")] == [400, 200]
    assert gateway.upstream.asked[-1].body["reasoning_effort"] == "high"


async def test_openrouter_is_told_not_to_trim_for_a_small_context(start):
    workers = {
        n: {"base_url": "https://openrouter.ai/api", "context_length": c}
        for n, c in [("s1", 8192), ("s2", 9000)]
    }
    gateway = await start({"s1": says("4"), "s2": says("4")}, workers=workers)
    await gateway.ask()
    assert ["plugins" in asked.body for asked in gateway.upstream.asked] == [True, False]


async def test_a_quirk_is_kept_though_the_call_that_taught_it_is_cancelled(start):
    refusal = errors(400, "max_tokens is not supported; use max_completion_tokens")
    scripts = {
        "s1": lambda body: refusal if "max_tokens" in body else streams("4", 99),
        "s2": says("4", 1),
        "s3": says("4", 1),
    }
    gateway = await start(scripts)
    for _ in range(3):
        await gateway.ask(max_tokens=9)
    assert len(gateway.upstream.asked_of("s1")) == 4


async def test_logprobs_do_not_swell_the_token_estimate(start):
    token = chunk(content="word", logprobs={"content": [{"token": "word", "logprob": 0}]})
    answer = await (await start({"s1": streams(*[token] * 100, chunk("stop"))})).ask(logprobs=True)
    assert answer.json["usage"]["completion_tokens"] == 100
