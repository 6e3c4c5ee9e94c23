"""A named key's models, turns in flight and budget."""

import asyncio
import time
from datetime import UTC, datetime

import pytest

from app.config.values import ConfigError
from tests.journal.rig import ANN, BOB, CENT, SPLIT, TURNS, listed, named
from tests.support.gateway import eventually, settings_for
from tests.support.scripts import HANG, says, streams
from tests.support.upstream import Upstream

PRICED = dict.fromkeys(SPLIT, CENT)


async def statuses(gateway, key, turns, **body):
    return [(await gateway.ask(key, **body)).status for _ in range(turns)]


@pytest.mark.looptime
async def test_a_model_outside_a_keys_own_is_like_one_that_does_not_exist(start):
    keys = named(ann={"models": ["careful"]})
    gateway = await start(SPLIT, keys=keys, meshes={"careful": {}})
    assert [(await gateway.ask(ANN, model=model)).status for model in ("careful", "mesh", "big")] == [
        200,
        404,
        404,
    ]
    assert (await gateway.ask(ANN, model="big")).body == (await gateway.ask(ANN, model="bug")).body.replace(
        "bug", "big"
    )
    assert "s1" not in (await gateway.ask(ANN, model="big")).body
    assert (await gateway.ask(BOB, model="big")).status == 200
    assert (await gateway.ask()).status == 401


@pytest.mark.looptime
async def test_a_key_has_its_own_share_of_turns_and_gets_them_back(start):
    gateway = await start({"s1": says("4", 5)}, keys=named(ann={"max_turns": 2}))
    answers = await asyncio.gather(*(gateway.ask(key) for key in (ANN, ANN, ANN, BOB)))
    assert [answer.status for answer in answers] == [200, 200, 429, 200]
    await asyncio.gather(gateway.ask(ANN, leave_after=1), gateway.ask(ANN, leave_after=1))
    assert await statuses(gateway, ANN, 3) == [200] * 3


async def test_a_budget_stops_its_key_alone_and_holds_across_a_restart(start, url):
    sections = {"journal": {"url": url}, "keys": named(ann={"budget": 0.09}), "workers": PRICED}
    first = await start(SPLIT, **sections)
    assert (await first.ask(ANN)).mesh["cost"] == 0.03
    assert await statuses(first, ANN, 1) == [200]
    await listed(first, key=ANN)
    second = await start(SPLIT, **sections)
    assert await statuses(second, ANN, 2) == [200, 429]
    refused = await second.ask(ANN)
    assert (refused.error["code"], refused.headers["x-should-retry"]) == ("budget_exceeded", "false")
    assert await statuses(second, BOB, 1) == [200]
    assert len(await listed(second, key=ANN)) == 3


async def test_a_caller_that_leaves_still_pays_for_what_was_written(start, sqlite_url):
    keys = named(ann={"budget": 0.001})
    gateway = await start(
        {"s1": streams("Canberra", HANG)}, journal={"url": sqlite_url}, keys=keys, workers=PRICED
    )
    await gateway.ask(ANN, leave_after=0.1, stream=True)
    (turn,) = (await gateway.get(TURNS, ANN)).json["data"]
    assert (turn["status"], turn["cost_estimated"], await statuses(gateway, ANN, 1)) == (499, True, [429])


async def test_turns_in_flight_overshoot_a_budget_by_no_more_than_max_turns(start, sqlite_url):
    keys = named(ann={"budget": 0.01, "max_turns": 4})
    gateway = await start(SPLIT, journal={"url": sqlite_url}, keys=keys, workers=PRICED)
    batches = [await asyncio.gather(*(gateway.ask(ANN) for _ in range(10))) for _ in range(2)]
    assert [sum(answer.status == 200 for answer in batch) for batch in batches] == [4, 0]


@pytest.mark.parametrize(("period", "renewed"), [("day", [200, 200]), ("month", [429, 200])])
async def test_a_budget_starts_again_with_its_period(start, sqlite_url, monkeypatch, period, renewed):
    def it_is(month, day, hour):
        monkeypatch.setattr(time, "time", datetime(2030, month, day, hour, tzinfo=UTC).timestamp)

    it_is(1, 30, 23)
    keys = named(ann={"budget": 0.01, "budget_period": period})
    gateway = await start(SPLIT, journal={"url": sqlite_url}, keys=keys, workers=PRICED)
    assert await statuses(gateway, ANN, 2) == [200, 429]
    for moment, status in zip([(1, 31, 0), (2, 1, 0)], renewed, strict=True):
        it_is(*moment)
        assert await statuses(gateway, ANN, 2) == [status, 429]


async def test_a_budget_over_a_worker_with_no_price_stops_start_up(start, sqlite_url):
    sections = {"journal": {"url": sqlite_url}, "workers": {"s1": CENT, "s2": CENT}}
    for more in ({}, {"models": ["mesh"]}, {"models": ["judged"]}):
        meshes = {"judged": {"workers": ["s1", "s2"], "judge": "big"}}
        with pytest.raises(ConfigError, match="key 'ann' covers the worker 'big', whose price is unknown"):
            await start(SPLIT, keys=named(ann={"budget": 1} | more), meshes=meshes, **sections)
    gateway = await start(SPLIT, keys=named(ann={"budget": 1, "models": ["s1"]}), **sections)
    assert ((await gateway.ask(ANN, model="s1")).mesh["cost"], (await gateway.ask(BOB)).mesh["cost"]) == (
        0.01,
        None,
    )


async def test_a_worker_with_no_price_that_is_found_later_is_not_free_for_a_budget(start, sqlite_url):
    upstream = Upstream({"s1": says("4")})
    upstream.down = True
    sections = {"journal": {"url": sqlite_url}, "upstreams": [{"base_url": upstream.url}]}
    gateway = await start(upstream, keys=named(ann={"budget": 1}), **sections)
    upstream.down = False
    await eventually(lambda: gateway.gateway.pool.workers)
    assert ((await gateway.ask(ANN)).error["code"], (await gateway.ask(BOB)).status) == ("price_unknown", 200)


async def test_a_reload_changes_keys_and_keeps_what_was_spent(start, sqlite_url):
    sections = {"journal": {"url": sqlite_url}, "workers": PRICED}
    gateway = await start(SPLIT, keys=named(), **sections)
    assert await statuses(gateway, ANN, 1) + await statuses(gateway, BOB, 1) == [200, 200]
    await gateway.gateway.reload(
        settings_for(gateway.upstream, keys=named(ann={"budget": 0.03})[:1], **sections)
    )
    assert await statuses(gateway, ANN, 1) + await statuses(gateway, BOB, 1) == [429, 401]
    with pytest.raises(ConfigError, match="price is unknown"):
        await gateway.gateway.reload(
            settings_for(gateway.upstream, keys=named(ann={"budget": 9}), journal=sections["journal"])
        )
    assert await statuses(gateway, ANN, 1) == [429]


async def test_a_misspelt_model_stops_start_up(start):
    with pytest.raises(
        ConfigError, match="unknown model 'carefull' in the key 'ann'; did you mean 'careful'"
    ):
        await start(SPLIT, keys=named(ann={"models": ["carefull"]}), meshes={"careful": {}})
