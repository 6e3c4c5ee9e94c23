"""Past turns, on both databases: what is shown, to whom, and for how long."""

import asyncio
import time

import pytest

from app.journal import journal as journal_module
from app.journal.since import read_since
from tests.journal.rig import ANN, BOB, BOSS, SPLIT, TURNS, feedback, listed, named
from tests.support.gateway import QUESTION, eventually
from tests.support.scripts import errors, says


@pytest.mark.parametrize("stream", [False, True])
async def test_a_turn_can_be_read_as_soon_as_its_response_ends(start, url, stream):
    gateway = await start(SPLIT, journal={"url": url, "keep_text": "all"}, keys=named())
    answer = await gateway.ask(ANN, stream=stream)
    turn = (await gateway.get(f"{TURNS}/{answer.mesh['id']}", ANN)).json
    replies = [worker.pop("message")["content"] for worker in turn["mesh"]["workers"]]
    assert (turn["mesh"], replies) == (answer.mesh, ["Canberra", "Sydney", "Canberra"])
    assert (turn["id"], turn["model"], turn["key"], turn["status"]) == (answer.mesh["id"], "mesh", "ann", 200)
    assert (turn["messages"], turn["output"]["content"]) == (QUESTION, "Canberra")
    assert (turn["question"], turn["review"], turn["feedback"]) == (QUESTION[-1]["content"], None, None)
    assert turn["created"] == pytest.approx(time.time(), abs=60)


async def test_filters(start, url):
    def big(body):
        return errors(500) if body.get("seed") == 1 else says("Canberra", 0.01)

    def small(body):
        return says("Sydney" if body.get("seed") == 2 else "Canberra")

    gateway = await start({"big": big, "s1": small, "s2": small}, journal={"url": url}, keys=named())
    calm, split, degraded, direct = [
        (await gateway.ask(key, **body)).mesh["id"]
        for key, body in [(ANN, {}), (BOB, {"seed": 2}), (ANN, {"seed": 1}), (BOB, {"model": "s1"})]
    ]
    created = (await gateway.get(f"{TURNS}/{degraded}", BOSS)).json["created"]
    for query, expected in {
        "": [direct, degraded, split, calm],
        "model=s1": [direct],
        "key=ann": [degraded, calm],
        "key=bob&model=mesh": [split],
        "key=' OR 1=1 --": [],
        "min_dissent=0.5": [split],
        "needs_review=true": [degraded, split],
        "needs_review=false": [direct, calm],
        "degraded=true": [degraded],
        f"since={created}": [direct, degraded],
        "since=1h&limit=1": [direct],
        "since=2999-01-01": [],
    }.items():
        assert await listed(gateway, query, BOSS) == expected, query
    for query in ("limit=0", "limit=1001", "min_dissent=2", "min_dissent=nan", "since=soon", "model=%00"):
        assert (await gateway.get(f"{TURNS}?{query}", BOSS)).status == 400, query
    assert (await gateway.get(f"{TURNS}/\0", BOSS)).status == 404


async def test_paging_gives_each_turn_once_though_they_began_together_and_more_arrive(
    start, url, monkeypatch
):
    gateway = await start({"s1": says("4")}, journal={"url": url})
    row_of, now = journal_module.row_of, time.time()

    def at_one_moment(record, **options):
        row = row_of(record, **options)
        row.created = now
        return row

    with monkeypatch.context() as patch:
        patch.setattr(journal_module, "row_of", at_one_moment)
        asked = [(await gateway.ask()).mesh["id"] for _ in range(150)]
    seen, page = [], {"has_more": True}
    while page["has_more"]:
        page = (await gateway.get(f"{TURNS}?limit=50&after={seen[-1] if seen else ''}")).json
        seen += [turn["id"] for turn in page["data"]]
        await gateway.ask()
    assert (sorted(seen), len(page["data"])) == (sorted(asked), 50)


@pytest.mark.parametrize(
    "sections", [{"keys": named()}, {"server": {"api_keys": [ANN, BOB], "admin_keys": [BOSS]}}]
)
async def test_anothers_turn_is_like_one_that_never_was(start, url, sections, monkeypatch):
    monkeypatch.setattr("app.journal.turns.WRITE_EVERY_S", 0)
    gateway = await start(SPLIT, journal={"url": url, "keep_text": "all"}, **sections)
    own = (await gateway.ask(BOB)).mesh["id"]
    anns = (await gateway.ask(ANN)).mesh["id"]

    async def probe(turn_id):
        answers = [
            await gateway.get(f"{TURNS}/{turn_id}", BOB),
            await gateway.get(f"{TURNS}?after={turn_id}", BOB),
            await feedback(gateway, turn_id, BOB, right=["big"]),
            await feedback(gateway, turn_id, BOB, right=["nobody"]),
            await feedback(gateway, turn_id, BOB, answer="Canberra"),
        ]
        return [(answer.status, answer.body) for answer in answers]

    assert await probe(anns) == await probe("m-0000000000000000")
    assert {status for status, _ in await probe(anns)} == {404}
    assert (await listed(gateway, key=BOB), await listed(gateway, "key=ann", BOB)) == ([own], [])
    assert not (await gateway.get(f"{TURNS}?limit=1", BOB)).json["has_more"]
    assert await listed(gateway, key=BOSS) == [anns, own]
    assert (await gateway.get(f"{TURNS}/{anns}", ANN)).json["feedback"] is None


async def test_turns_stay_with_their_key_across_a_restart_and_a_change_of_its_value(start, url, monkeypatch):
    sections = {"journal": {"url": url}, "keys": named(), "server": {"api_keys": ["plain"]}}
    first = await start(SPLIT, **sections)
    anns, plain = (await first.ask(ANN)).mesh["id"], (await first.ask("plain")).mesh["id"]
    await listed(first, key=BOSS)
    monkeypatch.setenv("KEY_ANN", "rotated")
    second = await start(SPLIT, **sections)
    assert (await listed(second, key="rotated"), await listed(second, key="plain")) == ([anns], [plain])


async def test_old_turns_are_pruned_and_what_they_taught_is_not(start, url, monkeypatch):
    monkeypatch.setattr(journal_module, "_PRUNE_EVERY_S", 0)
    monkeypatch.setattr("app.journal.pruning.PRUNED_AT_ONCE", 2)
    gateway = await start(SPLIT, journal={"url": url})
    old = [answer.mesh["id"] for answer in await asyncio.gather(*(gateway.ask() for _ in range(3)))]
    await feedback(gateway, old[0], right=["big"])
    now = time.time
    monkeypatch.setattr(time, "time", lambda: now() + 30.01 * 86_400)
    new = (await gateway.ask()).mesh["id"]

    async def only_the_new_one():
        return await listed(gateway) == [new]

    await eventually(only_the_new_one)
    assert [label.right for label in await gateway.gateway.journal.labels.newest("mesh")] == [("big",)]


async def test_the_default_keep_days_does_not_cut_short_a_longer_one_that_was_set(start, url, monkeypatch):
    now = time.time
    with monkeypatch.context() as earlier:
        earlier.setattr(time, "time", lambda: now() - 100 * 86_400)
        first = await start(SPLIT, journal={"url": url, "keep_days": 365})
        await first.ask()
        await listed(first)
    assert len(await listed(await start(SPLIT, journal={"url": url}))) == 1
    assert len(await listed(await start(SPLIT, journal={"url": url, "keep_days": 30}))) == 0


async def test_with_no_journal_the_routes_say_so(start):
    gateway = await start(SPLIT, journal={"url": "off"})
    turn_id = (await gateway.ask()).mesh["id"]
    for answer in (await gateway.get(TURNS), await feedback(gateway, turn_id, right=[])):
        assert (answer.status, answer.error["code"]) == (404, "journal_off")


@pytest.mark.parametrize(
    ("typed", "moment"),
    [
        ("1d", 1_799_913_600),
        ("1.5 H", 1_799_994_600),
        ("9999w", 0),
        ("0", 0),
        ("1798761600.5", 1_798_761_600.5),
        *((typed, 1_798_761_600) for typed in ("2027-01-01", "20270101", "2027-01-01T00:00:00Z")),
        *((f"2027-01-01T01:00{zone}", 1_798_761_600) for zone in ("+01:00", " 01:00")),
        ("2027-01-01 00:01", 1_798_761_660),
    ],
)
def test_since(typed, moment):
    assert read_since(typed, 1_800_000_000) == moment


@pytest.mark.parametrize("typed", ["7", "1y", "-1d", "2027-13-01", "nan", "1e99"])
def test_since_refuses_what_it_would_have_to_guess(typed):
    with pytest.raises(ValueError, match="must be an age"):
        read_since(typed, 1_800_000_000)
