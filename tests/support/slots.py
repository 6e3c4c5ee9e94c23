"""A strong worker with few slots and more callers than it can serve, for tests and a benchmark."""

import asyncio
import contextlib
import itertools
import json
from collections import Counter
from dataclasses import dataclass, field

from tests.support.gateway import settings_for
from tests.support.scripts import says, writes
from tests.support.upstream import Upstream

WAYS = ("declared", "reported", "hidden")
"""How the gateway can know of the slots: by `max_concurrency`, from llama.cpp's `/props`, or not at all."""


class Slotted(Upstream):
    """Works on `slots` calls to `big` at once and queues the rest. It drops a call whose caller has left."""

    def __init__(self, way, slots=1, turn_s=10, first_token_s=10, small_s=1):
        big = writes("42", first_token_s, turn_s) if first_token_s < turn_s else says("42", turn_s)
        scripts = {"big": big, "s1": says("4", small_s), "s2": says("4", small_s)}
        # The small workers are at another path, so that the slots which are reported are not theirs.
        llama_cpp = {
            "/v1/models": {"data": [{"id": "big", "owned_by": "llamacpp"}]},
            "/props": {"total_slots": slots},
        }
        super().__init__(scripts, llama_cpp if way == "reported" else {})
        self.declared = {"max_concurrency": slots} if way == "declared" else {}
        self.worked_s = Counter()
        """By the text of the call's last message."""
        self._slots = asyncio.Semaphore(slots)

    def settings(self, **sections):
        elsewhere = {"base_url": self.url.replace("/v1", "/small/v1")}
        return settings_for(self, {"big": self.declared, "s1": elsewhere, "s2": elsewhere}, **sections)

    async def _play(self, path, headers, body):
        clock, asked = asyncio.get_running_loop().time, json.loads(body or "{}")
        async with contextlib.AsyncExitStack() as stack:
            if asked.get("model") == "big" and "messages" in asked:
                await stack.enter_async_context(self._slots)
                started, text = clock(), asked["messages"][-1]["content"]
                stack.callback(lambda: self.worked_s.update({text: clock() - started}))
            playing = contextlib.aclosing(super()._play(path, headers, body))
            async for item in await stack.enter_async_context(playing):
                yield item


@dataclass
class Crowd:
    """Callers who each ask again as soon as they have an answer."""

    server: Slotted
    reports: dict = field(default_factory=dict)
    """Each turn's `mesh` object, by its question."""
    took_s: float = 0

    async def run(self, ask, callers, for_s):
        """`ask` takes messages and returns the `mesh` object."""
        clock, numbers = asyncio.get_running_loop().time, itertools.count()
        started = clock()

        async def caller():
            while clock() < started + for_s:
                question = f"What is the answer to question {next(numbers)}?"
                self.reports[question] = await ask([{"role": "user", "content": question}])

        await asyncio.gather(*(caller() for _ in range(callers)))
        self.took_s = clock() - started
        return self

    @property
    def won(self):
        return [question for question, report in self.reports.items() if report["winner"] == "big"]

    @property
    def winning_s(self):
        """The time that the strong worker spent on turns that it won."""
        return sum(self.server.worked_s[question] for question in self.won)

    @property
    def reasons(self):
        return Counter(report["workers"][0]["reason"] for report in self.reports.values())
