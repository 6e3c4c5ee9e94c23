"""What the judge, learning, a reload and traces cost a running gateway, on a small and a large input."""

import argparse
import asyncio
import contextlib
import os
import signal
import statistics
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from pathlib import Path
from unittest.mock import patch

import aiohttp
from aiohttp import web

from app.cli.process import run_async
from benchmarks import servers
from benchmarks.load import CHAT, Workload, heading, measure, row, session
from benchmarks.mock import RESULT, WORKERS, order, special

CALLERS = 8
ADMIN = '[[keys]]\nname = "admin"\nkey_env = "ADMIN_KEY"\nadmin = true\n'


def mesh(name: str, size: int, judge: str = "off") -> str:
    return f'[meshes.{name}]\nworkers = {WORKERS[:size]}\nwait_for_all = true\njudge = "{judge}"\n'


async def call(client: aiohttp.ClientSession, path: str, body: dict | None = None) -> dict:
    async with client.request("POST" if body else "GET", path, json=body) as response:
        if not response.ok:
            raise SystemExit(f"{path} gave {response.status}: {await response.text()}")
        return await response.json()


async def turn(client: aiohttp.ClientSession, model: str, question: str, ordered: str) -> dict:
    messages = [{"role": "user", "content": f"{question}\n{ordered}"}]
    return (await call(client, CHAT, {"model": model, "messages": messages}))["mesh"]


async def cpu_ms(gateway: servers.Server, job: Callable[..., Awaitable[None]], inputs: Sequence) -> float:
    """The gateway's CPU time for each input, with the work that it defers."""

    async def caller() -> None:
        for each in left:
            await job(each)

    left, before = iter(inputs), gateway.cpu_s()
    await asyncio.gather(*(caller() for _ in range(CALLERS)))
    await asyncio.sleep(0.3)
    return (gateway.cpu_s() - before) * 1000 / len(inputs)


async def until(is_done: Callable[[], Awaitable[bool]], every_s: float) -> float:
    """Milliseconds until it is done."""
    started = time.perf_counter()
    async with asyncio.timeout(20):
        while not await is_done():  # noqa: ASYNC110 (another process gives no event to wait for)
            await asyncio.sleep(every_s)
    return (time.perf_counter() - started) * 1000


@contextlib.asynccontextmanager
async def health_waits(client: aiohttp.ClientSession) -> AsyncIterator[list[float]]:
    """How many milliseconds each call to /healthz takes meanwhile."""

    async def probe() -> None:
        while True:
            started = time.perf_counter()
            await call(client, "/healthz")
            waits.append((time.perf_counter() - started) * 1000)
            await asyncio.sleep(0.01)

    waits: list[float] = []
    async with asyncio.TaskGroup() as group:
        probing = group.create_task(probe())
        yield waits
        probing.cancel()


def show(feature: str, size: str, cost_ms: float, beside: str) -> None:
    row(feature, size, f"{cost_ms:.2f}", beside)


async def judge(upstream: str) -> None:
    async def settled_by(settler: str, model: str, question: str, ordered: str, turns: int) -> float:
        async def ask(_: int) -> None:
            report = await turn(client, model, question, ordered)
            if (report["agreement"], report["dissent_ratio"]) != (settler, 0):
                raise SystemExit(f"expected agreement by {settler}: {report}")

        await asyncio.gather(*map(ask, range(CALLERS)))
        return await cpu_ms(gateway, ask, range(turns))

    with servers.meshgate(upstream, 20, mesh("of3", 3, "m0") + mesh("of20", 20, "m0")) as gateway:
        async with session(gateway) as client:
            for workers in (3, 20):
                for size, title in ((100, "100 B"), (20_000, "20 kB")):
                    model, turns = f"of{workers}", 600 // workers
                    ruled = await settled_by("rules", model, "How many?", special("working", size), turns)
                    judged = await settled_by("judge", model, "Why is that?", special("prose", size), turns)
                    beside = f"{judged / ruled:.1f} × a turn that rules settle"
                    show("a judged turn", f"{workers} replies of {title}", judged, beside)


async def _learn(gateway: servers.Server, client: aiohttp.ClientSession, labels: int) -> None:
    async def ask(seed: int) -> None:
        report = await turn(client, model, "How many?", special("guess", seed))
        right[report["id"]] = [each["name"] for each in report["workers"] if each["answer"] == str(RESULT)]

    async def label(turn_id: str) -> None:
        await call(client, f"/v1/mesh/turns/{turn_id}/feedback", {"right": right[turn_id]})

    def has_learnt(count: int) -> Callable[[], Awaitable[bool]]:
        async def check() -> bool:
            meshes = (await call(client, "/v1/mesh/status"))["meshes"]
            return next(each for each in meshes if each["name"] == model)["learnt"]["labels"] == count

        return check

    model, size, right = f"learns{labels}", f"{labels:,} labels, 5 workers", dict[str, list[str]]()
    await cpu_ms(gateway, ask, range(labels))
    *earlier, last = right
    each_ms = await cpu_ms(gateway, label, earlier)
    shown_ms = await until(has_learnt(labels - 1), 0.05) + 300  # `cpu_ms` has waited that long
    show("feedback, in a burst", size, each_ms, f"all show within {shown_ms:.0f} ms of the last")
    await asyncio.sleep(3)  # fitting rests after work
    before = gateway.cpu_s()
    async with health_waits(client) as waits:
        await label(last)
        shown_ms = await until(has_learnt(labels), 0.02)
    beside = f"shows in {shown_ms:.0f} ms; /healthz waits {max(waits):.0f} ms at worst"
    show("one more, and its refit", size, (gateway.cpu_s() - before) * 1000, beside)


async def learning(upstream: str) -> None:
    config, key = ADMIN + mesh("learns200", 5) + mesh("learns2000", 5), servers.KEY + "-admin"
    with patch.dict(os.environ, ADMIN_KEY=key), servers.meshgate(upstream, 5, config) as gateway:
        gateway.headers["authorization"] = f"Bearer {key}"
        async with session(gateway) as client:
            for labels in (200, 2000):
                await _learn(gateway, client, labels)


async def _reload(gateway: servers.Server, name: str) -> tuple[float, float]:
    """Adds a mesh. Gives the CPU time, and the time until the log tells of it."""

    async def is_logged() -> bool:
        return log.read_text().count("pool_reloaded") > reloads

    config, log = (Path(gateway.process.cwd(), file) for file in ("config.toml", "log"))
    config.write_text(config.read_text() + mesh(name, 3))
    reloads, before = log.read_text().count("pool_reloaded"), gateway.cpu_s()
    gateway.process.send_signal(signal.SIGHUP)
    took_ms = await until(is_logged, 0.002)
    await asyncio.sleep(0.1)
    cost_ms = (gateway.cpu_s() - before) * 1000
    async with session(gateway) as client:
        await turn(client, name, "Say it.", order())
    return cost_ms, took_ms


async def reload(upstream: str) -> None:
    for workers in (3, 50):
        with servers.meshgate(upstream, workers) as gateway:
            runs = [await _reload(gateway, f"added{number}") for number in range(5)]
        cost_ms, took_ms = map(statistics.median, zip(*runs, strict=True))
        show("a reload", f"{workers} workers", cost_ms, f"logged in {took_ms:.0f} ms")


async def traces(upstream: str) -> None:
    async def receive(request: web.Request) -> web.Response:
        nonlocal spans
        spans += (await request.read()).count(b"gen_ai.operation.name")
        return web.Response()

    spans, config = 0, mesh("of3", 3) + mesh("of20", 20)
    receiver = web.Application(client_max_size=2**24)
    receiver.router.add_post("/v1/traces", receive)
    await (runner := web.AppRunner(receiver)).setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    variables = {
        "OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{runner.addresses[0][1]}",
        "OTEL_BSP_SCHEDULE_DELAY": "100",  # so that the last spans are sent while CPU time is counted
    }
    with contextlib.ExitStack() as stack:
        plain = stack.enter_context(servers.meshgate(upstream, 20, config))
        with patch.dict(os.environ, variables):
            traced = stack.enter_context(servers.meshgate(upstream, 20, config))
        for workers in (3, 20):
            workload = Workload(order(), model=f"of{workers}", callers=CALLERS)
            off = await measure(plain, workload, 2)
            spans = 0
            on = await measure(traced, workload, 2)
            arrived = spans / ((len(on.latencies_s) + CALLERS) * (workers + 1))
            beside = f"{on.cpu_ms / off.cpu_ms:.2f} × untraced; {arrived:.0%} of spans arrive"
            show("a traced turn", f"{workers} workers", on.cpu_ms, beside)
    await runner.cleanup()


PARTS = {part.__name__: part for part in (judge, learning, reload, traces)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"default: all of {', '.join(PARTS)}")
    parts = [PARTS[name] for name in parser.parse_args().parts or PARTS]
    heading("feature", "input", "the gateway's CPU, ms", "beside that")
    with servers.mock() as mock:
        for part in parts:
            run_async(part(mock.url))


if __name__ == "__main__":
    main()
