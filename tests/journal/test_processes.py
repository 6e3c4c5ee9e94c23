"""Real gateways that are killed, and a real PostgreSQL that is."""

import asyncio
import contextlib
import sqlite3
import time

import aiohttp
import pytest

from tests.deploy.rig import Replica
from tests.journal.rig import ANN, BOB, BOSS, TURNS
from tests.support.gateway import as_process, eventually
from tests.support.scripts import says
from tests.support.upstream import Upstream

CONFIG = """
keys = [
  {{ name = "ann", key_env = "KEY_ANN", budget = 0.05 }},
  {{ name = "bob", key_env = "KEY_BOB" }},
  {{ name = "boss", key_env = "KEY_BOSS", admin = true }},
]
upstreams = [{{ base_url = "{upstream}", model = "s1", price = {{ input = 500, output = 1000 }} }}]
"""


@pytest.fixture
async def replica(stack, tmp_path):
    upstream = await stack.enter_async_context(Upstream({"s1": says("4")}).listening())
    upstream.keeps_requests = False
    http = await stack.enter_async_context(aiohttp.ClientSession())
    (tmp_path / "config.toml").write_text(CONFIG.format(upstream=upstream.url))

    async def replica(url):
        address, process = await stack.enter_async_context(
            as_process(cwd=tmp_path, MESHGATE_JOURNAL__URL=url)
        )
        return Replica(http, address, process, None)

    return replica


async def history(gateway):
    return {turn["id"] for turn in (await gateway.request(f"{TURNS}?limit=1000", BOSS)).json["data"]}


async def test_kill_9_under_load_loses_at_most_the_last_second_and_a_stop_nothing(
    replica, tmp_path, sqlite_url
):
    gateway, ended = await replica(sqlite_url), {}

    async def load():
        with contextlib.suppress(aiohttp.ClientError):
            while True:
                turn_id = (await gateway.ask(BOB)).mesh["id"]
                ended[turn_id] = time.monotonic()

    callers = asyncio.gather(*(load() for _ in range(16)))
    await asyncio.sleep(2)
    gateway.process.kill()
    killed = time.monotonic()
    await callers

    gateway = await replica(sqlite_url)
    last = (await gateway.ask(BOB)).mesh["id"]
    gateway.process.terminate()
    await gateway.process.wait()
    with contextlib.closing(sqlite3.connect(tmp_path / "journal.db")) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        stored = {turn_id for (turn_id,) in database.execute("SELECT id FROM meshgate_turns")}
        assert database.execute("SELECT SUM(turns) FROM meshgate_hours").fetchone() == (len(stored),)
    old = {turn_id for turn_id, at in ended.items() if at < killed - 1}
    assert len(old) > 16 and old | {last} <= stored


async def test_replicas_share_history_and_a_budget_and_chat_outlives_their_database(replica, postgres):
    url = postgres.new_database()
    a, b = await asyncio.gather(replica(url), replica(url))
    asked = {(await gateway.ask(ANN)).mesh["id"] for gateway in (a, b, a)}
    for turn_id in asked:
        assert (await b.request(f"{TURNS}/{turn_id}/feedback", ANN, {"right": ["s1"]})).status == 200
        assert (await a.request(f"{TURNS}/{turn_id}", ANN)).json["feedback"]["right"] == ["s1"]

    await asyncio.to_thread(postgres.kill)
    try:
        asked |= {(await gateway.ask(key)).mesh["id"] for gateway in (a, b) for key in (ANN, BOB)}
        await a.until("meshgate_journal_up 0.0")
        assert (await a.request(TURNS, ANN)).error["code"] == "journal_unavailable"
        assert (await a.request("/readyz")).status == 200
    finally:
        await asyncio.to_thread(postgres.start)

    async def caught_up():
        return await history(a) == asked == await history(b)

    await eventually(caught_up)

    # Each has charged only some of the five cents. A request that is refused for its `n` costs nothing.
    for gateway in (a, b):

        async def refuses(gateway=gateway):
            return (await gateway.ask(ANN, n=2)).error["code"] == "budget_exceeded"

        await eventually(refuses)


async def test_a_frozen_database_stops_neither_chat_nor_shutdown(replica, postgres):
    gateway = await replica(postgres.new_database())
    frozen = postgres.processes()
    try:
        for process in frozen:
            process.suspend()
        assert {(await gateway.ask(BOB)).status for _ in range(20)} == {200}
        gateway.process.terminate()
        await asyncio.wait_for(gateway.process.wait(), 20)
    finally:
        for process in frozen:
            process.resume()
