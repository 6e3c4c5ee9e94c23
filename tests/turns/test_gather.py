"""Early exit, grace, quorum and timeouts."""

import asyncio

import pytest

from tests.support.scripts import chunk, ending, errors, hangs, says, streams, writes

pytestmark = pytest.mark.looptime


def pool(*scripts):
    return {f"s{number}": script for number, script in enumerate(scripts, start=1)}


async def test_early_exit_waits_while_those_running_could_tie(start):
    answer = await (await start(pool(says("4"), says("4", after=1), says("4", after=2), hangs()))).ask()
    assert (answer.mesh["decision"], answer.mesh["agent_count"], answer.took) == ("consensus", 3, 2)


async def test_a_lone_answer_ships_when_the_grace_ends(start):
    answer = await (await start(pool(says("4", after=5), hangs(), hangs()))).ask()
    assert (answer.text, answer.mesh["decision"], answer.took) == ("4", "best_available", 8)


async def test_workers_that_are_writing_get_the_draft_patience(start):
    answer = await (await start(pool(says("41", after=1), writes("42", 2, 9), writes("42", 2, 10)))).ask()
    assert (answer.text, answer.mesh["dissent_ratio"], answer.took) == ("42", 0.5, 10)


async def test_the_draft_patience_ends_too(start):
    answer = await (await start(pool(says("41", after=1), writes("42", 2, 100)))).ask()
    assert (answer.text, answer.took) == ("41", 16)


async def test_a_tie_goes_to_the_larger_worker_until_there_is_a_track_record(start):
    gateway = await start(pool(says("1"), says("2"), says("3")), workers={"s2": {"params_b": 8}})
    assert (await gateway.ask()).mesh["winner"] == "s2"
    gateway.upstream.scripts |= pool(says("7"), says("8"), says("7"))
    for _ in range(30):
        await gateway.ask(mesh={"wait_for_all": True})
    gateway.upstream.scripts |= pool(says("1"), says("2"), says("3"))
    answer = await gateway.ask()
    assert (answer.mesh["winner"], answer.mesh["dissent_ratio"]) == ("s1", 1)
    assert 'meshgate_worker_track_record{model="mesh",worker="s2"}' in (await gateway.get("/metrics")).body


async def test_quorum_holds_back_a_decision(start):
    answer = await (await start(pool(says("4"), says("4"), says("5", after=50)))).ask(mesh={"quorum": 3})
    assert (answer.text, answer.took) == ("4", 50)


async def test_quorum_met_at_the_timeout_ships_what_has_arrived(start):
    gateway = await start(
        pool(says("4"), says("5"), hangs()), mesh={"quorum": 2, "wait_for_all": True, "timeout": 60}
    )
    answer = await gateway.ask()
    assert (answer.text, answer.took, answer.statuses["s3"]) == ("4", 60, "timeout")


async def test_quorum_missed_at_the_timeout_is_a_503(start):
    answer = await (await start(pool(says("4"), hangs()), mesh={"quorum": 2, "timeout": 60})).ask()
    assert (answer.status, answer.error["code"], answer.took) == (503, "quorum_not_reached", 60)
    assert answer.statuses == {"s1": "answered", "s2": "timeout"}


async def test_a_quorum_that_cannot_be_met_fails_without_waiting(start):
    answer = await (await start(pool(says("4"), errors(500, after=1), hangs()), mesh={"quorum": 3})).ask()
    assert (answer.status, answer.took) == (503, 1)


async def test_all_workers_failing_is_a_502(start):
    answer = await (await start(pool(errors(500), says(""), hangs()))).ask()
    assert (answer.status, answer.error["code"], answer.took) == (502, "all_workers_failed", 180)
    assert answer.statuses == {"s1": "failed", "s2": "unusable", "s3": "timeout"}


async def test_the_worker_timeout_counts_silence_and_not_length(start):
    answer = await (await start(pool(streams(100, "a", 100, b": busy\n\n", 100, "b", ending())))).ask()
    assert (answer.text, answer.took) == ("ab", 300)


async def test_sixty_workers_ship_when_the_majority_is_certain(start):
    answer = await (await start(pool(*(says("42", after=n / 100) for n in range(1, 61))))).ask()
    assert (answer.mesh["agent_count"], len(answer.mesh["workers"]), answer.took) == (31, 60, 0.31)


async def test_a_cut_off_reply_ships_only_when_no_whole_one_exists(start):
    cut = says("The capital is", finish_reason="length")
    gateway = await start({"big": cut, "s1": cut, "s2": says("Canberra", after=1)})
    answer = await gateway.ask()
    assert (answer.text, answer.finish_reason) == ("Canberra", "stop")
    gateway.upstream.scripts["s2"] = errors(500)
    answer = await gateway.ask()
    assert (answer.mesh["winner"], answer.finish_reason) == ("big", "length")


async def test_total_tokens_has_an_estimate_for_the_cancelled(start):
    answer = await (
        await start(pool(says("4", after=1), says("4", after=1), streams(chunk(content="x" * 400), 99)))
    ).ask()
    assert answer.mesh["total_tokens"] == 15 + 15 + 9 + 100


async def test_the_caller_leaving_closes_every_upstream_call(start):
    gateway = await start(pool(hangs(), writes("42", 1, 99)))
    await gateway.ask(leave_after=5)
    await asyncio.sleep(1)
    metrics = (await gateway.get("/metrics")).body
    assert 'status="499"} 1.0' in metrics
    assert [asked.closed_at - asked.at for asked in gateway.upstream.asked] == [5, 5]
