"""Turns with tools: the guard, votes on calls, and the reducer."""

import json
import re

import pytest

from tests.support.gateway import AFTER_TOOL, SHELL
from tests.support.scripts import calls, chunk, ending, errors, hangs, says, streams

pytestmark = pytest.mark.looptime

LS, RM = ("shell", {"command": "ls"}), ("shell", {"command": "rm x"})


def commands(answer):
    return [json.loads(call["function"]["arguments"])["command"] for call in answer.calls]


async def test_two_small_workers_that_agree_on_a_call_ship_at_once(start):
    gateway = await start(
        {
            "big": hangs(),
            "s1": calls(LS, RM, after=1),
            "s2": calls(RM, ("shell", '{ "command":"ls" }'), after=2),
        }
    )
    answer = await gateway.ask(tools=[SHELL])
    assert (commands(answer), answer.mesh["gate"], answer.took) == (["ls", "rm x"], "bypassed", 2)
    assert (await gateway.ask(tools=[SHELL], mesh={"tool_turns": "strong"})).took == 20


async def test_an_uncontested_call_ships_after_the_grace(start):
    gateway = await start(
        {"big": hangs(), "s1": calls(LS, after=1), "s2": streams(chunk(reasoning="Hm"), 99)}
    )
    assert (await gateway.ask(tools=[SHELL])).took == 4


async def test_a_small_call_that_is_contradicted_and_unbacked_waits_like_text(start):
    gateway = await start(
        {"big": calls(LS, after=12), "s1": calls(RM, after=1), "s2": says("Done.", after=2)}
    )
    answer = await gateway.ask(tools=[SHELL])
    assert (commands(answer), answer.mesh["dissent_ratio"], answer.took) == (["ls"], 1, 12)


@pytest.mark.parametrize("stream", [False, True])
async def test_calls_leave_with_fresh_ids_indexes_and_the_right_finish_reason(start, stream):
    gateway = await start({"s1": calls(LS, RM, finish_reason="stop")})
    first, second = [await gateway.ask(tools=[SHELL], stream=stream) for _ in range(2)]
    ids = {call["id"] for call in first.calls + second.calls}
    assert len(ids) == 4 and all(re.fullmatch("[A-Za-z0-9]{9}", each) for each in ids)
    assert ([call["index"] for call in first.calls], first.finish_reason) == ([0, 1], "tool_calls")


@pytest.mark.parametrize(
    ("script", "choice"),
    [
        (calls(("delete", {})), "auto"),
        (calls(("shell", {"command": 5})), "auto"),
        (calls(("shell", {})), "auto"),
        (calls(("shell", '{"command": "rm -rf /tmp/bu')), "auto"),
        (calls(LS, ("shell", '{"comm')), "auto"),
        (calls(LS, finish_reason="length"), "auto"),
        (says('<tool_call>{"name": "shell", "arguments": {"command": "rm'), "auto"),
        (calls(LS), "none"),
        (says("I would rather talk."), "required"),
        (calls(("other", {})), {"type": "function", "function": {"name": "shell"}}),
    ],
)
@pytest.mark.parametrize("stream", [False, True])
async def test_a_reply_that_fails_the_guard_is_unusable_and_never_shown(start, script, choice, stream):
    tools = [SHELL, {"type": "function", "function": {"name": "other"}}]
    answer = await (await start({"big": script})).ask(tools=tools, tool_choice=choice, stream=stream)
    assert (answer.status, answer.statuses) == (502, {"big": "unusable"})


async def test_a_call_written_as_text_is_that_call_and_never_leaks_into_a_live_stream(start):
    written = '<tool_call>\n{"name": "shell", "arguments": {"command": "ls"}}\n</tool_call>'
    slowly = [step for character in written for step in (character, 0.01)]
    answer = await (await start({"big": streams(*slowly, ending()), "s1": calls(LS)})).ask(
        tools=[SHELL], stream=True
    )
    assert (answer.text, commands(answer), answer.mesh["dissent_ratio"]) == ("", ["ls"], 0)


async def test_text_that_looked_like_a_call_at_first_arrives_whole(start):
    answer = await (await start({"big": streams('{"name"', 1, ': "Ada"}', ending())})).ask(
        tools=[SHELL], stream=True
    )
    assert (answer.text, answer.calls) == ('{"name": "Ada"}', [])


@pytest.mark.parametrize("appended", [[], [{"role": "user", "content": "(context from the client)"}]])
async def test_a_tool_result_goes_to_the_strongest_worker_alone(start, appended):
    gateway = await start({"s1": says("a"), "big": says("One file.", after=40), "s2": says("a")})
    answer = await gateway.ask(
        messages=AFTER_TOOL + appended, tools=[SHELL], mesh={"strategy": "first_done", "quorum": 3}
    )
    assert (answer.text, answer.mesh["decision"], answer.mesh["gate"]) == ("One file.", "reducer", "off")
    assert answer.statuses == {"s1": "skipped", "big": "answered", "s2": "skipped"}
    assert [asked.body["messages"] for asked in gateway.upstream.asked] == [AFTER_TOOL + appended]


async def test_the_reducer_fails_over_in_order_of_strength(start):
    pool = {"s1": says("small"), "s2": says("larger", 1), "big1": hangs(), "big2": errors(500, after=1)}
    answer = await (await start(pool, workers={"s2": {"params_b": 8}})).ask(messages=AFTER_TOOL, stream=True)
    assert (answer.text, answer.took) == ("larger", 182)


async def test_a_new_question_after_a_finished_task_is_voted_on_again(start):
    history = [
        *AFTER_TOOL,
        {"role": "assistant", "content": "One file."},
        {"role": "user", "content": "2+2?"},
    ]
    assert (await (await start({"big": says("4"), "s1": says("4")})).ask(messages=history)).mesh[
        "agent_count"
    ] == 2


async def test_a_worker_without_tool_support_is_skipped(start):
    listing = {"data": [{"id": "big", "context_length": 9000, "supported_parameters": ["seed"]}]}
    gateway = await start({"big": says("prose"), "s1": calls(LS)}, documents={"/v1/models": listing})
    assert (await gateway.ask(tools=[SHELL])).statuses == {"big": "skipped", "s1": "answered"}
    answer = await gateway.ask(model="big", tools=[SHELL])
    assert (answer.status, answer.error["message"]) == (400, "No worker of this model can use tools.")


async def test_a_direct_call_is_not_guarded(start):
    answer = await (await start({"big": calls(("delete", '{"a'))})).ask(model="big", tools=[SHELL])
    assert answer.calls[0]["function"] == {"name": "delete", "arguments": '{"a'}


async def test_the_reducer_does_not_wait_on_keep_alives_while_another_could_answer(start):
    gateway = await start({"big": streams(*[b": busy\n\n", 10] * 100), "s1": says("One file.", 1)})
    answer = await gateway.ask(messages=AFTER_TOOL)
    assert (answer.text, answer.took) == ("One file.", 181)


async def test_a_call_cut_off_after_its_name_is_not_a_call_without_arguments(start):
    gateway = await start({"big": calls(("clean", ""))})
    tools = [{"type": "function", "function": {"name": "clean"}}]
    assert [(await gateway.ask(tools=tools, max_tokens=cap)).status for cap in (5, 50)] == [502, 200]
