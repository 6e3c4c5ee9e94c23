"""Results and events."""

import asyncio
import json
import re
import time

import pytest

from app.board import recent, subscribers
from tests.support.gateway import AFTER_TOOL, QUESTION
from tests.support.scripts import errors, says

pytestmark = pytest.mark.looptime

KEYS = {"api_keys": ["ann", "bob"], "admin_keys": ["boss"]}


def events_of(answer):
    """A large event comes in several writes."""
    return [json.loads(data) for data in re.findall(r"(?m)^data: (.*)$", answer.body)]


async def test_a_result_is_the_mesh_object_and_more_for_its_owner_until_the_ttl(start):
    gateway = await start({"big": says("Canberra"), "s1": says("Sydney")}, server=KEYS)
    mesh = (await gateway.ask("ann")).mesh
    path = f"/v1/mesh/results/{mesh['id']}"
    await asyncio.sleep(29)
    assert (await gateway.get(path, "ann")).json == mesh | {
        "key": f"mesh.result.{mesh['id']}",
        "created": pytest.approx(time.time(), abs=60),
        "model": "mesh",
        "key_name": None,
        "status": 200,
        "error": None,
        "review": None,
        "output": {"role": "assistant", "content": "Canberra"},
        "tags": ["multi_agent", "arbiter"],
        "excerpts": {"big": "Canberra", "s1": "Sydney"},
        "long_replies": {},
    }
    assert [(await gateway.get(path, key)).status for key in ("bob", "boss")] == [404, 200]
    await asyncio.sleep(1)
    assert (await gateway.get(path, "ann")).status == 404


async def test_the_board_is_bounded_in_bytes(start, monkeypatch):
    monkeypatch.setattr(recent, "MAX_BOARD_BYTES", 250_000)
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
    turns = [await gateway.ask() for _ in range(10)]
    assert [turn.took for turn in turns] == [1] * 10
    ids = [turn.mesh["id"] for turn in turns]
    assert [event.get("id", event) for event in events_of(await listening)] == [
        ids[0],
        {"missed": 6},
        *ids[7:],
    ]


async def test_stalled_subscribers_share_one_copy_which_the_budget_counts(start):
    gateway = await start({"s1": says("x" * 2_000_000, 1)})
    memory = gateway.gateway.memory
    stalled = [asyncio.create_task(gateway.get("/v1/mesh/events", reads_every=1e6)) for _ in range(100)]
    await asyncio.sleep(1)
    idle = memory.used_bytes
    for _ in range(5):
        await gateway.ask()
    # The result that each has begun to read, and the newest.
    assert memory.used_bytes - idle == pytest.approx(2 * 2_000_000, rel=0.01)
    for each in stalled:
        each.cancel()
    await asyncio.gather(*stalled, return_exceptions=True)
    assert memory.used_bytes == 0


async def test_with_no_room_in_the_budget_a_result_is_missed_and_a_subscriber_refused(start):
    gateway = await start({"s1": says("4", 1)})
    memory = gateway.gateway.memory
    listening = asyncio.create_task(gateway.get("/v1/mesh/events", leave_after=9))
    asking = asyncio.create_task(gateway.ask())
    await asyncio.sleep(0.5)
    with memory.share() as others:
        others.force(memory.limit_bytes)
        assert (await gateway.get("/v1/mesh/events")).status == 429
        assert (await asking).text == "4"
    assert events_of(await listening) == [{"missed": 1}]


async def test_events_are_whole_wherever_a_piece_ends(start, monkeypatch):
    gateway = await start({"s1": says("naïve \u2028", 1)})
    for piece_bytes in (1, 7, 8, 100):
        monkeypatch.setattr(subscribers, "PIECE_BYTES", piece_bytes + len("data: "))
        listening = asyncio.create_task(gateway.get("/v1/mesh/events", leave_after=5))
        await asyncio.gather(gateway.ask(), gateway.ask())
        assert [event["output"]["content"] for event in events_of(await listening)] == ["naïve \u2028"] * 2


async def test_the_list_of_results_gives_a_key_its_new_ones_with_what_was_asked(start, monkeypatch):
    monkeypatch.setattr(time, "time", asyncio.get_running_loop().time)
    monkeypatch.setattr(recent, "MAX_LISTED", 2)
    gateway = await start({"s1": says("4", 1)}, server=KEYS)

    async def listed(key, since=0):
        await asyncio.sleep(1)
        return (await gateway.get(f"/v1/mesh/results?since={since}", key)).json

    ids = [(await gateway.ask(key)).mesh["id"] for key in ("ann", "bob", "ann")]
    of_ann, of_all = await listed("ann"), await listed("boss")
    assert ([each["id"] for each in of_ann["data"]], of_ann["has_more"]) == ([ids[2], ids[0]], False)
    assert ([each["id"] for each in of_all["data"]], of_all["has_more"]) == ([ids[2], ids[1]], True)
    assert of_ann["data"][0]["conversation"] == QUESTION
    newest = (await gateway.ask("ann")).mesh["id"]
    assert [each["id"] for each in (await listed("ann", of_ann["next_since"]))["data"]] == [newest]


async def test_a_long_conversation_is_abridged_only_while_someone_polls_the_list(start):
    gateway = await start({"s1": says("4")})
    shown = []
    for _ in range(2):
        await gateway.ask(messages=[{"role": "user", "content": "x" * 20_000}])
        shown.append((await gateway.get("/v1/mesh/results")).json["data"][0]["conversation"])
    assert shown == [None, [{"role": "user", "content": f"{'x' * 1000} […] {'x' * 1000}"}]]


async def test_a_long_reply_is_given_whole_beside_its_excerpt(start):
    long = "a" * 1500 + "b" + "a" * 1500
    gateway = await start({"big": says("c" * 2000), "s1": says(long), "s2": says("Perth")})
    result = (await gateway.get(f"/v1/mesh/results/{(await gateway.ask()).mesh['id']}")).json
    assert ("b" in result["excerpts"]["s1"], result["long_replies"]) == (False, {"s1": long})


async def test_a_review_has_the_conversation_with_its_gaps_marked_and_its_verdict_a_note(start):
    careful = {"careful": {"safety_critical": True, "review_timeout": 60}}
    gateway = await start({"big": says("Canberra"), "s1": says("Sydney")}, server=KEYS, meshes=careful)
    picture = [{"type": "text", "text": "And this?"}, {"type": "image_url", "image_url": {"url": "data:,"}}]
    task, call, output = AFTER_TOOL
    messages = [
        *({"role": "system", "content": "Be brief."}, task, *[call, output] * 3),
        *({"role": "user", "content": picture}, *[call, output] * 20),
        *(call, output | {"content": "<" + "x" * 10_000 + ">"}),
    ]
    asking = asyncio.create_task(gateway.ask("ann", model="careful", messages=messages))
    await asyncio.sleep(1)
    [paused] = (await gateway.get("/v1/mesh/reviews", "boss")).json["data"]
    shown_call = {"role": "assistant", "content": "", "calls": "shell({})"}
    assert paused["conversation"] == [
        *(messages[0], task, {"omitted": 6}, {"role": "user", "content": "And this?\n[image_url]"}),
        *({"omitted": 22}, *[shown_call, {"role": "tool", "content": "notes.txt"}] * 9, shown_call),
        {"role": "tool", "content": f"<{'x' * 1999} […] {'x' * 1999}>"},
    ]

    path = f"/v1/mesh/reviews/{paused['id']}"
    assert (await gateway.request("POST", path, {"reject": True, "note": "n" * 2001}, "boss")).status == 400
    assert (await gateway.request("POST", path, {"reject": True, "note": "Too risky"}, "boss")).status == 200
    await asking
    result = (await gateway.get(f"/v1/mesh/results/{paused['id']}", "ann")).json
    assert (result["error"]["cause"], result["review"]["note"]) == ("rejected", "Too risky")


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
