"""A strong worker that has fewer slots than callers."""

import asyncio

import pytest

from tests.support.gateway import in_process
from tests.support.scripts import ending, says, streams
from tests.support.slots import WAYS, Crowd, Slotted

pytestmark = pytest.mark.looptime


@pytest.fixture
def crowd(stack):
    async def crowd(server, callers=6, for_s=300, **body):
        gateway = await stack.enter_async_context(in_process(server, server.settings()))

        async def ask(messages):
            return (await gateway.ask(messages=messages, **body)).mesh

        return gateway, await Crowd(server).run(ask, callers, for_s)

    return crowd


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize(("turn_s", "first_token_s"), [(10, 10), (10.1, 10.1), (10, 6), (10, 1)])
async def test_one_slot_spends_its_time_on_turns_that_it_wins(crowd, way, turn_s, first_token_s):
    _, run = await crowd(Slotted(way, 1, turn_s, first_token_s, small_s=3), for_s=200)
    assert run.winning_s >= 0.8 * run.took_s
    assert run.reasons.keys() <= {None, "busy"}


@pytest.mark.parametrize("way", WAYS)
async def test_one_slot_spends_its_time_on_wins_in_a_cascade_too(crowd, way):
    server = Slotted(way, 1, 10.1, 10.1, small_s=3)
    server.scripts["s2"] = says("5", 3)
    _, run = await crowd(server, for_s=200, mesh={"strategy": "cascade"})
    assert run.winning_s >= 0.8 * run.took_s


@pytest.mark.parametrize("way", ["declared", "reported"])
async def test_known_slots_waste_nothing_even_before_a_call_has_been_timed(crowd, way):
    _, run = await crowd(Slotted(way), for_s=30)
    assert run.winning_s == pytest.approx(sum(run.server.worked_s.values()))


@pytest.mark.parametrize("way", WAYS)
async def test_a_burst_that_fits_in_the_patience_is_all_served(crowd, way):
    _, run = await crowd(Slotted(way, 1, 3, 3), for_s=30)
    assert len(run.won) == len(run.reports)


@pytest.mark.parametrize("way", WAYS)
async def test_a_turn_that_waits_for_everyone_queues_however_long(crowd, way):
    _, run = await crowd(Slotted(way), for_s=100, mesh={"safety_critical": True, "dissent_threshold": 1})
    assert {report["workers"][0]["status"] for report in run.reports.values()} == {"answered"}


async def test_four_hidden_slots_are_not_taken_for_one(crowd):
    _, run = await crowd(Slotted("hidden", 4, 9, 9, small_s=5), callers=16, for_s=120)
    assert run.winning_s >= 0.7 * 4 * run.took_s


async def test_a_hidden_queue_is_forgotten(crowd):
    gateway, _ = await crowd(Slotted("hidden", small_s=5), for_s=40)
    load, clock = gateway.gateway.pool.workers["big"].load, asyncio.get_running_loop().time
    assert load.slots(clock()) == 1
    await asyncio.sleep(300)
    assert load.slots(clock()) is None


@pytest.mark.parametrize(("scheme", "thinks_s"), [("https", [15, 99, 99]), ("http", [99, 99, 1, 15])])
async def test_silent_reasoning_is_not_taken_for_a_queue(start, scheme, thinks_s):
    """A hosted API has none, and nor has a server that answers a later call first."""
    gateway = await start(
        {"big": lambda body: says("42", body.get("seed", 0)), "s1": says("4")},
        workers={"big": {"base_url": f"{scheme}://upstream.test/v1"}},
    )

    async def ask(at, seed):
        await asyncio.sleep(at)
        return await gateway.ask(seed=seed)

    await asyncio.gather(*(ask(at, seed) for at, seed in enumerate(thinks_s)))
    burst = await asyncio.gather(*(gateway.ask(seed=15) for _ in range(5)))
    assert [answer.text for answer in burst] == ["42"] * 5


async def test_reported_slots_do_not_cost_a_small_worker_its_vote(start):
    documents = {"/v1/models": {"data": [{"id": "s1", "owned_by": "llamacpp"}]}, "/props": {"total_slots": 1}}
    apart = {"big": {"base_url": "http://upstream.test/other/v1"}}
    gateway = await start({"big": says("4", 2), "s1": says("4", 1)}, documents=documents, workers=apart)
    answers = await asyncio.gather(*(gateway.ask() for _ in range(3)))
    assert [answer.statuses["s1"] for answer in answers] == ["answered"] * 3


async def test_one_keys_impatience_is_not_taken_for_a_queue(start):
    big = streams(2, "4", 13, "2", 3, ending())
    gateway = await start({"big": big, "s1": says("4"), "s2": says("4")})

    async def hasty():
        await asyncio.sleep(14.5)
        return await gateway.ask(mesh={"strong_patience": 1})

    await asyncio.gather(gateway.ask(), hasty(), hasty())
    burst = await asyncio.gather(*(gateway.ask() for _ in range(5)))
    assert [answer.text for answer in burst] == ["42"] * 5
