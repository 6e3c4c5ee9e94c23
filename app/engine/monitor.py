"""Keeps each worker's health: notes how its calls end, and probes it when that leaves doubt."""

import asyncio
import math

import structlog

from app.chat.reply import Failure, Fault, Reply
from app.chat.request import Request
from app.decision.policy import Policy
from app.pool.health import State, outlasted_patience
from app.upstream.call import Call
from app.upstream.client import Client
from app.upstream.worker import Worker

log = structlog.get_logger()

_PROBE = Request({"model": "", "messages": [{"role": "user", "content": "Say OK."}], "max_tokens": 1})
_DEFAULT_WAITS = Policy()


async def run_within(call: Call, timeout_s: float) -> Reply | Failure:
    """A call of the gateway's own. Time in the worker's queue does not count."""
    clock = asyncio.get_running_loop().time

    async def start_clock() -> None:
        if limit.when() is None:
            limit.reschedule(clock() + timeout_s)

    queues = call.worker.slots or call.worker.load.would_queue(math.inf, clock())
    try:
        async with asyncio.timeout(None if queues else timeout_s) as limit:
            return await call.run(start_clock)
    except TimeoutError:
        return Failure(Fault.SILENT)


async def probe(client: Client, worker: Worker, timeout_s: float) -> Failure | None:
    """Ask for one token."""
    outcome = await run_within(Call(client, worker, _PROBE, verbatim=True), timeout_s)
    return outcome if isinstance(outcome, Failure) else None


class Monitor:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._probing: dict[Worker, asyncio.Task[None]] = {}

    def ended(
        self, worker: Worker, failure: Failure | None, now: float, asked_at: float | None = None
    ) -> None:
        """A call came to its own end, with a reply or with this failure."""
        asked_at = now if asked_at is None else asked_at
        if failure is None:
            worker.reachable = True
            worker.health.call_succeeded(asked_at)
            return
        if failure.fault is Fault.UNREACHABLE:
            worker.reachable = False
        worker.health.call_failed(failure, now, asked_at)
        self._probe_if_in_doubt(worker, _DEFAULT_WAITS)

    def left_behind(
        self, worker: Worker, *, timed_out: bool, silent_s: float, patience_s: float, configured: Policy
    ) -> None:
        """A turn ended a call that had been sent, and that had then gone `silent_s` without a token."""
        if timed_out or outlasted_patience(silent_s, patience_s):
            worker.health.suspect()
            self._probe_if_in_doubt(worker, configured)

    def _probe_if_in_doubt(self, worker: Worker, configured: Policy) -> None:
        if worker.health.state is not State.WELL and worker not in self._probing:
            self._probing[worker] = asyncio.create_task(self._probe_until_well(worker, configured))

    follow_up = _probe_if_in_doubt  # for app/engine/crew.py alone

    async def _probe_until_well(self, worker: Worker, configured: Policy) -> None:
        health, clock = worker.health, asyncio.get_running_loop().time
        try:
            while health.state is not State.WELL and not worker.retired:
                await asyncio.sleep(health.pause_before_probe_s(clock()))
                await self._settle(worker, configured)
        finally:
            del self._probing[worker]

    async def _settle(self, worker: Worker, configured: Policy) -> None:
        health, clock = worker.health, asyncio.get_running_loop().time
        if health.state is State.WELL:
            return  # a call has succeeded meanwhile
        started, written, was_out = clock(), worker.written, health.is_out
        timeout_s = health.probe_timeout_s(
            patience_s=configured.strong_patience, worker_timeout_s=configured.worker_timeout
        )
        failure = await probe(self._client, worker, timeout_s)
        if (
            failure
            and failure.fault is Fault.SILENT
            and (worker.written > written or worker.load.wrote_at > started)
        ):
            failure = None  # it wrote for another call, so it is only busy
        health.probe_ended(failure, clock(), clock() - started)
        worker.reachable |= not health.is_out
        if health.is_out and failure and not was_out:
            log.warning("worker_out", worker=worker.name, reason=failure.fault.value)
        elif was_out and not health.is_out:
            log.info("worker_well", worker=worker.name)

    async def close(self) -> None:
        tasks = list(self._probing.values())
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
