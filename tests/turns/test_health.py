"""Workers that keep failing, hang, are full, or start late."""

import asyncio
import itertools

import pytest

from tests.support.gateway import AFTER_TOOL, SHELL
from tests.support.scripts import RESET, errors, hangs, says, streams, writes
from tests.support.upstream import Upstream

pytestmark = pytest.mark.looptime


def is_probe(body):
    return body.get("max_tokens") == 1


async def status_of(gateway, name, turns=1, **body):
    statuses = []
    for _ in range(turns):
        statuses.append((await gateway.ask(**body)).statuses[name])
        await asyncio.sleep(0.001)  # time for a probe that is answered at once
    return statuses


async def test_a_worker_that_is_out_is_probed_soon_and_then_less_often(start):
    gateway = await start({"s1": errors(500), "s2": says("4")})
    assert await status_of(gateway, "s1", 6) == ["failed"] * 5 + ["skipped"]
    await asyncio.sleep(70)
    gateway.upstream.scripts["s1"] = says("4")
    await asyncio.sleep(100)
    probed_at = [each.at for each in gateway.upstream.asked_of("s1") if is_probe(each.body)]
    assert [round(b - a, 1) for a, b in itertools.pairwise(probed_at)] == [0.5, 1, 2, 4, 8, 16, 30, 30]
    assert await status_of(gateway, "s1") == ["answered"]


async def test_if_all_are_out_they_are_tried_anyway(start):
    gateway = await start({"s1": errors(500), "s2": errors(500)})
    await status_of(gateway, "s1", 5)
    assert (await gateway.get("/readyz")).status == 503
    gateway.upstream.scripts["s1"] = says("4")
    assert (await gateway.ask()).text == "4"
    assert (await gateway.get("/readyz")).status == 200


async def test_a_worker_that_is_out_is_still_tried_before_a_turn_fails(start):
    gateway = await start({"s1": errors(500), "s2": says("4")})
    await status_of(gateway, "s1", 5)
    gateway.upstream.scripts = {"s1": says("5", 1), "s2": errors(400)}
    assert (await gateway.ask()).status == 400
    gateway.upstream.scripts["s2"] = errors(500, after=2)
    answer = await gateway.ask()
    assert (answer.text, answer.took) == ("5", 3)


async def test_a_stream_that_never_ends_does_not_keep_a_worker_that_is_out_from_the_turn(start):
    gateway = await start({"s1": errors(500), "s2": says("4")})
    await status_of(gateway, "s1", 5)
    gateway.upstream.scripts = {"s1": says("5", 1), "s2": streams(*["and", 10] * 100)}
    answer = await gateway.ask()
    assert (answer.text, answer.took) == ("5", 180 + 1 + 15)


async def test_a_hung_strong_worker_costs_a_few_turns_their_patience(start):
    gateway = await start({"big": hangs(), "s1": says("4", 1), "s2": says("4", 1)})
    assert [(await gateway.ask()).took for _ in range(6)] == [20, 20, 20, 1, 1, 1]
    assert (await gateway.ask(messages=AFTER_TOOL)).took == 1
    gateway.upstream.scripts |= dict.fromkeys(("s1", "s2"), errors(500))
    answer = await gateway.ask()
    assert (answer.status, answer.took) == (502, 0)


@pytest.mark.parametrize(("hung_for_s", "back_within_s"), [(1, 2), (20, 15), (1000, 31)])
async def test_a_hung_worker_is_soon_back_though_it_never_answers_the_probes_that_it_had(
    start, hung_for_s, back_within_s
):
    gateway = await start({"big": hangs(), "s1": says("4")})
    await gateway.ask()
    await asyncio.sleep(35 + hung_for_s)
    assert await status_of(gateway, "big") == ["skipped"]
    assert gateway.upstream.open_calls <= 2
    gateway.upstream.scripts["big"] = says("9")
    await asyncio.sleep(back_within_s)
    assert ((await gateway.ask()).text, gateway.upstream.open_calls) == ("9", 0)


async def test_the_next_big_worker_stands_in_for_a_strong_one_that_is_out(start):
    gateway = await start({"big1": errors(500), "big2": says("9", 10), "s1": says("4"), "s2": says("4")})
    await status_of(gateway, "big1", 5)
    assert (await gateway.ask()).mesh["winner"] == "big2"


async def test_slow_is_not_dead(start):
    gateway = await start({"big": lambda body: says("OK", 1 if is_probe(body) else 300), "s1": says("4")})
    assert await status_of(gateway, "big", 8) == ["cancelled"] * 8


async def test_a_worker_too_slow_for_the_gate_stays_in_for_turns_that_wait_longer(start):
    gateway = await start({"big": says("9", 30), "s1": says("4")})
    assert await status_of(gateway, "big", 8) == ["cancelled"] * 8
    assert (await gateway.ask(messages=AFTER_TOOL)).text == "9"


async def test_a_worker_too_slow_for_the_first_probe_gets_longer_and_then_stays_in(start):
    gateway = await start({"big": says("9", 100), "s1": says("4")})
    await status_of(gateway, "big")
    await asyncio.sleep(35 + 70 + 100 + 2)
    assert await status_of(gateway, "big", 12) == ["cancelled"] * 12


async def test_a_callers_short_patience_cannot_put_a_worker_out(start):
    gateway = await start({"big": says("9", 18), "s1": says("4")})
    await status_of(gateway, "big", 30, mesh={"strong_patience": 1})
    assert (await gateway.ask()).text == "9"


@pytest.mark.parametrize("failure", [errors(500), errors(403), errors(429), streams("half", RESET)])
async def test_one_request_that_keeps_failing_puts_no_worker_out(start, failure):
    gateway = await start({"big": lambda body: failure if "seed" in body else says("9", 1), "s1": says("4")})
    await status_of(gateway, "big", 12, seed=1)
    assert (await gateway.ask()).text == "9"


async def test_a_worker_that_refuses_the_probe_is_up(start):
    gateway = await start({"s1": lambda body: errors(400 if is_probe(body) else 500), "s2": says("4")})
    assert await status_of(gateway, "s1", 7) == ["failed"] * 7


@pytest.mark.parametrize(("restart_s", "meanwhile"), [(0.5, "failed"), (1.2, "skipped")])
async def test_a_quick_restart_costs_a_worker_little_more_than_it_takes(start, restart_s, meanwhile):
    gateway = await start({"big": streams(RESET), "s1": says("4")})
    await asyncio.gather(*(gateway.ask() for _ in range(20)))
    await asyncio.sleep(restart_s)
    assert await status_of(gateway, "big") == [meanwhile]
    gateway.upstream.scripts["big"] = says("9")
    await asyncio.sleep(0.6)
    assert gateway.gateway.pool.workers["big"].is_up
    assert (await gateway.ask()).text == "9"


async def test_a_worker_that_is_writing_for_another_turn_is_not_put_out(start):
    gateway = await start(
        {"big": lambda body: writes("42", 50, 200) if "seed" in body else hangs(), "s1": says("4")}
    )
    other = asyncio.create_task(gateway.ask(model="big", seed=1))
    assert await status_of(gateway, "big", 4) == ["cancelled"] * 4
    assert (await other).text == "42"


@pytest.mark.parametrize(
    "script", [errors(400), errors(403, "Your input was flagged"), says(""), says("4", after=5)]
)
async def test_bad_requests_bad_answers_and_our_cancelling_do_not_count(start, script):
    gateway = await start({"s1": script, "s2": says("4", 1), "s3": says("4", 1)})
    assert "skipped" not in await status_of(gateway, "s1", 10)


async def test_a_callers_short_timeouts_cannot_put_a_worker_out(start):
    gateway = await start({"big": says("4", 5), "s1": says("4")})
    for _ in range(10):
        await gateway.ask(mesh={"worker_timeout": 1})
    assert await status_of(gateway, "big") == ["answered"]


async def test_retry_after_is_obeyed(start):
    gateway = await start({"s1": errors(429, retry_after=7), "s2": says("4")})
    assert await status_of(gateway, "s1", 2) == ["failed", "skipped"]
    await asyncio.sleep(7)
    assert await status_of(gateway, "s1") == ["failed"]


async def test_workers_that_all_rest_are_not_asked(start):
    gateway = await start({"big": errors(429, retry_after=30), "s1": errors(429, retry_after=10)})
    await gateway.ask()
    await asyncio.sleep(4)
    answers = [await gateway.ask(**body) for body in ({}, {"model": "s1"}, {"messages": AFTER_TOOL})]
    assert {(answer.status, answer.headers["retry-after"]) for answer in answers} == {(429, "6")}
    assert len(gateway.upstream.asked) == 2


async def test_calls_that_wait_for_a_slot_obey_a_rest_too(start):
    gateway = await start(
        {"s1": errors(429, after=1, retry_after=30)}, workers={"s1": {"max_concurrency": 1}}
    )
    answers = await asyncio.gather(*(gateway.ask() for _ in range(5)))
    assert ([answer.status for answer in answers], len(gateway.upstream.asked)) == ([429] * 5, 1)


async def test_an_older_calls_success_does_not_end_a_rest(start):
    limited = errors(429, retry_after=30)
    gateway = await start(
        {"s1": lambda body: says("4", 5) if "seed" in body else limited, "s2": says("4", 6)}
    )
    await asyncio.gather(gateway.ask(seed=1), gateway.ask())
    assert await status_of(gateway, "s1") == ["skipped"]


async def test_when_full_the_strong_worker_queues_and_others_are_skipped(start):
    gateway = await start(
        {"big": says("9", 5), "s1": says("4", 1)}, workers={n: {"max_concurrency": 1} for n in ("big", "s1")}
    )
    first, second = await asyncio.gather(gateway.ask(), gateway.ask())
    assert (first.took, first.statuses["s1"], second.took, second.statuses["s1"]) == (
        5,
        "answered",
        10,
        "skipped",
    )


async def test_max_turns_is_a_quick_429(start):
    gateway = await start({"s1": says("4", 5)}, server={"max_turns": 2})
    answers = await asyncio.gather(*(gateway.ask() for _ in range(3)))
    assert [(answer.status, answer.took) for answer in answers] == [(200, 5), (200, 5), (429, 0)]
    assert "max_turns" in answers[2].error["message"] and answers[2].headers["retry-after"] == "1"
    assert (await gateway.ask()).status == 200


async def test_a_server_that_starts_later_joins(start):
    upstream = Upstream({"llama-3b": says("4"), "nomic-embed-text": hangs()})
    upstream.down = True
    gateway = await start(upstream, upstreams=[{"base_url": upstream.url}])
    assert ((await gateway.get("/readyz")).status, (await gateway.ask()).status) == (503, 502)
    upstream.down = False
    await asyncio.sleep(3)
    assert ((await gateway.get("/readyz")).status, (await gateway.ask()).statuses) == (
        200,
        {"llama-3b": "answered"},
    )


async def test_time_in_the_queue_is_not_silence(start):
    gateway = await start(
        {"big": lambda body: says("4", body["seed"])}, workers={"big": {"max_concurrency": 1}}
    )
    answers = await asyncio.gather(*(gateway.ask(seed=seconds) for seconds in (170, 170, 1000)))
    assert [(answer.status, answer.took) for answer in answers] == [(200, 170), (200, 340), (502, 520)]


async def test_a_busy_worker_is_waited_for_when_no_other_can_use_tools(start):
    scripts = {"big": errors(400, "this model does not support tools"), "s1": says("4", 5)}
    gateway = await start(scripts, workers={"s1": {"max_concurrency": 1}})
    answers = await asyncio.gather(gateway.ask(tools=[SHELL]), gateway.ask(tools=[SHELL]))
    assert [(answer.status, answer.took) for answer in answers] == [(200, 5), (200, 10)]


async def test_a_bad_key_counts_against_a_worker_whatever_its_status(start):
    gateway = await start({"s1": errors(400, "API key not valid."), "s2": says("4")})
    assert (await status_of(gateway, "s1", 6))[-1] == "skipped"


async def test_a_late_server_with_too_many_models_keeps_no_other_out(start):
    catalogue = {"/many/v1/models": {"data": [{"id": name} for name in "abcdefghi"]}}
    upstream = Upstream({"s1": says("4")}, catalogue)
    upstream.down = True
    gateway = await start(
        upstream, upstreams=[{"base_url": "http://upstream.test/many"}, {"base_url": upstream.url}]
    )
    upstream.down = False
    await asyncio.sleep(3)
    assert (await gateway.ask()).statuses == {"s1": "answered"}


async def test_a_stand_in_queues_when_full_and_its_overflow_is_not_the_meshs(start):
    scripts = {"big1": errors(429, retry_after=99), "big2": says("9", 5), "s1": says("4"), "s2": says("4")}
    gateway = await start(scripts, workers={"big2": {"max_concurrency": 1}})
    await gateway.ask()
    await asyncio.sleep(1)
    answers = await asyncio.gather(gateway.ask(), gateway.ask())
    assert [(answer.text, answer.took) for answer in answers] == [("9", 5), ("9", 10)]
    gateway.upstream.scripts["big2"] = errors(400, "maximum context length is 8192 tokens")
    assert (await gateway.ask()).text == "4"


async def test_a_probe_that_waits_in_our_own_queue_is_no_evidence(start):
    gateway = await start(
        {"big": lambda body: says("9", 1 if is_probe(body) else 100), "s1": says("4")},
        workers={"big": {"max_concurrency": 1}},
    )
    await gateway.ask()
    asking = asyncio.gather(gateway.ask(), gateway.ask(model="big"))
    await asyncio.sleep(60)
    assert await status_of(gateway, "big") == ["cancelled"]
    await asking


async def test_a_hung_strong_worker_does_not_make_a_small_ones_overflow_the_meshs(start):
    gateway = await start({"big": hangs(), "s1": says("4")})
    await status_of(gateway, "big", 4)
    gateway.upstream.scripts["s1"] = errors(400, "maximum context length is 2048 tokens")
    assert (await gateway.ask()).status == 502


async def test_an_error_in_place_of_the_model_list_takes_no_worker_away(start):
    upstream = Upstream({"s1": says("4")})
    gateway = await start(upstream, upstreams=[{"base_url": upstream.url}])
    upstream.documents["/v1/models"] = {"error": "busy"}
    await asyncio.sleep(30)
    assert (await gateway.ask()).text == "4"


@pytest.mark.parametrize(("rest_s", "status", "took"), [(0.2, 200, 0.2), (5, 429, 0)])
async def test_a_turn_waits_out_the_last_moment_of_a_rest_and_does_not_fail(start, rest_s, status, took):
    gateway = await start({"s1": errors(429, retry_after=rest_s)})
    assert (await gateway.ask()).status == 429
    gateway.upstream.scripts["s1"] = says("Canberra")
    answer = await gateway.ask()
    assert (answer.status, answer.took) == (status, took)
