"""Nothing beside a turn can fail it: not an observer, a background job or the reader of the log."""

import asyncio
import os
import signal

import aiohttp
import pytest
from structlog.testing import capture_logs

from app.observe import log_queue
from tests.support.gateway import CHAT, QUESTION, as_process, eventually
from tests.support.scripts import says
from tests.support.upstream import Upstream


@pytest.mark.looptime
async def test_an_observer_that_fails_is_counted_and_costs_no_one_else(start):
    gateway, seen = await start({"s1": says("Canberra")}), []
    gateway.gateway.observers.add("broken", lambda record: int(record.result.reply.text))
    gateway.gateway.observers.add("next", seen.append)
    with capture_logs() as logs:
        assert (await gateway.ask()).text == "Canberra"
    assert len(seen) == 1
    assert "observer_failed" in str(logs) and "Canberra" not in str(logs)
    assert 'meshgate_observer_failures_total{observer="broken"} 1' in (await gateway.get("/metrics")).body


@pytest.mark.looptime
async def test_turns_that_end_together_are_each_observed_once_and_can_be_read_at_once(start):
    gateway, seen = await start({"s1": says("Canberra")}), []
    gateway.gateway.observers.add("test", lambda record: seen.append(record.report.id))
    ids = [(await gateway.ask()).mesh["id"] for _ in range(3)]
    assert (await gateway.get(f"/v1/mesh/results/{ids[-1]}")).status == 200
    ids.append((await gateway.ask()).mesh["id"])
    await asyncio.sleep(0.1)
    assert seen == ids


@pytest.mark.looptime
async def test_a_job_that_crashes_is_logged_and_started_again(start):
    gateway, starts = await start({"s1": says("Canberra")}), []

    async def job():
        starts.append(asyncio.get_running_loop().time())
        if len(starts) < 3:
            raise RuntimeError

    with capture_logs() as logs:
        gateway.gateway.jobs.start("flaky", job)
        await asyncio.sleep(9)
    assert [at - starts[0] for at in starts] == [0, 1, 2]
    assert [line["job"] for line in logs if line["event"] == "job_crashed"] == ["flaky"] * 2
    assert 'meshgate_job_restarts_total{task="flaky"} 2' in (await gateway.get("/metrics")).body


async def test_lines_past_the_queues_bound_are_dropped_and_the_rest_arrive_whole(monkeypatch):
    monkeypatch.setattr(log_queue, "MAX_QUEUED_CHARS", 200_000)
    reader, writer = os.pipe()
    queue, lines = log_queue.LogQueue(writer), [f"{number:0999}\n" for number in range(1000)]
    for line in lines:
        queue.write(line)
    with os.fdopen(reader) as pipe:
        read = [pipe.readline() for _ in range(len(lines) - queue.dropped)]
    os.close(writer)
    assert queue.dropped > 500
    assert read == sorted(set(read) & set(lines))


@pytest.mark.parametrize("closed", [False, True])
async def test_a_log_that_no_one_reads_stops_neither_turns_nor_the_shutdown(stack, closed):
    upstream = await stack.enter_async_context(Upstream({"s1": says("Canberra")}).listening())
    reader, writer = os.pipe()
    stack.callback(os.close, writer)
    if closed:
        os.close(reader)
    else:
        stack.callback(os.close, reader)
    url, process = await stack.enter_async_context(as_process("--upstream", upstream.url, log=writer))
    async with aiohttp.ClientSession(url) as client:
        for _ in range(400):  # their lines are twice what a pipe holds
            async with client.post(CHAT, json={"model": "mesh", "messages": QUESTION}) as response:
                assert response.status == 200

        async def counted():
            return "meshgate_log_lines_dropped_total 0.0" not in await (await client.get("/metrics")).text()

        if closed:
            await eventually(counted)
    process.send_signal(signal.SIGTERM)
    assert await asyncio.wait_for(process.wait(), 30) == 0
