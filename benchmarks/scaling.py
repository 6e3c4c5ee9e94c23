"""How meshgate's cost grows with format, size, workers, load and subscribers, and the delay that it adds."""

import argparse
import asyncio
import contextlib
import statistics
import subprocess
import sys
import time
from dataclasses import replace

from app.cli.process import run_async
from benchmarks import servers
from benchmarks.load import CHAT, MESSAGES, RESPONSES, Workload, heading, measure, row, session, spread
from benchmarks.mock import WORKERS, order

TURN = Workload(order(), model="of3")
POOLS = (3, 10, 25, 50)
MESHES = "".join(f"[meshes.of{size}]\nworkers = {WORKERS[:size]}\nwait_for_all = true\n" for size in POOLS)
SENTENCE = "The cache keeps 12 recent entries, and evicts the oldest one when it needs the room for another. "


async def cpu_ms(gateway: servers.Server, workload: Workload, seconds: float = 2) -> float:
    return statistics.median([(await measure(gateway, workload, seconds)).cpu_ms for _ in range(3)])


async def formats(gateway: servers.Server) -> None:
    heading("CPU ms for a turn of three", CHAT, RESPONSES, MESSAGES)
    relayed = Workload(order(200, gap_s=0.005), stream=True)
    for title, workload in {
        "small": TURN,
        "100 kB prompt": replace(TURN, agent_kb=100),
        "1 MB prompt": replace(TURN, agent_kb=1000),
        "20 kB reply": replace(TURN, order=order(200, word=SENTENCE), stream=True),
        "200 kB reply": replace(TURN, order=order(2000, word=SENTENCE), stream=True),
        "one worker, 200 chunks relayed 5 ms apart": relayed,
    }.items():
        row(
            title,
            *[
                f"{await cpu_ms(gateway, replace(workload, path=path), 1):.2f}"
                for path in (CHAT, RESPONSES, MESSAGES)
            ],
        )


async def workers(gateway: servers.Server) -> None:
    heading("workers", "CPU ms a turn", "for each worker")
    for size in POOLS:
        cost = await cpu_ms(gateway, replace(TURN, model=f"of{size}"))
        row(size, f"{cost:.2f}", f"{cost / size:.3f}")


async def in_flight(gateway: servers.Server) -> None:
    """The worker takes a millisecond for each request in flight, which keeps their rate about the same."""
    heading("requests in flight", "CPU ms each")
    for callers in (1, 10, 100, 1000):
        row(
            callers,
            f"{await cpu_ms(gateway, Workload(order(delay_s=callers / 1000), callers=callers), 3):.2f}",
        )


async def subscribers(gateway: servers.Server) -> None:
    async def subscribe() -> None:
        async with client.get("/v1/mesh/events") as response:
            async for data in response.content.iter_any():
                missed.append(b"event: missed" in data)

    heading("subscribers", "CPU ms for a turn of three", "with a 200 kB reply")
    missed: list[bool] = []
    large = replace(TURN, order=order(2000, word=SENTENCE), callers=1)
    async with session(gateway) as client:
        for count in (0, 100):
            listening = [asyncio.create_task(subscribe()) for _ in range(count)]
            row(count, f"{await cpu_ms(gateway, TURN):.2f}", f"{await cpu_ms(gateway, large):.2f}")
            for task in listening:
                task.cancel()
    print(f"\nNotices of missed results: {sum(missed)}")


async def memory(gateway: servers.Server) -> None:
    load = asyncio.create_task(measure(gateway, replace(TURN, order=order(delay_s=10), callers=2000), 1))
    peak = 0.0
    while not load.done():
        peak = max(peak, gateway.memory_mb())
        await asyncio.sleep(0.2)
    heading("turns of three in flight at once", "peak MB")
    row(len(load.result().latencies_s), f"{peak:.0f}")


async def delays(gateway: servers.Server, mock: servers.Server) -> None:
    """Each figure is the time through the gateway less the time of the same request to the mock alone."""

    async def first_word_s(server: servers.Server, workload: Workload) -> float:
        body, started = workload.body(), time.perf_counter()
        async with clients[server.name].post(CHAT, data=body) as response:
            async for data in response.content.iter_any():
                if b"word" in data:
                    return time.perf_counter() - started
        raise SystemExit(f"{server.name} sent no text")

    def mesh(ordered: str, **policy: float) -> Workload:
        return Workload(ordered, model="of3", stream=True, extra={"mesh": {"wait_for_all": False, **policy}})

    alone = Workload(order(delay_s=0.1), stream=True)
    heading("delay that the gateway adds, fan-out included", "ms")
    async with session(gateway) as through, session(mock) as straight:
        clients = {gateway.name: through, mock.name: straight}
        for title, workload in {
            "first token of a strong worker that writes for 10 s": mesh(order(200, gap_s=0.05, delay_s=0.1)),
            "a decision": replace(mesh(order(delay_s=0.1)), stream=False),
            "a gate expiry": mesh(order(hang="m0"), strong_patience=0.1),
        }.items():
            added = [
                await first_word_s(gateway, workload) - await first_word_s(mock, alone) for _ in range(41)
            ]
            row(title, spread([seconds * 1000 for seconds in added[1:]]))


def start_up() -> None:
    helps, starts, sizes = [], [], []
    with servers.mock() as mock:
        for _ in range(5):
            started = time.perf_counter()
            subprocess.run([sys.executable, "-m", "app", "--help"], check=True, capture_output=True)
            helps.append(time.perf_counter() - started)
            with servers.meshgate(mock.url) as gateway:
                starts.append(gateway.start_s)
                sizes.append(gateway.memory_mb())
    heading("`--help`, s", "start to first response, s", "MB at start")
    row(spread(helps, 2), spread(starts, 2), spread(sizes, 0))


PARTS = {part.__name__: part for part in (formats, workers, in_flight, subscribers, memory, delays, start_up)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"default: all of {', '.join(PARTS)}")
    for name in parser.parse_args().parts or PARTS:
        if name == "start_up":
            start_up()
            continue
        with contextlib.ExitStack() as stack:
            mock = stack.enter_context(servers.mock())
            gateway = stack.enter_context(servers.meshgate(mock.url, len(WORKERS), MESHES))
            run_async(PARTS[name](gateway, *[mock] * (name == "delays")))


if __name__ == "__main__":
    main()
