"""What large, stalled and slow-to-read input does to a gateway with default settings, under a 2 GB cap."""

import argparse
import asyncio
import contextlib
import http.client
import json
import multiprocessing
import os
import resource
import socket
import time
from collections import Counter
from collections.abc import Iterable
from urllib.parse import urlsplit

import aiohttp
import psutil

from app.cli.process import run_async
from benchmarks import servers
from benchmarks.load import CHAT, heading, row, session
from benchmarks.mock import WORKERS, order, special

MB = 10**6
CAP_BYTES = 2 * 2**30
MESHES = f"[mesh]\nworkers = {WORKERS[:3]}\n[meshes.all]\nworkers = {WORKERS}\nwait_for_all = true\n"
LINE = 'def handler(event):\n    return {"status": 200, "items": parse(event)}  # naïve\n'


def body(ordered: str, *history: dict, model: str = "mesh", **fields: object) -> bytes:
    messages = [*history, {"role": "user", "content": f"Say it.\n{ordered}"}]
    return json.dumps({"model": model, "messages": messages, **fields}, ensure_ascii=False).encode()


def conversation(size: int) -> list[dict]:
    text = LINE * 100
    return [
        {"role": ("user", "assistant")[n % 2], "content": text}
        for n in range(size // len(json.dumps(text)) // 2 * 2)
    ]


def tool(schema: dict) -> list[dict]:
    return [{"type": "function", "function": {"name": "save", "parameters": schema}}]


async def send(gateway: servers.Server, bodies: Iterable[bytes], at_once: bool = True) -> Counter:
    async def ask(data: bytes) -> int | str:
        async def pieces():  # so that the sender does not keep a copy for each caller
            for start in range(0, len(data), 2**16):
                yield data[start : start + 2**16]

        try:
            async with client.post(
                CHAT, data=pieces(), headers={"content-length": str(len(data))}
            ) as response:
                await response.read()
                return response.status
        except (aiohttp.ClientError, TimeoutError) as error:
            return type(error).__name__

    async with session(gateway) as client:
        return Counter(await asyncio.gather(*map(ask, bodies)) if at_once else [await ask(b) for b in bodies])


async def beside(gateway: servers.Server, openings: Iterable[bytes]) -> Counter:
    """A plain turn, while each opening has been sent on a socket that then neither writes nor reads."""
    loop, address = asyncio.get_running_loop(), urlsplit(gateway.url)
    with contextlib.ExitStack() as stack:
        for opening in openings:
            stalled = stack.enter_context(socket.create_connection((address.hostname, address.port)))
            stalled.setblocking(False)
            await loop.sock_sendall(stalled, opening)
        await asyncio.sleep(5)
        return await send(gateway, [body(order())])


def post(data: bytes, missing: int = 0) -> bytes:
    head = f"POST {CHAT} HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer {servers.KEY}\r\n"
    return f"{head}content-length: {len(data) + missing}\r\n\r\n".encode() + data


def conversations(gateway):
    """1,000 callers with 2 MB conversations"""
    return send(gateway, [body(order(delay_s=10), *conversation(2 * MB))] * 1000)


def images(gateway):
    """200 callers with 8 MB images"""
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64," + "A" * 8 * MB}}
    shown = {"role": "user", "content": [image]}, {"role": "assistant", "content": "I see it."}
    return send(gateway, [body(order(delay_s=10), *shown)] * 200)


async def held(gateway):
    """100 turns with 2 MB conversations, all held at once"""
    sending, data = [], body(order(delay_s=15), *conversation(2 * MB))
    for _ in range(100):
        sending.append(asyncio.create_task(send(gateway, [data])))
        await asyncio.sleep(0.1)
    return sum(await asyncio.gather(*sending), Counter())


def endless_bodies(gateway):
    """a turn beside 30 bodies of 30 MB that never end"""
    return beside(gateway, [post(b" " * 30 * MB, missing=1)] * 30)


def unread_replies(gateway):
    """a turn beside 30 unread replies of 6 MB"""
    return beside(
        gateway, [post(body(order(6000, word="w" * 999), model="m0", stream=n % 2 == 0)) for n in range(30)]
    )


def silent_sockets(gateway):
    """a turn beside 260 silent sockets, with 256 descriptors"""
    return beside(gateway, [b""] * 260)


def patterns(gateway):
    """250 schemas in turn, each with four Unicode patterns"""
    named = {name: {"pattern": rf"^[\p{{L}}\p{{N}}_-]{{1,{20 - n}}}$"} for n, name in enumerate("abcd")}
    ordered = special("call", json.dumps(dict.fromkeys(named, "x")))
    schemas = ({"properties": named | {"e": {"enum": [n]}}} for n in range(250))
    return send(gateway, [body(ordered, tools=tool(schema)) for schema in schemas], at_once=False)


def large_calls(gateway):
    """three 2 MB calls under a `$ref` schema"""
    line = {"type": "object", "properties": {"n": {"type": "integer"}, "text": {"type": "string"}}}
    schema = {"properties": {"lines": {"items": {"$ref": "#/$defs/line"}}}, "$defs": {"line": line}}
    ordered = special("lines", 2 * MB)
    return send(gateway, [body(ordered, tools=tool(schema), mesh={"wait_for_all": True})])


def prose(gateway):
    """50 workers, each with its own 20 kB of prose"""
    return send(gateway, [body(special("prose", 20_000), model="all")])


def tool_rounds(gateway):
    """20,000 tool rounds"""
    history = [{"role": "user", "content": "Begin."}]
    for n in range(20_000):
        call = {"id": f"call_{n}", "type": "function", "function": {"name": "save", "arguments": '{"n": 1}'}}
        history.append({"role": "assistant", "content": None, "tool_calls": [call]})
        history.append({"role": "tool", "tool_call_id": call["id"], "content": "Saved."})
    return send(gateway, [body(order(), *history, {"role": "assistant", "content": "Done."}, tools=tool({}))])


def empty_lists(gateway):
    """30 MB of `[]`"""
    return send(gateway, [b'{"model": "mesh", "messages": [%b[]]}' % (b"[]," * 10 * MB)])


LOADS = {
    load.__name__: load
    for load in (
        *(conversations, images, held, endless_bodies, unread_replies, silent_sockets),
        *(patterns, large_calls, prose, tool_rounds, empty_lists),
    )
}


def probe(url: str, pid: int, stop, most_cpu_s, most_bytes) -> None:
    """Runs in a process of its own, so that making the load does not delay it."""
    with contextlib.suppress(PermissionError):
        os.nice(-10)  # time that the prober waits for a core would be counted against the gateway
    gateway, connection = psutil.Process(pid), http.client.HTTPConnection(urlsplit(url).netloc, timeout=60)
    while not stop.is_set():
        before = servers.cpu_s(pid)
        connection.request("GET", "/healthz")
        connection.getresponse().read()
        most_cpu_s.value = max(most_cpu_s.value, servers.cpu_s(pid) - before)
        most_bytes.value = max(most_bytes.value, gateway.memory_info().rss)
        time.sleep(0.005)


def measure(name: str, upstream: str) -> None:
    descriptors = 256 if name == "silent_sockets" else None
    with servers.meshgate(upstream, len(WORKERS), MESHES, descriptors) as gateway:
        gateway.process.rlimit(resource.RLIMIT_AS, (CAP_BYTES, CAP_BYTES))
        run_async(send(gateway, [body(order())]))
        load, idle_mb = LOADS[name](gateway), gateway.memory_mb()
        stop, most_cpu_s, most_bytes = (
            multiprocessing.Event(),
            *(multiprocessing.Value("d") for _ in range(2)),
        )
        prober = multiprocessing.Process(
            target=probe, args=(gateway.url, gateway.process.pid, stop, most_cpu_s, most_bytes)
        )
        prober.start()
        try:
            statuses = run_async(load)
        finally:
            stop.set()
            prober.join()
        if prober.exitcode:
            raise SystemExit(f"/healthz stopped answering during {name}")
        answers = ", ".join(f"{count:,} × {status}" for status, count in sorted(statuses.items(), key=str))
        peak_mb = most_bytes.value / MB
        row(
            LOADS[name].__doc__,
            answers,
            f"{peak_mb:.0f}",
            f"{peak_mb - idle_mb:.0f}",
            f"{most_cpu_s.value * 1000:.0f}",
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("loads", nargs="*", help=f"default: all of {', '.join(LOADS)}")
    heading("load", "answers", "peak MB", "above idle", "most CPU ms ahead of `/healthz`")
    for name in parser.parse_args().loads or LOADS:
        with servers.mock() as mock:
            measure(name, mock.url)


if __name__ == "__main__":
    main()
