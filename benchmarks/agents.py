"""Real coding agents at work through `meshgate serve`, over one big and two small scripted workers.

    python -m benchmarks.agents RUNNER [--agents NAME...] [--scenarios NAME...]

RUNNER is your script that starts an agent: `RUNNER AGENT BASE_URL MODEL PROMPT`. It must let the agent run
shell commands in the current directory, and give it the context size in $CONTEXT_WINDOW if that is set.
Agents reach for the network, so run this where there is only loopback. Exits with 1 if a run fails.
"""

import argparse
import asyncio
import contextlib
import json
import os
import re
import secrets
import signal
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import httpx
from prometheus_client.parser import text_string_to_metric_families

from app.chat.history import text_of
from tests.support.gateway import as_process
from tests.support.scripts import HANG, USAGE, calls, chunk, ending, says, streams
from tests.support.upstream import Upstream

# Each agent's shell tool, and its argument.
SHELLS = {
    "goose": ("shell", "command"),
    "openclaw": ("exec", "command"),
    "pi": ("bash", "command"),
    "opencode": ("bash", "command"),
    "codex": ("exec_command", "cmd"),
    "claude": ("Bash", "command"),
}
PROMPT = "Work through the files here and write proof.txt"
FINISHED = "The proof is written."
# OpenClaw turns down a summary without these.
SUMMARY_SECTIONS = "".join(
    f"## {heading}\nNone.\n"
    for heading in ("Open TODOs", "Constraints/Rules", "Pending user asks", "Exact identifiers")
)
CONTEXT_TOKENS = 40_000
RUN_LIMIT_S = 120


def tool_results(body):
    return [text_of(message) for message in body["messages"] if message["role"] == "tool"]


class Tools:
    """Two calls at once, one written as text, and one after some words, made from an earlier result."""

    context_window = None
    model = "mesh"
    hold_s = 0
    expected_status = "200"
    last_worker = "big"
    mesh_settings = ""
    strong_steps = None
    """The steps at which the strong worker must be asked, each as the number of tool results so far."""

    def __init__(self, agent, folder, kill_strong):
        self.folder, self.kill_strong = folder, kill_strong
        self.tool, self.argument = SHELLS[agent]
        self.seed = f"seed-{secrets.token_hex(4)}"
        (folder / "seed.txt").write_text(self.seed + "\n")

    def shell(self, *commands):
        return calls(*((self.tool, {self.argument: command}) for command in commands))

    def reply(self, body):
        if not body.get("tools"):
            return says("A title")
        return self.step(body["model"], tool_results(body))

    def step(self, worker, results):
        # Every command appends, so one that runs twice shows.
        if not results and worker == "small-2":
            return self.shell("echo outvoted >> proof.txt")
        if not results:
            return self.shell("echo a >> a.txt", "echo b >> b.txt")
        if len(results) == 2:
            call = {
                "name": self.tool,
                "arguments": {self.argument: "cat a.txt b.txt seed.txt | tee -a proof.txt"},
            }
            return streams(*f"<tool_call>{json.dumps(call)}</tool_call>", ending())
        if len(results) == 3:
            seed = "".join(re.findall(r"seed-[0-9a-f]{8}", results[-1])[:1])
            return streams("One more.", *self.shell(f"echo {seed} {worker} >> proof.txt").steps)
        return says(FINISHED)

    @property
    def proof(self):
        return f"a\nb\n{self.seed}\n{self.seed} {self.last_worker}\n"


class StrongDies(Tools):
    """The strong worker's server goes down for good in the middle of a call, which the agent never sees."""

    last_worker = "small-1"

    def step(self, worker, results):
        if worker == "big" and results:
            self.kill_strong()
            half = {"index": 0, "function": {"name": self.tool, "arguments": f'{{"{self.argument}": "ec'}}
            return streams(chunk(reasoning_content="Next, the proof."), chunk(tool_calls=[half]), HANG)
        return super().step(worker, results)


class StreamBreaks(StrongDies):
    """It goes down when the agent has seen part of its reply, so the agent has to ask again."""

    expected_status = "502"

    def step(self, worker, results):
        if worker == "big" and len(results) == 3:
            self.kill_strong()
            return streams(chunk(reasoning_content="Nearly there."), "One mo", HANG)
        return Tools.step(self, worker, results)


class Slow(Tools):
    """The strong worker is silent for --hold seconds, so the agent gets only heartbeats."""

    # Under such a name OpenClaw allows 120 s of silence, as it does for a remote server.
    model = "mesh:cloud"

    def step(self, worker, results):
        return streams(self.hold_s if len(results) == 2 else 0, *super().step(worker, results).steps)


class Overflow(Tools):
    """Long results until the prompt overflows. The task ends only once a summary has taken their place."""

    expected_status = "400"
    proof = "compacted\n"

    def reply(self, body):
        messages = body["messages"]
        asks_summary = messages[-1]["role"] == "user" and "<summary>" in text_of(messages[-1])
        if not body.get("tools") or asks_summary:
            return says(f"## Decisions\n{PROMPT} ({self.seed})\n{SUMMARY_SECTIONS}")
        if (self.folder / "proof.txt").exists():
            return says(FINISHED)
        if any(self.seed in text_of(message) for message in messages):
            return self.shell("echo compacted >> proof.txt")
        # Different each time, since some agents stop a model that repeats a call.
        first = 10**8 + secrets.randbelow(10**8)
        arguments = json.dumps({self.argument: f"seq {first} {first + 2400} | xargs -n 10"})
        call = {"index": 0, "function": {"name": self.tool, "arguments": arguments}}
        # With no usage from the worker, the gateway gives its estimate, which grows with the history.
        return streams(chunk(tool_calls=[call]), ending(usage=None if self.context_window else USAGE))


class Compacts(Overflow):
    """The agent knows the context size, and compacts by the usage that it is told."""

    context_window = CONTEXT_TOKENS
    expected_status = "200"


class LocalFirst(Tools):
    """Six calls and a last word under a cascade. At two steps one of the small workers is wrong."""

    mesh_settings = 'strategy = "cascade"\nafter_tools = "mesh"\n'
    strong_steps = (1, 4)
    proof = "".join(f"step {step}\n" for step in range(6))

    def step(self, worker, results):
        step = len(results)
        if step == 6:
            return says(FINISHED)
        wrong = (worker, step) in zip(("small-1", "small-2"), self.strong_steps, strict=True)
        return self.shell(f"echo {'wrong' if wrong else 'step'} {step} >> proof.txt")


SCENARIOS = {
    "tools": Tools,
    "strong-dies": StrongDies,
    "stream-breaks": StreamBreaks,
    "slow": Slow,
    "overflow": Overflow,
    "compacts": Compacts,
    "local-first": LocalFirst,
}
# Limits of the agents themselves. These are run all the same, and may fail.
AGENT_LIMITS = {
    ("goose", "stream-breaks"): "does not retry once it has shown text",
    ("goose", "compacts"): "compacts within a task only after a 400",
    ("openclaw", "compacts"): "compacts within a task only after a 400",
    ("codex", "overflow"): "stops at an overflow",
}


def config(scenario, big, small):
    workers = (("big", big, 70), ("small-1", small, 8), ("small-2", small, 3))
    return f'[journal]\nurl = "off"\n[mesh]\n{scenario.mesh_settings}[meshes."mesh:cloud"]\n' + "".join(
        f'[[upstreams]]\nbase_url = "{server.url}"\nmodel = "{name}"\n'
        f"params_b = {size}\ncontext_length = {CONTEXT_TOKENS}\n"
        for name, server, size in workers
    )


async def run_agent(command, scenario, log):
    window = {"CONTEXT_WINDOW": str(scenario.context_window or "")}
    with log.open("wb") as output:
        process = await asyncio.create_subprocess_exec(
            *command,
            cwd=scenario.folder,
            env=os.environ | window | {"PWD": str(scenario.folder)},
            stdin=asyncio.subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(process.wait(), RUN_LIMIT_S + scenario.hold_s)
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        await process.wait()
    return log.read_text(errors="replace")


async def turns_by_status(url):
    async with httpx.AsyncClient(trust_env=False) as client:
        families = text_string_to_metric_families((await client.get(f"{url}/metrics")).text)
    counts = Counter()
    for sample in (sample for family in families for sample in family.samples):
        if sample.name == "meshgate_requests_total" and sample.value:
            counts[sample.labels["status"]] += int(sample.value)
    return counts


def verdict(scenario, printed, statuses, strong_asked):
    """Exit statuses are no guide: goose gives 0 after errors, and opencode 1 after one that it got over."""
    proof = scenario.folder / "proof.txt"
    if not proof.exists() or proof.read_text() != scenario.proof:
        return "FAILED: proof.txt is missing or wrong"
    if FINISHED not in printed or "<tool_call>" in printed:
        return "FAILED: the agent's output is wrong"
    if statuses.keys() - {"499"} != {"200", scenario.expected_status}:
        return "FAILED: not the statuses expected"
    steps = tuple(len(tool_results(asked.body)) for asked in strong_asked)
    if scenario.strong_steps and steps != scenario.strong_steps:
        return f"FAILED: the strong worker was asked at steps {steps}"
    return "ok"


async def trial(runner, agent, name, hold_s, place):
    folder = place / "work"
    folder.mkdir(parents=True)
    async with contextlib.AsyncExitStack() as stack, contextlib.AsyncExitStack() as strong_server:
        deaths = []

        async def die():
            await asyncio.sleep(0.3)  # so that what it has written gets to the agent first
            await strong_server.aclose()

        scenario = SCENARIOS[name](agent, folder, lambda: deaths.append(asyncio.create_task(die())))
        scenario.hold_s = hold_s
        big = await strong_server.enter_async_context(Upstream({"big": scenario.reply}).listening())
        small = Upstream(dict.fromkeys(("small-1", "small-2"), scenario.reply))
        await stack.enter_async_context(small.listening())
        (place / "config.toml").write_text(config(scenario, big, small))
        log = stack.enter_context((place / "gateway.log").open("wb"))
        url, _ = await stack.enter_async_context(as_process("--config", str(place / "config.toml"), log=log))
        started = time.monotonic()
        command = (runner, agent, f"{url}/v1", scenario.model, PROMPT)
        printed = await run_agent(command, scenario, place / "agent.log")
        took_s, statuses = time.monotonic() - started, await turns_by_status(url)
    (place / "asked.json").write_text(json.dumps([asked.body for asked in big.asked + small.asked]))
    return verdict(scenario, printed, statuses, big.asked), statuses, took_s


async def main(args):
    root, failed = Path(tempfile.mkdtemp(prefix="meshgate-agents-")), False
    print("| agent | scenario | result | turns by status | seconds |\n| --- | --- | --- | --- | --- |")
    for agent in args.agents:
        for name in args.scenarios:
            result, statuses, took_s = await trial(args.runner, agent, name, args.hold, root / agent / name)
            if result != "ok" and (agent, name) in AGENT_LIMITS:
                result = f"no: it {AGENT_LIMITS[agent, name]}"
            turns = ", ".join(f"{count} × {status}" for status, count in sorted(statuses.items()))
            print(f"| {agent} | {name} | {result} | {turns} | {took_s:.0f} |", flush=True)
            failed |= result.startswith("FAILED")
    print(f"\nLogs, files and what the workers were asked are in {root}")
    return failed


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("runner", type=lambda path: Path(path).resolve())
    parser.add_argument("--agents", nargs="+", choices=SHELLS, default=[a for a in SHELLS if a != "claude"])
    parser.add_argument("--scenarios", nargs="+", choices=SCENARIOS, default=list(SCENARIOS))
    parser.add_argument("--hold", type=float, default=12, help="seconds of silence in the slow scenario")
    arguments = parser.parse_args()
    if not os.access(arguments.runner, os.X_OK):
        parser.error(f"{arguments.runner} is not a program")
    sys.exit(asyncio.run(main(arguments)))
