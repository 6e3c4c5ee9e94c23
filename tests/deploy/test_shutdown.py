"""SIGTERM to a real process."""

import asyncio
import signal

import pytest

from tests.deploy.rig import ALICE, next_event
from tests.support.gateway import eventually
from tests.support.scripts import HANG, chunk, ending, hangs, says, streams
from tests.support.upstream import Upstream

SMALL = {"s1": says("Sydney"), "s2": says("Sydney")}


@pytest.fixture
async def upstream(stack):
    return await stack.enter_async_context(Upstream({"big": says("Canberra"), **SMALL}).listening())


async def begin(replica, upstream, **body):
    """Starts a turn, and returns its task once the workers have been asked."""
    expected = len(upstream.asked) + (1 if "model" in body else 3)
    asking = asyncio.create_task(replica.ask(**body))
    await eventually(lambda: len(upstream.asked) == expected)
    return asking


async def terminate(replica):
    async def not_ready():
        answer = await replica.request("/readyz")
        return (answer.status, answer.json) == (503, {"status": "shutting_down"})

    replica.process.terminate()
    await eventually(not_ready)


async def test_turns_finish_reviews_fail_closed_and_subscribers_get_the_last_results(launch, upstream):
    replica = await launch(upstream)
    assert (await replica.request("/readyz")).status == 200
    events = await replica.subscribe(ALICE)
    paused_id, paused = await replica.pause()
    released = []

    def answer_when_released():
        while not released:
            yield 0.01
        yield chunk(content="Canberra") + ending()

    upstream.scripts["big"].steps = answer_when_released()
    in_flight = await begin(replica, upstream)

    await terminate(replica)
    assert ((await paused).status, (await paused).error["code"]) == (422, "review_required")
    refused = await replica.ask()
    assert refused.headers["connection"] == "close"
    assert (refused.status, refused.error["code"], refused.headers["retry-after"]) == (
        503,
        "shutting_down",
        "1",
    )
    assert (await replica.request("/healthz")).status == 200

    released.append(True)
    finished = await in_flight
    assert (finished.text, finished.mesh["decision"]) == ("Canberra", "strong")
    assert [(await next_event(events))["id"] for _ in range(2)] == [paused_id, finished.mesh["id"]]
    assert await next_event(events) is None
    assert await replica.process.wait() == 0


async def test_turns_that_outlast_the_grace_are_decided_with_what_they_have(launch, upstream):
    replica = await launch(upstream, shutdown_grace=1)
    upstream.scripts["big"] = hangs()
    held, unanswered = await begin(replica, upstream), await begin(replica, upstream, model="big")
    upstream.scripts["big"] = streams("Canb", HANG)
    relayed = await begin(replica, upstream, stream=True)

    replica.process.terminate()
    assert ((await held).status, (await held).text) == (200, "Sydney")
    assert (await unanswered).status == 502
    assert ((await relayed).text, (await relayed).finish_reason) == ("Canb", None)
    assert (await relayed).error["code"] == "all_workers_failed"
    assert await replica.process.wait() == 0


async def test_a_second_signal_ends_the_grace(launch, upstream):
    replica = await launch(upstream, shutdown_grace=3600)
    upstream.scripts["big"] = hangs()
    held = await begin(replica, upstream)
    await terminate(replica)
    replica.process.send_signal(signal.SIGINT)
    assert (await asyncio.wait_for(held, 20)).text == "Sydney"
    assert await replica.process.wait() == 0
