"""A worker's queue, whatever the order in which calls come, write and leave."""

import asyncio
import contextlib
import math
import random

import pytest

from app.upstream.errors import UpstreamError
from app.upstream.load import Load

pytestmark = pytest.mark.looptime


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.parametrize("way", ["declared", "reported", "hidden"])
async def test_the_limit_holds_and_no_patient_call_is_lost(way, seed):
    chance = random.Random(seed)
    slots = chance.randint(1, 3)
    load = Load(slots if way == "declared" else None, may_hide_a_queue=True)
    load.reported_slots = slots if way == "reported" else None
    running, most_running = set(), 0

    async def call(patience_s):
        nonlocal most_running
        await asyncio.sleep(chance.randint(0, 60))
        with contextlib.suppress(UpstreamError, TimeoutError):
            async with asyncio.timeout(None if patience_s == math.inf else chance.randint(0, 30)):
                async with load.place(patience_s) as place:
                    running.add(place)
                    most_running = max(most_running, len(running))
                    try:
                        await asyncio.sleep(chance.randint(0, 10))
                        place.wrote()
                        await asyncio.sleep(chance.randint(0, 10))
                    finally:
                        running.remove(place)
                    return True
        return False

    patiences = chance.choices([0, 5, 20, math.inf], k=25)
    served = await asyncio.wait_for(asyncio.gather(*map(call, patiences)), 1000)
    assert all(done for done, patience_s in zip(served, patiences, strict=True) if patience_s == math.inf)
    assert load.in_flight == 0
    assert way != "declared" or most_running == slots
