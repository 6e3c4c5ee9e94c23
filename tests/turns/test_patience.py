"""Patience follows the strong worker's tokens, and an answer that ships without it says so."""

import pytest
from structlog.testing import capture_logs

from tests.support.gateway import AFTER_TOOL, SHELL
from tests.support.scripts import HANG, calls, chunk, ending, errors, hangs, says, streams, writes

pytestmark = pytest.mark.looptime

SMALL_AGREE = {"s1": says("Sydney", after=1), "s2": says("Sydney", after=2)}
THOUGHT = chunk(reasoning_content="Hmm. ")
either_way = pytest.mark.parametrize("stream", [False, True])


def every_5_s(frame, times):
    return [step for _ in range(times) for step in (5, frame)]


def outcome(answer):
    return answer.text, answer.mesh["gate"], answer.mesh["degraded"], answer.took


@either_way
@pytest.mark.parametrize(
    "steps", [every_5_s(THOUGHT, 12), [chunk(content="<think>"), *every_5_s("Hmm. ", 12), "</think>"]]
)
async def test_a_strong_worker_that_reasons_for_a_minute_wins(start, stream, steps):
    gateway = await start({"big": streams(*steps, "Canberra", ending()), **SMALL_AGREE})
    answer = await gateway.ask(stream=stream)
    assert outcome(answer) == ("Canberra", "strong_answered", False, 60)
    assert "x-mesh-degraded" not in answer.headers


@either_way
async def test_one_that_stalls_after_a_token_is_given_up_one_patience_later(start, stream):
    answer = await (await start({"big": streams(7, THOUGHT, HANG), **SMALL_AGREE})).ask(stream=stream)
    assert outcome(answer) == ("Sydney", "expired", True, 27)


async def test_a_relay_that_stalls_is_given_up_as_soon_unless_a_tool_call_may_be_coming(start):
    gateway = await start({"big": writes("Canberra", 7, 60), **SMALL_AGREE})
    stalled = await gateway.ask(stream=True)
    assert (stalled.error["code"], stalled.took) == ("all_workers_failed", 27)
    assert (await gateway.ask(stream=True, tools=[SHELL])).text == "Canberra"


@pytest.mark.parametrize("frame", [b": keep-alive\n\n", chunk(), chunk(content=""), chunk(role="assistant")])
async def test_keep_alives_and_empty_deltas_hold_nothing(start, frame):
    gateway = await start({"big": streams(*every_5_s(frame, 100)), **SMALL_AGREE})
    assert outcome(await gateway.ask()) == ("Sydney", "expired", True, 20)


@either_way
@pytest.mark.parametrize(
    ("mesh", "took"),
    [({}, 120), ({"strong_limit": 20}, 20), ({"strong_limit": 5, "strong_patience": 32}, 32)],
)
async def test_endless_reasoning_ends_at_the_limit(start, stream, mesh, took):
    gateway = await start({"big": streams(*every_5_s(THOUGHT, 100)), **SMALL_AGREE})
    assert outcome(await gateway.ask(stream=stream, mesh=mesh)) == ("Sydney", "expired", True, took)


@either_way
async def test_text_that_the_strong_worker_has_begun_is_not_pre_empted_by_an_agreed_call(start, stream):
    ls = calls(("shell", {"command": "ls"}), after=2)
    gateway = await start({"big": writes("No need.", 1, 9), "s1": ls, "s2": ls})
    assert (await gateway.ask(tools=[SHELL], stream=stream)).text == "No need."


@pytest.mark.parametrize("big", [errors(500), errors(400), hangs(), says(""), says("Canb", 0, "length")])
async def test_an_answer_without_the_strong_worker_is_flagged_everywhere(start, big):
    gateway = await start({"big": big, **SMALL_AGREE})
    with capture_logs() as logs:
        answer = await gateway.ask()
    assert (answer.text, answer.mesh["degraded"], answer.mesh["needs_review"]) == ("Sydney", True, True)
    assert answer.headers["x-mesh-degraded"] == "true"
    assert [line["degraded"] for line in logs if line["event"] == "turn"] == [True]


async def test_a_small_worker_that_is_relayed_for_want_of_the_strong_one_has_the_header(start):
    gateway = await start({"big": errors(500), "s1": writes("Done.", 1, 5)})
    answer = await gateway.ask(messages=AFTER_TOOL, tools=[SHELL], stream=True)
    assert (answer.status_at, answer.headers["x-mesh-degraded"], answer.mesh["degraded"]) == (1, "true", True)


async def test_another_big_workers_backing_is_not_degraded(start):
    gateway = await start({"big": errors(500), "big2": says("Sydney"), **SMALL_AGREE})
    assert (await gateway.ask()).mesh["degraded"] is False


@pytest.mark.parametrize(
    "mesh",
    [{"strategy": "cascade"}, {"strategy": "consensus"}, {"strategy": "first_done"}, {"strong_patience": 0}],
)
async def test_small_workers_that_ship_by_design_are_not_degraded(start, mesh):
    answer = await (await start({"big": hangs(), **SMALL_AGREE})).ask(mesh=mesh)
    assert (answer.text, answer.mesh["degraded"], answer.mesh["needs_review"]) == ("Sydney", False, False)


@pytest.mark.parametrize(("big", "degraded"), [(hangs(), False), (errors(500), True)])
async def test_an_agreed_call_is_degraded_only_if_the_strong_worker_is_lost(start, big, degraded):
    ls = calls(("shell", {"command": "ls"}), after=1)
    answer = await (await start({"big": big, "s1": ls, "s2": ls})).ask(tools=[SHELL])
    assert (answer.took, answer.mesh["degraded"], answer.mesh["held_ms"]) == (1, degraded, None)


async def test_a_cascade_that_needed_the_strong_worker_and_lost_it_is_degraded(start):
    gateway = await start({"big": errors(500), "s1": says("Sydney"), "s2": says("Perth")})
    assert (await gateway.ask(mesh={"strategy": "cascade"})).mesh["degraded"] is True


@either_way
@pytest.mark.parametrize("finish_reason", ["length", "content_filter"])
async def test_replies_that_all_stop_before_any_text_say_why(start, stream, finish_reason):
    script = streams(THOUGHT, ending(finish_reason))
    answer = await (await start({"big": script, "s1": script})).ask(stream=stream)
    assert (answer.status, answer.text, answer.finish_reason) == (200, "", finish_reason)
    assert answer.mesh["agent_count"] == 0
