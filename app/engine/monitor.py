"""Keeps each worker's health: notes how its calls end, and probes it when that leaves doubt."""

import asyncio

import structlog

from app.chat.reply import Failure, Fault
from app.chat.request import Request
from app.pool.health import MOST_PROBE_S, shows_life
from app.upstream.call import Call
from app.upstream.client import Client
from app.upstream.worker import Worker

log = structlog.get_logger()

_PROBE = Request({"model": "", "messages": [{"role": "user", "content": "Say OK."}], "max_tokens": 1})


async def probe(client: Client, worker: Worker, timeout_s: float) -> Failure | None:
    """Ask for one token. Time in the worker's queue does not count."""

    async def start_clock() -> None:
        if limit.when() is None:
            limit.reschedule(asyncio.get_running_loop().time() + timeout_s)

    try:
        async with asyncio.timeout(None if worker.slots else timeout_s) as limit:
            outcome = await Call(client, worker, _PROBE, verbatim=True).run(start_clock)
    except TimeoutError:
        return Failure(Fault.SILENT)
    return outcome if isinstance(outcome, Failure) else None


class Monitor:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._probing: dict[Worker, asyncio.Task[None]] = {}

    def ended(self, worker: Worker, failure: Failure | None, now: float) -> None:
        if failure is None:
            worker.reachable = True
            worker.health.succeeded()
            return
        if failure.fault is Fault.UNREACHABLE:
            worker.reachable = False
        worker.health.failed(failure, now)
        self.follow_up(worker, MOST_PROBE_S)

    def follow_up(self, worker: Worker, timeout_s: float) -> None:
        if worker.health.next_probe_in_s is not None and worker not in self._probing:
            self._probing[worker] = asyncio.create_task(self._probe_until_well(worker, timeout_s))

    async def _probe_until_well(self, worker: Worker, timeout_s: float) -> None:
        health = worker.health
        try:
            while (wait_s := health.next_probe_in_s) is not None:
                if wait_s:
                    log.warning("worker_out", worker=worker.name, next_probe_s=wait_s)
                    await asyncio.sleep(wait_s)
                    timeout_s = MOST_PROBE_S
                # A turn that had no other worker may have tried it meanwhile, with success.
                if health.next_probe_in_s is None or await self._is_alive(worker, timeout_s):
                    self.ended(worker, None, 0)
                    log.info("worker_well", worker=worker.name)
                else:
                    health.probe_failed()
        finally:
            del self._probing[worker]

    async def _is_alive(self, worker: Worker, timeout_s: float) -> bool:
        written = worker.written
        failure = await probe(self._client, worker, timeout_s)
        return shows_life(failure, wrote_meanwhile=worker.written > written)

    async def close(self) -> None:
        tasks = list(self._probing.values())
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
