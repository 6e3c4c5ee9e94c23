"""Callers that are large, slow or silent cost only themselves."""

import asyncio
import gc
import json
import weakref
from urllib.parse import urlsplit

import httpx
import pytest

from app.api import connection, connections
from app.chat.request import Request
from tests.support.gateway import CHAT, QUESTION, eventually, on_socket, settings_for
from tests.support.scripts import chunk, ending, hangs, says, streams
from tests.support.upstream import Upstream

MB = 2**20
LONG = [{"role": "user", "content": "word " * (MB // 5)}]
# More than the kernel's buffers hold, so that a caller that does not read is felt.
FLOOD = streams(*[step for _ in range(80) for step in (chunk(content="😀" * 40_000), 0.001)], ending())


def post(missing=0, **fields):
    body = json.dumps({"model": "big", "messages": QUESTION} | fields).encode()
    return b"POST %b HTTP/1.1\r\ncontent-length: %d\r\n\r\n%b" % (CHAT.encode(), len(body) + missing, body)


@pytest.fixture
async def served(stack, monkeypatch):
    """A gateway on a socket, whose deadlines are fractions of a second."""
    monkeypatch.setattr(connections, "_SWEEP_S", 0.02)
    monkeypatch.setattr(connection, "HEADERS_S", 0.2)
    monkeypatch.setattr(connection, "STALL_S", 0.4)

    async def served(script, **sections):
        upstream = await stack.enter_async_context(Upstream({"big": script}).listening())
        url, gateway = await stack.enter_async_context(on_socket(settings_for(upstream, **sections)))

        async def connect(opening=b""):
            reader, writer = await asyncio.open_connection("127.0.0.1", urlsplit(url).port)
            stack.callback(lambda: writer.transport.abort())  # a writer that is dropped closes itself
            writer.write(opening)
            return reader, writer

        return connect, await stack.enter_async_context(httpx.AsyncClient(base_url=url, timeout=30)), gateway

    return served


@pytest.mark.parametrize(
    ("opening", "status"),
    [
        (b"", b""),
        (b"POST /v1/chat/completions HTTP/1.1\r\nhost: loc", b"408"),
        (post(missing=1), b"408"),
        (b"GET /healthz HTTP/1.1\r\ncontent-length: 9\r\n\r\n", b"200"),
        (b"GET /healthz HTTP/1.1\r\ncookie: " + b"a" * 70_000, b"431"),
    ],
    ids=["silent", "half the headers", "half the body", "a body after its answer", "endless headers"],
)
async def test_a_request_that_never_ends_gets_one_answer_and_is_closed(served, opening, status):
    connect, _, gateway = await served(says("4"))
    reader, _ = await connect(opening)
    answer = await asyncio.wait_for(reader.read(), 20)
    assert answer[9:12] == status and answer.count(b"HTTP/1.1") <= 1
    await eventually(lambda: gateway.memory.used_bytes == 0)


async def test_a_byte_now_and_then_keeps_no_body_open(served):
    connect, _, _ = await served(says("4"))
    reader, writer = await connect(post(missing=10_000))
    answer = asyncio.create_task(reader.read(12))
    await eventually(lambda: answer.done() or writer.write(b" "))
    assert answer.result() == b"HTTP/1.1 408"


async def test_a_turn_may_take_longer_than_the_deadlines_of_its_request(served):
    _, client, _ = await served(says("4", after=0.6))
    assert (await client.post(CHAT, json={"model": "big", "messages": QUESTION})).status_code == 200


async def test_silent_sockets_make_way_and_a_turn_in_flight_does_not(served, monkeypatch):
    monkeypatch.setattr(connections, "_most_connections", lambda: 8)
    monkeypatch.setattr(connection, "HEADERS_S", 100)
    connect, client, gateway = await served(hangs())
    await connect(post())
    await eventually(lambda: gateway.runs)
    silent = [(await connect())[0] for _ in range(30)]
    assert (await client.get("/healthz")).status_code == 200
    await eventually(lambda: sum(not reader.at_eof() for reader in silent) < 10)
    assert gateway.runs and silent[0].at_eof() and not silent[-1].at_eof()


async def test_a_caller_that_stops_reading_frees_its_worker_and_ends_as_499(served, monkeypatch):
    asked = []
    connect, client, gateway = await served(
        lambda body: asked.append(body) or FLOOD, workers={"big": {"max_concurrency": 1}}
    )
    worker = gateway.pool.workers["big"]
    await connect(post(stream=True))
    await eventually(lambda: asked and not worker.in_flight)
    assert gateway.runs and worker.is_up
    monkeypatch.setattr(connections, "UNREAD_S", 0.1)
    await eventually(lambda: not gateway.runs and gateway.memory.used_bytes == 0)
    assert 'status="499"} 1.0' in (await client.get("/metrics")).text


@pytest.mark.looptime
async def test_a_slow_reader_gets_all_of_its_reply_in_order_and_delays_no_worker(start):
    words = [f"{n} " for n in range(50)]
    gateway = await start({"big": streams(*[step for word in words for step in (word, 0.1)], ending())})
    body = {"model": "big", "messages": QUESTION, "stream": True}
    answer = await gateway.request("POST", CHAT, body, reads_every=2)
    (asked,) = gateway.upstream.asked
    assert answer.text == "".join(words) and asked.closed_at - asked.at == pytest.approx(5)


async def test_a_body_that_waits_for_100_continue_is_asked_for(served):
    connect, _, _ = await served(says("4"))
    head, _, body = post().partition(b"\r\n\r\n")
    reader, writer = await connect(head + b"\r\nexpect: 100-continue\r\n\r\n")
    assert await reader.readuntil(b"\r\n\r\n") == b"HTTP/1.1 100 Continue\r\n\r\n"
    writer.write(body)
    assert await reader.readline() == b"HTTP/1.1 200 OK\r\n"


async def test_many_large_bodies_at_once_each_get_an_answer_or_a_429(served, monkeypatch):
    monkeypatch.setattr(connection, "STALL_S", 100)
    monkeypatch.setattr(connection, "HEADERS_S", 100)
    _, client, _ = await served(says("4"), server={"max_memory_mb": 12})
    body = json.dumps({"model": "big", "messages": LONG})
    answers = await asyncio.gather(*(client.post(CHAT, content=body) for _ in range(20)))
    assert {answer.status_code for answer in answers} == {200, 429}


async def test_past_the_memory_budget_large_requests_get_a_429_and_small_ones_go_on(start):
    gateway = await start({"big": hangs(), "s1": says("4")}, server={"max_memory_mb": 8})
    held = [asyncio.create_task(gateway.ask(model="big", messages=LONG)) for _ in range(3)]
    await eventually(lambda: len(gateway.gateway.runs) == 3)
    refused = await gateway.ask(model="s1", messages=LONG)
    assert (refused.status, refused.headers["retry-after"]) == (429, "1")
    assert "max_memory_mb" in refused.error["message"] and (await gateway.ask(model="s1")).text == "4"
    gateway.gateway.hurry()
    await asyncio.gather(*held)
    assert gateway.gateway.memory.used_bytes == 0


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("path", [CHAT, "/v1/responses"])
async def test_a_finished_turn_lets_go_of_its_request_without_the_collector(start, monkeypatch, stream, path):
    gateway = await start({"big": says("4", after=0.08), "s1": says("4"), "s2": hangs()})
    requests, read = weakref.WeakSet(), Request.__init__
    monkeypatch.setattr(Request, "__init__", lambda self, body: requests.add(self) or read(self, body))
    gc.disable()
    try:
        body = {"model": "mesh", "stream": stream, "messages" if path == CHAT else "input": QUESTION}
        assert (await gateway.request("POST", path, body | {"mesh": {"wait_for_all": False}})).status == 200
        await eventually(lambda: not requests, within_s=10)
    finally:
        gc.enable()


async def test_a_body_with_too_many_values_is_refused_by_name(start):
    gateway = await start({"big": says("4")})
    answer = await gateway.ask(messages=[[]] * 400_000)
    assert answer.status == 400 and "400,000 JSON values" in answer.error["message"]
