"""Two gateway processes on a real Redis."""

import asyncio
import contextlib
import signal

import pytest
from redis.asyncio import Redis

from app.board.shared import SharedBoard, results
from app.chat.memory import MemoryBudget
from app.config.values import ConfigError
from tests.api.test_board import events_of
from tests.deploy.rig import ADMIN, ALICE, BOB, RedisServer, free_port, next_event
from tests.support.gateway import eventually
from tests.support.scripts import says
from tests.support.upstream import Upstream

SHARING, ALONE = "meshgate_redis_up 1.0", "meshgate_redis_up 0.0"
ANSWERS = {"big": "Canberra", "s1": "Sydney", "s2": "Perth"}


@pytest.fixture
async def redis(stack, tmp_path):
    server = RedisServer(stack, tmp_path)
    await server.start()
    return server


@pytest.fixture
async def upstream(stack):
    return await stack.enter_async_context(
        Upstream({n: says(text) for n, text in ANSWERS.items()}).listening()
    )


@pytest.fixture
async def pair(redis, upstream, launch):
    replicas = await asyncio.gather(*(launch(upstream, redis_url=redis.url) for _ in range(2)))
    await all_show(replicas, SHARING)
    return replicas


async def all_show(replicas, metric_line):
    for replica in replicas:
        await replica.until(metric_line)


async def crosses(source, target):
    """The id of a new turn at `source`, once its event has reached `target`."""
    events = await target.subscribe(ALICE)
    turn_id = (await source.ask()).mesh["id"]
    while (await next_event(events)).get("id") != turn_id:  # a notice of missed results has none
        pass
    return turn_id


async def test_results_and_events_cross_once_and_only_to_their_key_and_admins(pair):
    a, b = pair
    admin_at_a, admin_at_b, bob_at_b = (
        await a.subscribe(ADMIN),
        await b.subscribe(ADMIN),
        await b.subscribe(BOB),
    )
    of_alice = await crosses(a, b)
    of_bob = (await a.ask(BOB)).mesh["id"]
    for events in admin_at_a, admin_at_b:
        assert [(await next_event(events))["id"] for _ in range(2)] == [of_alice, of_bob]
    assert (await next_event(bob_at_b))["id"] == of_bob

    record = (await b.result(of_alice)).json
    assert record == (await a.result(of_alice)).json
    assert record["output"]["content"] == "Canberra"
    assert [(await b.result(of_alice, key)).status for key in (BOB, ADMIN)] == [404, 200]
    assert (await b.result("m-none")).status == 404
    assert "Canberra" not in a.log_file.read_text() + b.log_file.read_text()


async def test_a_verdict_crosses_and_the_first_one_wins(pair):
    a, b = pair
    turn_id, asking = await a.pause()
    assert [await b.reviews(key) for key in (ADMIN, ALICE, BOB)] == [[turn_id], [turn_id], []]
    assert (await b.settle(turn_id, ALICE, worker="s1")).status == 403
    assert (await b.settle(turn_id, worker="nobody")).status == 400
    assert (await b.settle(turn_id, worker="s1")).status == 200
    assert ((await asking).text, (await asking).mesh["decision"]) == ("Sydney", "review")
    assert [(await each.settle(turn_id, reject=True)).status for each in pair] == [404, 404]
    assert await b.reviews() == []

    for racers in [(b, b, b), (b, a, b)]:
        turn_id, asking = await a.pause()
        verdicts = [at.settle(turn_id, worker=name) for at, name in zip(racers, ANSWERS, strict=True)]
        statuses = [ruling.status for ruling in await asyncio.gather(*verdicts)]
        assert sorted(statuses) == [200, 404, 404]
        assert (await asking).text == list(ANSWERS.values())[statuses.index(200)]
    await eventually(lambda: len(a.logged("verdict")) == 3)
    assert b.logged("verdict") == []


async def test_a_result_outlives_its_replica_and_a_review_does_not(pair):
    a, b = pair
    turn_id, asking = await a.pause()
    events = await b.subscribe(ALICE)
    a.process.terminate()
    assert ((await asking).status, await a.process.wait()) == (422, 0)
    assert (await next_event(events))["id"] == turn_id
    assert (await b.result(turn_id)).json["status"] == 422
    assert (await b.reviews(), (await b.settle(turn_id, worker="big")).status) == ([], 404)


async def test_killing_redis_under_load_fails_no_chat_and_sharing_resumes(pair, redis):
    a, b = pair
    turn_id, asking = await a.pause()
    answers = []

    async def caller(replica):
        for _ in range(25):
            answers.append((await replica.ask()).text)
            if len(answers) == 60:
                redis.process.kill()

    await asyncio.gather(*map(caller, pair * 4))
    assert answers == ["Canberra"] * 200
    await all_show(pair, ALONE)
    assert (await a.request("/readyz")).status == 200
    assert (await a.result((await a.ask()).mesh["id"])).status == 200
    assert (await a.reviews(), await b.reviews()) == ([turn_id], [])
    assert (await b.settle(turn_id, worker="s2")).error["code"] == "replicas_unreachable"

    await redis.process.wait()
    await redis.start()
    await all_show(pair, SHARING)
    assert (await b.result(await crosses(a, b))).status == 200
    assert (await b.settle(turn_id, worker="s2")).status == 200
    assert (await asking).text == "Perth"


async def test_a_frozen_redis_holds_up_no_chat_and_sharing_resumes(pair, redis):
    a, b = pair
    redis.process.send_signal(signal.SIGSTOP)
    answers = await asyncio.gather(*(a.ask() for _ in range(40)))
    assert [answer.text for answer in answers] == ["Canberra"] * 40
    await all_show(pair, ALONE)  # the idle replica notices too
    assert (await a.ask()).text == "Canberra"

    redis.process.send_signal(signal.SIGCONT)
    await all_show(pair, SHARING)
    assert (await a.result(await crosses(b, a))).status == 200


async def test_a_frozen_replicas_reviews_stay_listed_and_a_killed_ones_go(pair, redis):
    a, b = pair
    turn_id, asking = await a.pause()
    async with Redis.from_url(redis.url) as client:
        await eventually(lambda: client.keys("mesh.reviews.*"))
    a.process.send_signal(signal.SIGSTOP)
    queue = (await b.request("/v1/mesh/reviews")).json
    assert ([paused["id"] for paused in queue["data"]], queue["complete"]) == ([turn_id], False)
    assert (await b.settle(turn_id, worker="s1")).error["code"] == "replicas_unreachable"

    asking.cancel()
    a.process.kill()
    await a.process.wait()
    assert (await b.request("/v1/mesh/reviews")).json == {"data": [], "complete": True}


async def test_a_client_that_watches_redis_is_not_waited_for_and_sees_no_prompt(pair, redis):
    a, b = pair
    async with Redis.from_url(redis.url) as client, client.pubsub() as watcher:
        await watcher.psubscribe("*")
        await watcher.subscribe("mesh.board.0")
        stored = await client.get(f"mesh.result.{await crosses(a, b)}")
        assert (b"Canberra" in stored, b"capital" in stored) == (True, False)
        assert (await b.request("/v1/mesh/reviews")).json == {"data": [], "complete": True}
        assert (await b.settle("m-none", reject=True)).status == 404


@contextlib.asynccontextmanager
async def slow_link(url, bytes_per_s):
    """Yields the URL of a relay to this Redis, which passes on so many bytes a second each way."""
    port, relays = url.rpartition(":")[2].partition("/")[0], set()

    async def pour(reader, writer):
        with contextlib.suppress(OSError), contextlib.closing(writer):
            while data := await reader.read(2**16):
                await asyncio.sleep(len(data) / bytes_per_s)
                writer.write(data)

    async def relay(reader, writer):
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", port)
        relays.add(asyncio.gather(pour(reader, far_writer), pour(far_reader, writer)))

    async with await asyncio.start_server(relay, "127.0.0.1", 0) as server:
        yield url.replace(f":{port}/", f":{server.sockets[0].getsockname()[1]}/")
    for each in relays:
        each.cancel()
    await asyncio.gather(*relays, return_exceptions=True)


async def test_over_a_slow_link_each_result_arrives_or_is_told_as_missed_to_its_key_alone(
    redis, stack, start, monkeypatch
):
    monkeypatch.setattr(results, "OUTBOX_BYTES", 2**20)
    server = {
        "api_keys": [ALICE, BOB],
        "redis_url": await stack.enter_async_context(slow_link(redis.url, 3e6)),
    }
    b, a = [await start({"big": says("x" * 200_000)}, server=server) for _ in range(2)]
    await eventually(lambda: a.gateway.board.shared and b.gateway.board.shared)
    listening = [asyncio.create_task(b.get("/v1/mesh/events", key)) for key in (ALICE, BOB)]
    ids = [answer.mesh["id"] for answer in await asyncio.gather(*(a.ask(ALICE) for _ in range(40)))]
    last = (await a.ask(ALICE)).mesh["id"]
    await eventually(lambda: b.gateway.board.results.get(last, 0))
    b.gateway.board.results.close()

    of_alice, of_bob = [events_of(await each) for each in listening]
    arrived = {event["id"] for event in of_alice if "id" in event}
    assert arrived < {*ids, last}
    assert len(arrived) + sum(event.get("missed", 0) for event in of_alice) == 41
    assert of_bob == []


@pytest.mark.looptime
async def test_a_redis_that_never_answers_adds_no_time_to_a_turn(start, monkeypatch):
    async def connect_for_ever(*_, **__):
        await asyncio.Event().wait()

    monkeypatch.setattr(asyncio, "open_connection", connect_for_ever)
    url = f"redis://127.0.0.1:{free_port()}"
    served = await start({"big": says("Canberra", after=1)}, server={"redis_url": url})
    for _ in range(10):
        served.gateway.board.shared = True  # as in the seconds before the silence is noticed
        assert (await served.ask()).took == 1


async def test_a_wrong_password_is_logged_with_its_cause_and_chat_works(redis, upstream, launch):
    replica = await launch(upstream, redis_url=redis.url.replace(redis.password, "mistyped"))
    assert (await replica.ask()).text == "Canberra"
    await eventually(lambda: any("password" in line["reason"] for line in replica.logged("redis_down")))
    assert "mistyped" not in replica.log_file.read_text()


async def test_results_are_found_straight_away_in_a_burst_and_among_foreign_data(pair, redis):
    a, b = pair
    for _ in range(20):
        assert (await b.result((await a.ask()).mesh["id"])).status == 200
    async with Redis.from_url(redis.url) as client:
        await client.publish("mesh.board.0", b"not ours")
        await client.set("mesh.result.m-foreign", b"not ours")
        turn_id = await crosses(a, b)
        assert 0 < await client.ttl(f"mesh.result.{turn_id}") <= 300
    assert (await b.result("m-foreign")).status == 404
    assert {each.status for each in await asyncio.gather(*(b.result(turn_id) for _ in range(200)))} == {200}


@pytest.mark.parametrize(
    "url",
    ["redis://:se/cret@127.0.0.1:1", "redis://127.0.0.1:port", "redis://:secret@127.0.0.1:1?colour=red"],
)
def test_a_bad_url_stops_start_up_without_showing_the_password(url):
    with pytest.raises(ConfigError, match=r"^server\.redis_url") as raised:
        SharedBoard(30, MemoryBudget(2**20), url)
    assert "cret" not in str(raised.value)
