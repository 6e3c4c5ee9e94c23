"""Results and events."""

import asyncio

import pytest

from app.board import results
from tests.support.scripts import errors, says

pytestmark = pytest.mark.looptime

KEYS = {"api_keys": ["ann", "bob"], "admin_keys": ["boss"]}


async def test_a_result_is_the_mesh_object_and_more_for_its_owner_until_the_ttl(start):
    gateway = await start({"big": says("Canberra"), "s1": says("Sydney")}, server=KEYS)
    mesh = (await gateway.ask("ann")).mesh
    path = f"/v1/mesh/results/{mesh['id']}"
    await asyncio.sleep(29)
    assert (await gateway.get(path, "ann")).json == mesh | {
        "key": f"mesh.result.{mesh['id']}",
        "model": "mesh",
        "status": 200,
        "output": {"role": "assistant", "content": "Canberra"},
        "tags": ["multi_agent", "arbiter"],
        "excerpts": {"big": "Canberra", "s1": "Sydney"},
    }
    assert [(await gateway.get(path, key)).status for key in ("bob", "boss")] == [404, 200]
    await asyncio.sleep(1)
    assert (await gateway.get(path, "ann")).status == 404


async def test_the_board_is_bounded_in_bytes(start, monkeypatch):
    monkeypatch.setattr(results, "MAX_BOARD_BYTES", 250_000)
    gateway = await start({"s1": says("x" * 100_000)})
    ids = [(await gateway.ask()).mesh["id"] for _ in range(3)]
    assert [(await gateway.get(f"/v1/mesh/results/{each}")).status for each in ids] == [404, 200, 200]


async def test_subscribers_get_their_own_results_at_once_and_filtered(start):
    gateway = await start({"s1": says("4", 1), "s2": says("4", 1)}, server=KEYS)
    queries = [
        ("", "ann"),
        ("", "bob"),
        ("", "boss"),
        ("?tag=consensus", "boss"),
        ("?min_dissent=0.5", "boss"),
    ]
    listening = [
        asyncio.create_task(gateway.get(f"/v1/mesh/events{query}", key, leave_after=9))
        for query, key in queries
    ]
    await gateway.ask("ann", mesh={"strategy": "consensus"})
    gateway.upstream.scripts["s2"] = says("5")
    await gateway.ask("bob")
    gateway.upstream.scripts = {"s1": errors(500, after=1), "s2": errors(500)}
    await gateway.ask("bob")
    heard = [[at for at, _ in (await each).timed_events] for each in listening]
    assert heard == [[1], [2, 3], [1, 2, 3], [1], [2]]
    assert not gateway.gateway.board.results.subscribers


async def test_a_slow_subscriber_is_told_what_it_missed_and_slows_no_turn(start):
    gateway = await start({"s1": says("x" * 300_000, 1)})
    listening = asyncio.create_task(gateway.get("/v1/mesh/events", leave_after=100, reads_every=50))
    assert [(await gateway.ask()).took for _ in range(10)] == [1] * 10
    _, notice, *kept = (await listening).events
    assert (notice, len(kept)) == ({"missed": 6}, 3)


async def test_draining_lets_turns_finish_within_the_grace_and_then_closes_subscribers(start):
    gateway = await start(
        {"big": lambda body: says("9", body["seed"]), "s1": says("4")}, mesh={"strong_patience": 100}
    )
    waiting = [gateway.ask(seed=10), gateway.ask(seed=90), gateway.get("/v1/mesh/events")]
    waiting = [asyncio.create_task(each) for each in waiting]
    await asyncio.sleep(1)
    draining = asyncio.create_task(gateway.gateway.drain())
    await asyncio.sleep(1)
    assert [(await gateway.get("/readyz")).status, (await gateway.ask()).status] == [503, 503]
    quick, slow, events, _ = await asyncio.gather(*waiting, draining)
    assert [(quick.text, quick.took), (slow.text, slow.took), len(events.events)] == [("9", 10), ("4", 26), 2]
