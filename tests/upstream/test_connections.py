"""What only real sockets can show."""

import asyncio
import socket
import tracemalloc

import httpx
import openai

from app.chat.reply import Fault
from app.chat.request import Request
from app.config.settings import Settings
from tests.support.gateway import AFTER_TOOL, CHAT, QUESTION, SHELL, eventually, on_socket
from tests.support.scripts import HANG, RESET, Script, hangs, says, streams

BODY = {"model": "mesh", "messages": QUESTION}


async def test_the_openai_sdk_works_and_a_decision_closes_the_losers_connections(serve):
    url, upstream = await serve(
        {"big": says("Canberra", 0.05), "s1": says("Canberra"), "s2": hangs(), "s3": streams("C", HANG)}
    )
    async with openai.AsyncOpenAI(base_url=f"{url}/v1", api_key="unused") as client:
        reply = await client.chat.completions.create(**BODY, extra_body={"enable_thinking": False})
        assert [model.id async for model in client.models.list()] == ["mesh", "big", "s1", "s2", "s3"]
    assert (reply.choices[0].message.content, reply.mesh["winner"]) == ("Canberra", "big")
    await eventually(lambda: upstream.open_calls == 0)
    assert [asked.body["enable_thinking"] for asked in upstream.asked] == [False] * 4


async def test_a_caller_who_leaves_closes_every_connection(serve):
    url, upstream = await serve({"big": hangs(), "s1": streams("C", HANG)})
    for stream in (False, True):
        async with httpx.AsyncClient() as client:
            asking = asyncio.create_task(client.post(url + CHAT, json=BODY | {"stream": stream}))
            await eventually(lambda: upstream.open_calls == 2)
            asking.cancel()
        await eventually(lambda: upstream.open_calls == 0)


async def test_connections_are_reused_and_a_stale_one_is_retried_once(serve):
    scripts = iter([says("1"), says("2"), Script([RESET]), says("3"), Script([RESET]), Script([RESET])])
    url, upstream = await serve({"s1": lambda _: next(scripts)})
    async with httpx.AsyncClient() as client:
        statuses = [(await client.post(url + CHAT, json=BODY)).status_code for _ in range(2)]
        assert len(upstream.connections) == 1
        statuses += [(await client.post(url + CHAT, json=BODY)).status_code for _ in range(2)]
    assert (statuses, len(upstream.asked)) == ([200, 200, 200, 502], 6)


async def test_a_gateway_listed_as_its_own_upstream_does_not_loop():
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    itself = {"base_url": f"http://127.0.0.1:{port}", "model": "mesh", "name": "itself"}
    async with (
        on_socket(Settings(server={"port": port}, upstreams=[itself])) as (url, _),
        httpx.AsyncClient() as client,
    ):
        assert (await client.post(url + CHAT, json=BODY)).status_code == 502
        assert (
            'meshgate_worker_calls_total{status="failed",worker="itself"} 1.0'
            in (await client.get(url + "/metrics")).text
        )


async def test_only_https_upstreams_go_through_the_proxy(serve, monkeypatch):
    async def refuse(reader, writer):
        tunnels.append((await reader.readline()).split()[:2])
        writer.write(b"HTTP/1.1 403 No\r\ncontent-length: 0\r\n\r\n")
        writer.close()

    tunnels = []
    async with await asyncio.start_server(refuse, "127.0.0.1", 0) as proxy:
        port = proxy.sockets[0].getsockname()[1]
        for name, value in {
            "https_proxy": f"127.0.0.1:{port}",
            "http_proxy": f"127.0.0.1:{port}",
            "no_proxy": "",
        }.items():
            monkeypatch.setenv(name, value)
        url, _ = await serve(
            {"s1": says("4"), "s2": hangs()}, workers={"s2": {"base_url": f"https://127.0.0.1:{port}"}}
        )
        async with httpx.AsyncClient(trust_env=False) as client:
            workers = (await client.post(url + CHAT, json=BODY)).json()["mesh"]["workers"]
    assert [worker["status"] for worker in workers] == ["answered", "failed"]
    assert tunnels == [[b"CONNECT", b"127.0.0.1:%d" % port]] * 2


async def test_after_many_idle_connections_go_stale_each_call_is_retried_on_a_fresh_one(worker_on_socket):
    server = await worker_on_socket(says("4", 0.01))
    await asyncio.gather(*(server.ask() for _ in range(20)))
    await asyncio.sleep(0.01)
    # As a firewall that has forgotten them does, it resets each when it is next used.
    server.upstream.stale = set(server.upstream.connections)
    assert len(server.upstream.stale) == 20
    assert [(await server.ask()).text for _ in range(20)] == ["4"] * 20


async def test_a_reply_does_not_wait_for_the_end_of_its_body_and_the_connection_is_kept(worker_on_socket):
    server = await worker_on_socket(Script([*says("4").steps, 0.05]))
    for _ in range(2):
        assert ((await server.ask()).text, server.upstream.open_calls) == ("4", 1)
        await eventually(lambda: server.upstream.open_calls == 0)
        await asyncio.sleep(0.01)
    assert len(server.upstream.connections) == 1


async def test_a_large_history_arrives_whole_and_waiting_calls_hold_no_copy_of_it(worker_on_socket):
    messages = [*AFTER_TOOL, {"role": "user", "content": "é" * 2**20, "hint": 1}]
    request = Request({"model": "m", "messages": messages, "tools": [SHELL]})

    def check(body):
        whole.append(body["messages"][-1]["content"] == messages[-1]["content"] and body["tools"] == [SHELL])
        body.clear()
        return hangs()

    whole = []
    servers = [await worker_on_socket(check, drop=drop) for drop in ([], ["hint"]) * 2]
    tracemalloc.start()
    calls = [asyncio.create_task(server.send(request)) for server in servers]
    await eventually(lambda: len(whole) == 4)
    ours = tracemalloc.take_snapshot().filter_traces([tracemalloc.Filter(True, "*/app/*")])
    tracemalloc.stop()
    for call in calls:
        call.cancel()
    assert all(whole) and sum(trace.size for trace in ours.traces) < 2**18


async def test_a_refusal_that_comes_before_the_body_has_been_sent_is_heard(worker_on_socket):
    async def refuse(reader, writer):
        await reader.readuntil(b"\r\n\r\n")
        writer.write(b"HTTP/1.1 413 No\r\ncontent-length: 0\r\nconnection: close\r\n\r\n")
        await asyncio.sleep(0.05)
        writer.transport.abort()

    async with await asyncio.start_server(refuse, "127.0.0.1", 0) as front:
        small = await worker_on_socket(hangs(), base_url=f"127.0.0.1:{front.sockets[0].getsockname()[1]}")
        failure = await small.ask(messages=[{"role": "user", "content": "x" * 2**24}])
    assert failure.fault is Fault.NO_ROOM
