"""A seeded run of turns against a real gateway process whose workers disagree, and fail in every way."""

import asyncio
import contextlib
import json
import random
import tempfile
from collections import Counter
from pathlib import Path

import aiohttp
import psutil

from tests.support.faults import FAULTS, HUGE_FAULTS, SECRET, WRONG
from tests.support.gateway import CHAT, Answer, as_process, eventually
from tests.support.scripts import ending, streams
from tests.support.upstream import Upstream

WORKERS = {"big": 70, "s1": 3, "s2": 3}
FAIL_RATE, LEAVE_RATE, STRAY_RATE = 0.2, 0.05, 0.3
# One of these moves 8 to 16 MB, so they are a smaller share of the faults than the others.
HUGE_SHARE = 0.005
POLICY = "[mesh]\nstrong_patience = 0.5\nfirst_answer_grace = 0.2\nworker_timeout = 2\ntimeout = 4\n"


class FaultRun:
    def __init__(self, seed, huge_share=HUGE_SHARE, strategy="arbiter"):
        self.seed, self.huge_share, self.strategy = seed, huge_share, strategy
        self.outcomes = Counter()
        self.violations = []
        self.memory_mb = []
        """After each tenth of the run."""
        self.upstream = Upstream(dict.fromkeys(WORKERS, self._script))
        self.upstream.keeps_requests = False

    def _fault(self, turn, worker):
        chance = random.Random(f"{self.seed} {turn} {worker}")
        if chance.random() >= FAIL_RATE:
            return None
        return chance.choice(list(HUGE_FAULTS if chance.random() < self.huge_share else FAULTS))

    def _text(self, turn, worker):
        """What a worker says when it does not fail."""
        chance = random.Random(f"{self.seed} {turn} {worker} says")
        return f"It is {turn + (chance.choice((1, 2)) if chance.random() < STRAY_RATE else 0)}."

    def _script(self, body):
        turn = body.get("seed")  # a probe has none
        if turn is not None and (fault := self._fault(turn, body["model"])):
            return (FAULTS | HUGE_FAULTS)[fault]
        text = self._text(turn or 0, body["model"])
        # The strong worker ends last, so that the small ones have the chance to pre-empt it.
        return streams(0.005, text[:6], 0.02 if body["model"] == "big" else 0.005, text[6:], ending())

    async def run(self, turns, callers):
        async with self.upstream.listening():
            with self._folder() as (folder, log):
                async with as_process(cwd=folder, log=log) as (url, process):
                    await self._load(url, psutil.Process(process.pid), turns, callers)
                log.seek(0)
                self.violations += [
                    line for line in log if '"level":"error"' in line or SECRET in line or WRONG in line
                ]

    @contextlib.contextmanager
    def _folder(self):
        workers = "".join(
            f'[[upstreams]]\nbase_url = "{self.upstream.url}"\nmodel = "{name}"\nparams_b = {size}\n'
            for name, size in WORKERS.items()
        )
        with tempfile.TemporaryDirectory() as folder, Path(folder, "log").open("w+") as log:
            Path(folder, "config.toml").write_text(f"[server]\nresult_ttl = 2\n{POLICY}{workers}")
            yield folder, log

    async def _load(self, url, process, turns, callers):
        async def caller():
            for turn in numbers:
                await self._turn(client, turn)
                if (turn + 1) % (turns // 10) == 0:
                    self.memory_mb.append(process.memory_info().rss / 1e6)

        async def settled():
            async with aiohttp.request("GET", f"{url}/metrics") as response:
                metrics = await response.text()
            return "meshgate_turns_in_flight 0.0" in metrics and f"meshgate_tasks {tasks}" in metrics

        async with aiohttp.request("GET", f"{url}/metrics") as response:
            tasks = (await response.text()).partition("\nmeshgate_tasks ")[2].split()[0]
        numbers, sockets = iter(range(turns)), len(process.net_connections())
        async with aiohttp.ClientSession(url, connector=aiohttp.TCPConnector(limit=0)) as client:
            await asyncio.gather(*(caller() for _ in range(callers)))
        await eventually(lambda: self.upstream.open_calls == 0)
        # What remains to the workers is idle and kept alive. It must go when they close it.
        for writer in list(self.upstream.connections):
            writer.close()
        await eventually(lambda: len(process.net_connections()) <= sockets)
        await eventually(settled, within_s=60)

    async def _turn(self, client, turn):
        chance = random.Random(f"{self.seed} {turn}")
        body = {
            "model": "mesh",
            "messages": [{"role": "user", "content": "How many turns came before?"}],
            "seed": turn,
        }
        body["mesh"] = {"strategy": self.strategy}
        body["stream"] = chance.random() < 0.5
        leaves = chance.random() < LEAVE_RATE
        try:
            async with (
                asyncio.timeout(chance.random() * 0.01 if leaves else 30),
                client.post(CHAT, json=body) as response,
            ):
                answer = Answer(
                    response.status,
                    {"content-type": response.content_type},
                    parts=[(0, await response.read())],
                )
        except TimeoutError:
            outcome = "caller left" if leaves else "VIOLATION: no response"
        else:
            outcome = self._outcome(turn, answer)
        self.outcomes[outcome] += 1
        if outcome.startswith("VIOLATION"):
            self.violations.append((turn, outcome, [self._fault(turn, worker) for worker in WORKERS]))

    def _outcome(self, turn, answer):
        if SECRET in answer.body:
            return "VIOLATION: an upstream's words reached the caller"
        if answer.finish_reason:
            return self._check_arbitration(turn, answer)
        if answer.streamed and answer.error and WRONG in answer.text:
            return "a live relay broke: error frame"
        sound = [worker for worker in answer.mesh["workers"] if self._fault(turn, worker["name"]) is None]
        if all(worker["reason"] == "throttled" for worker in sound):
            return "every worker failed, or rested after a Retry-After: error"
        return f"VIOLATION: no answer though one was usable {json.dumps(answer.statuses)}"

    def _check_arbitration(self, turn, answer):
        """Against what the workers were scripted to say, and not what the gateway says that they said."""
        mesh, voters = answer.mesh, [name for name, status in answer.statuses.items() if status == "answered"]
        if any(self._fault(turn, name) for name in voters) or answer.text != self._text(turn, mesh["winner"]):
            return "VIOLATION: a wrong or partial answer"
        agrees = {name: self._text(turn, name) == answer.text for name in voters}
        lost_by_a_vote = "big" in voters and mesh["winner"] != "big"
        if lost_by_a_vote or (answer.statuses["big"] == "cancelled" and mesh["latency_ms"] < 500):
            return "VIOLATION: the strong worker was pre-empted"
        dissent = list(agrees.values()).count(False) / (len(voters) - 1) if len(voters) > 1 else None
        reported = {
            worker["name"]: worker["agrees"] for worker in mesh["workers"] if worker["name"] in voters
        }
        if (reported, mesh["dissent_ratio"]) != (agrees, dissent):
            return "VIOLATION: the dissent is wrong"
        if mesh["degraded"] != ("big" not in voters):
            return "VIOLATION: degraded is wrong"
        return "answered"
