"""The gateway's own small requests, which find out whether a worker is there."""

import asyncio
import math

from app.chat.reply import Failure, Fault, Reply
from app.chat.request import Request
from app.pool.health import LONGEST_PAUSE_S, SHORTEST_PROBE_S
from app.upstream.call import Call
from app.upstream.client import Client
from app.upstream.worker import Worker

_PROBE = Request({"model": "", "messages": [{"role": "user", "content": "Say OK."}], "max_tokens": 1})


async def run_within(call: Call, timeout_s: float) -> Reply | Failure:
    """A call of the gateway's own. Time in the worker's queue does not count."""
    clock = asyncio.get_running_loop().time

    async def start_clock() -> None:
        if limit.when() is None:
            limit.reschedule(clock() + timeout_s)

    queues = call.worker.load.would_queue(math.inf, clock())
    try:
        async with asyncio.timeout(None if queues else timeout_s) as limit:
            return await call.run(start_clock)
    except TimeoutError:
        return Failure(Fault.SILENT)


async def probe(client: Client, worker: Worker, timeout_s: float) -> Failure | None:
    """Ask for one token."""
    outcome = await run_within(Call(client, worker, _PROBE, verbatim=True), timeout_s)
    return outcome if isinstance(outcome, Failure) else None


async def timed_probe(client: Client, worker: Worker, timeout_s: float) -> tuple[Failure | None, float]:
    clock = asyncio.get_running_loop().time
    started = clock()
    return await probe(client, worker, timeout_s), clock() - started


async def probe_hung(client: Client, worker: Worker, timeout_s: float) -> tuple[Failure | None, float]:
    """A slow worker needs one probe left open, and one that has lost that probe needs a fresh one."""

    async def afresh() -> tuple[Failure | None, float]:
        wait_s: float = SHORTEST_PROBE_S
        await asyncio.sleep(wait_s)
        while True:
            failure, took_s = await timed_probe(client, worker, wait_s)
            if failure is None or failure.fault is not Fault.SILENT:
                return failure, took_s
            wait_s = min(2 * wait_s, LONGEST_PAUSE_S)

    async with asyncio.TaskGroup() as group:
        probes = [group.create_task(timed_probe(client, worker, timeout_s)), group.create_task(afresh())]
        ended, running = await asyncio.wait(probes, return_when=asyncio.FIRST_COMPLETED)
        for task in running:
            task.cancel()
    return ended.pop().result()
