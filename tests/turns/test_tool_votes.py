"""How tool calls are voted on, and agents that try the cheap workers first."""

import pytest

from tests.support.gateway import AFTER_TOOL
from tests.support.scripts import calls, says, writes

pytestmark = pytest.mark.looptime

PARAMETERS = {"command": {"type": "string"}, "timeout": {"default": 30}, "description": {"type": "string"}}
TOOLS = [{"type": "function", "function": {"name": "shell", "parameters": {"properties": PARAMETERS}}}]
LOCAL_FIRST = {"strategy": "cascade", "after_tools": "mesh"}


def runs(command, **more):
    return calls(("shell", {"command": command, **more}))


@pytest.fixture
def ask(start):
    async def ask(*scripts, **mesh):
        gateway = await start({f"s{number}": script for number, script in enumerate(scripts)})
        return await gateway.ask(tools=TOOLS, mesh={"wait_for_all": True, "judge_patience": 0} | mesh)

    return ask


async def test_text_replies_vote_together_against_calling_and_still_dissent_from_each_other(ask):
    answer = await ask(runs("ls"), runs("ls"), says("Paris"), says("Rome"), says("Oslo"))
    assert (answer.calls, answer.mesh["dissent_ratio"]) == ([], 1)


async def test_calls_that_differ_vote_together_for_calling(ask):
    assert (await ask(says("No."), says("No."), runs("ls"), runs("pwd"), runs("id"))).calls


async def test_calls_that_all_differ_yield_to_the_text_of_a_worker_with_a_better_record(start):
    scripts = {"s0": says("No tool fits."), "s1": runs("ls"), "s2": runs("pwd")}
    gateway = await start(scripts, mesh={"wait_for_all": True})
    assert (await gateway.ask(tools=TOOLS)).calls
    for backer, other in (("s1", "s2"), ("s2", "s1")):
        gateway.upstream.scripts |= {backer: says("I cannot tell."), other: runs("ls")}
        await gateway.ask(tools=TOOLS)
    gateway.upstream.scripts |= {"s1": runs("ls"), "s2": runs("pwd")}
    assert (await gateway.ask(tools=TOOLS)).text == "No tool fits."
    gateway.upstream.scripts |= {"s2": runs("ls")}
    assert (await gateway.ask(tools=TOOLS)).calls


async def test_only_a_contested_call_waits_for_a_worker_that_is_writing(ask):
    slow = writes("No tool fits.", 1, 10)
    assert (await ask(runs("ls"), runs("pwd"), slow, wait_for_all=False)).took == 10
    assert (await ask(runs("ls"), slow, slow, wait_for_all=False)).took == 3


async def test_an_argument_left_out_equals_its_default(ask):
    answer = await ask(runs("ls"), runs("ls", timeout=30), runs("ls", timeout=5))
    assert [worker["agrees"] for worker in answer.mesh["workers"]] == [True, True, False]


@pytest.mark.parametrize(("ignored", "dissent"), [([], 1), (["description"], 0)])
async def test_ignored_arguments_take_no_part_in_the_vote_and_still_ship(ask, ignored, dissent):
    answer = await ask(
        runs("ls", description="Look"), runs("ls", description="List"), ignore_arguments=ignored
    )
    assert answer.mesh["dissent_ratio"] == dissent
    assert "description" in answer.calls[0]["function"]["arguments"]


@pytest.mark.parametrize(("second", "winner", "big"), [("ls", "s1", "skipped"), ("rm x", "big", "answered")])
async def test_after_a_tool_result_the_strong_worker_gets_only_the_contested_steps(
    start, second, winner, big
):
    gateway = await start({"big": runs("pwd"), "s1": runs("ls"), "s2": runs(second)}, mesh=LOCAL_FIRST)
    answer = await gateway.ask(messages=AFTER_TOOL, tools=TOOLS)
    assert (answer.mesh["winner"], answer.statuses["big"], answer.mesh["degraded"]) == (winner, big, False)


async def test_a_cascade_asks_cheaper_big_workers_first(start):
    prices = {"big": 10, "big2": 0, "big3": 1}
    gateway = await start(
        dict.fromkeys(prices, runs("ls")),
        workers={name: {"price": {"input": price, "output": price}} for name, price in prices.items()},
        mesh=LOCAL_FIRST,
    )
    answer = await gateway.ask(tools=TOOLS)
    assert answer.statuses == {"big": "skipped", "big2": "answered", "big3": "answered"}
    assert answer.mesh["cost"] == 15 / 1e6
