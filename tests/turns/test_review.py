"""Safety-critical turns fail closed."""

import asyncio

import pytest
from structlog.testing import capture_logs

from tests.support.gateway import AFTER_TOOL
from tests.support.scripts import errors, says, writes
from tests.support.upstream import Upstream

pytestmark = pytest.mark.looptime

SPLIT = {"big": writes("Canberra", 1, 2), "s1": says("Sydney"), "s2": says("Sydney")}
KEYS = {"api_keys": ["ann", "bob"], "admin_keys": ["boss"]}


@pytest.fixture
def careful(start):
    return lambda scripts, **policy: start(scripts, mesh={"safety_critical": True, **policy}, server=KEYS)


async def paused(gateway, key="boss"):
    return (await gateway.get("/v1/mesh/reviews", key)).json["data"]


async def pause(gateway, **body):
    asking = asyncio.create_task(gateway.ask("ann", **body))
    await asyncio.sleep(5)
    return asking, f"/v1/mesh/reviews/{(await paused(gateway))[0]['id']}"


async def test_it_waits_for_all_streams_nothing_early_and_fans_out_after_tool_results(careful):
    gateway = await careful(
        {"big": writes("Canberra", 1, 2), "s1": says("Canberra"), "s2": says("Canberra", 50)}
    )
    answer = await gateway.ask("ann", messages=AFTER_TOOL, stream=True)
    assert (answer.deltas("content"), answer.mesh["agent_count"]) == ([(50, "Canberra")], 3)


async def test_dissent_without_a_reviewer_is_a_422_that_shows_every_answer(careful):
    answer = await (await careful(SPLIT)).ask("ann", stream=True)
    assert (answer.status, answer.error["code"], answer.headers["x-should-retry"]) == (
        422,
        "review_required",
        "false",
    )
    assert [worker["message"]["content"] for worker in answer.mesh["workers"]] == [
        "Canberra",
        "Sydney",
        "Sydney",
    ]
    assert (answer.mesh["dissent_ratio"], answer.mesh["needs_review"], answer.mesh["winner"]) == (
        1,
        True,
        None,
    )
    assert "choices" not in answer.json


@pytest.mark.parametrize("strategy", ["arbiter", "consensus", "first_done", "cascade", "confidence"])
async def test_small_workers_outvoting_the_strong_one_need_a_review_at_any_threshold(careful, strategy):
    assert (await (await careful(SPLIT, dissent_threshold=1, strategy=strategy)).ask("ann")).status == 422


@pytest.mark.parametrize(
    "scripts",
    [
        {"big": errors(500), "s1": says("4"), "s2": says("4")},
        {"s1": says("4"), "s2": says("4"), "s3": errors(500), "s4": errors(500)},
        {"s1": says("4")},
    ],
)
async def test_too_few_voters_or_no_strong_vote_ships_nothing(careful, scripts):
    assert (await (await careful(scripts)).ask("ann")).error["code"] == "quorum_not_reached"


async def test_the_first_verdict_wins_and_is_logged(careful):
    gateway = await careful(SPLIT, review_timeout=60)
    asking, path = await pause(gateway)
    assert [len(await paused(gateway, key)) for key in ("ann", "bob", "boss")] == [1, 0, 1]
    assert (await gateway.request("POST", path, {"worker": "s1"}, "ann")).status == 403
    for bad in ({"worker": "nobody"}, {}, {"worker": "s1", "reject": True}):
        assert (await gateway.request("POST", path, bad, "boss")).status == 400
    with capture_logs() as logs:
        verdicts = await asyncio.gather(
            *(gateway.request("POST", path, {"worker": w}, "boss") for w in ("s1", "big"))
        )
    answer = await asking
    assert [verdict.status for verdict in verdicts] == [200, 404]
    assert (answer.text, answer.mesh["decision"], answer.mesh["dissent_ratio"], answer.took) == (
        "Sydney",
        "review",
        0.5,
        5,
    )
    assert [line["worker"] for line in logs if line["event"] == "verdict"] == ["s1"]


async def test_a_rejection_a_timeout_and_a_restart_ship_nothing(careful):
    gateway = await careful(SPLIT, review_timeout=60)
    asking, path = await pause(gateway)
    await gateway.request("POST", path, {"reject": True}, "boss")
    assert (await asking).status == 422
    answer = await gateway.ask("ann", stream=True)
    assert (answer.text, answer.error["code"], answer.took) == ("", "review_required", 62)
    asking, _ = await pause(gateway)
    await gateway.gateway.drain()
    assert ((await asking).status, await paused(gateway)) == (422, [])


async def test_a_caller_who_leaves_takes_its_review_off_the_queue(careful):
    gateway = await careful(SPLIT, review_timeout=60)
    asking, _ = await pause(gateway, leave_after=8)
    assert ((await asking).took, await paused(gateway)) == (8, [])


@pytest.mark.parametrize(
    ("overrides", "status"),
    [
        ({"quorum": 3, "dissent_threshold": 0.1}, 200),
        ({"safety_critical": False}, 400),
        ({"dissent_threshold": 0.9}, 400),
        ({"quorum": 1}, 400),
        ({"strategy": "first_done"}, 400),
        ({"vote_on": "x"}, 400),
        ({"timeout": 1}, 400),
    ],
)
async def test_a_request_can_only_make_it_stricter(careful, overrides, status):
    gateway = await careful(dict.fromkeys(("s1", "s2", "s3"), says("4")), quorum=2)
    assert (await gateway.ask("ann", mesh=overrides)).status == status


async def test_a_restart_before_everyone_is_heard_ships_nothing(careful):
    gateway = await careful({"big": says("4"), "s1": says("4"), "s2": says("5", 100)})
    asking = asyncio.create_task(gateway.ask("ann"))
    await asyncio.sleep(1)
    await gateway.gateway.drain()
    assert ((await asking).status, (await asking).took) == (503, 26)


@pytest.mark.parametrize("listing", [None, {"data": []}])
async def test_it_ships_nothing_while_an_upstream_has_no_worker(start, listing):
    upstream = Upstream({"s1": says("4"), "s2": says("4")}, {"/late/v1/models": listing})
    small = [{"base_url": upstream.url, "model": name} for name in upstream.scripts]
    gateway = await start(upstream, upstreams=[*small, {"base_url": "http://upstream.test/late/v1"}])
    assert (await gateway.ask()).status == 200
    assert (await gateway.ask(mesh={"safety_critical": True})).error["code"] == "quorum_not_reached"
