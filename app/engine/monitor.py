"""Keeps each worker's health: notes how its calls end, and probes it when that leaves doubt."""

import asyncio

import structlog

from app.chat.reply import Failure, Fault
from app.decision.policy import Policy
from app.pool.health import State, outlasted_patience
from app.upstream.client import Client
from app.upstream.probe import probe_hung, timed_probe
from app.upstream.worker import Worker

log = structlog.get_logger()

_DEFAULT_WAITS = Policy()
# The turn and the worker's load each read the clock for a token, a moment apart.
_SAME_TOKEN_S = 0.1


class Monitor:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._probing: dict[Worker, asyncio.Task[None]] = {}

    def ended(self, worker: Worker, failure: Failure | None, now: float, asked_at: float) -> None:
        """A call came to its own end, with a reply or with this failure."""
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
        if worker.load.wrote_at > asyncio.get_running_loop().time() - silent_s + _SAME_TOKEN_S:
            return  # it wrote for another call meanwhile, and a probe would only add to its queue
        if timed_out or outlasted_patience(silent_s, patience_s):
            worker.health.suspect()
            self._probe_if_in_doubt(worker, configured)

    def _probe_if_in_doubt(self, worker: Worker, configured: Policy) -> None:
        if worker.health.state is not State.WELL and worker not in self._probing:
            self._probing[worker] = asyncio.create_task(self._probe_until_well(worker, configured))

    async def _probe_until_well(self, worker: Worker, configured: Policy) -> None:
        health, clock = worker.health, asyncio.get_running_loop().time
        try:
            while health.state is not State.WELL and not worker.retired:
                await asyncio.sleep(health.pause_before_probe_s(clock()))
                await self._probe_once(worker, configured)
        except Exception:
            log.exception("probe_crashed", worker=worker.name)
            health.recover()  # a bug of ours must not keep it out for good
        finally:
            del self._probing[worker]

    async def _probe_once(self, worker: Worker, configured: Policy) -> None:
        health, clock = worker.health, asyncio.get_running_loop().time
        if health.state is State.WELL:
            return  # a call has succeeded meanwhile
        started, was_out = clock(), health.is_out
        timeout_s = health.probe_timeout_s(
            patience_s=configured.strong_patience, worker_timeout_s=configured.worker_timeout
        )
        send = probe_hung if health.state is State.HUNG else timed_probe
        failure, took_s = await send(self._client, worker, timeout_s)
        if failure and failure.fault is Fault.SILENT and worker.load.wrote_at > started:
            health.recover()  # it wrote for another call, so it is only busy
        else:
            health.probe_ended(failure, clock(), took_s)
        worker.reachable |= not health.is_out
        if health.is_out and failure and not was_out:
            log.warning("worker_out", worker=worker.name, fault=failure.fault.value, reason=failure.reason)
        elif was_out and not health.is_out:
            log.info("worker_well", worker=worker.name)

    async def close(self) -> None:
        tasks = list(self._probing.values())
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
