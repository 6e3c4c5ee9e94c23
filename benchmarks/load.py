"""Sends a bounded load to a gateway, checks every reply, and reads the gateway's CPU time."""

import asyncio
import json
import statistics
import time
from dataclasses import dataclass, field

import aiohttp

from benchmarks.mock import expected
from benchmarks.servers import Server

CHAT, RESPONSES, MESSAGES = "/v1/chat/completions", "/v1/responses", "/v1/messages"


@dataclass(frozen=True)
class Workload:
    order: str
    model: str = "m0"
    stream: bool = False
    agent_kb: int = 0
    """Above 0, the request is an agent's: 30 tools and a history, of about this size in all."""
    path: str = CHAT
    callers: int = 16
    extra: dict = field(default_factory=dict)

    def body(self) -> bytes:
        tools = [_tool(number) for number in range(30 if self.agent_kb else 0)]
        line = 'def handler(event):\n    return {"status": 200, "items": parse(event)}\n'
        turns = max(0, self.agent_kb * 1000 - len(json.dumps(tools))) // 4200
        history = [
            {"role": role, "content": line * 27} for _ in range(turns) for role in ("user", "assistant")
        ]
        messages = [*history, {"role": "user", "content": f"Say it.\n{self.order}"}]
        if self.path == CHAT:
            body = {"messages": messages, "tools": [{"type": "function", "function": tool} for tool in tools]}
        elif self.path == RESPONSES:
            body = {"input": messages, "tools": [{"type": "function", **tool} for tool in tools]}
        else:
            body = {
                "messages": messages,
                "tools": [{"input_schema": tool.pop("parameters"), **tool} for tool in tools],
            }
        body = {key: value for key, value in body.items() if value}
        return json.dumps({"model": self.model, "stream": self.stream, **body, **self.extra}).encode()

    def text_of(self, raw: bytes) -> str:
        if not self.stream:
            reply = json.loads(raw)
            if self.path == CHAT:
                return reply["choices"][0]["message"]["content"]
            return (reply["output"][0] if self.path == RESPONSES else reply)["content"][0]["text"]
        events = [json.loads(line[5:]) for line in raw.splitlines() if line.startswith(b"data: {")]
        if self.path == CHAT:
            return "".join(
                choice["delta"].get("content") or ""
                for event in events
                for choice in event.get("choices", ())
            )
        deltas = [event["delta"] for event in events if "delta" in event]
        return "".join(delta if self.path == RESPONSES else delta.get("text", "") for delta in deltas)


def _tool(number: int) -> dict:
    described = {
        "type": "string",
        "description": "What the tool should act on, relative to the project. " * 2,
    }
    properties = {f"argument_{index}": described for index in range(6)}
    schema = {"type": "object", "properties": properties, "required": ["argument_0"]}
    return {
        "name": f"tool_{number}",
        "description": "Does one part of a coding task. " * 8,
        "parameters": schema,
    }


@dataclass
class Measured:
    cpu_ms: float
    """Of the gateway, for each request."""
    latencies_s: list[float]


def session(server: Server) -> aiohttp.ClientSession:
    connector = aiohttp.TCPConnector(limit=0)
    return aiohttp.ClientSession(
        server.url, headers=server.headers, connector=connector, timeout=aiohttp.ClientTimeout(120)
    )


async def measure(server: Server, workload: Workload, seconds: float) -> Measured:
    """Each caller sends one request after another until the time is up. A first one opens its connection."""
    body, wanted, latencies = workload.body(), expected(workload.order), []

    async def ask() -> float:
        started = time.perf_counter()
        async with client.post(workload.path, data=body) as response:
            raw = await response.read()
        took = time.perf_counter() - started
        if response.status != 200 or workload.text_of(raw) != wanted:
            raise SystemExit(f"{server.name} gave a wrong reply ({response.status}): {raw[:500]!r}")
        return took

    async def caller(until: float) -> None:
        while time.perf_counter() < until:
            latencies.append(await ask())

    async with session(server) as client:
        await asyncio.gather(*(ask() for _ in range(workload.callers)))
        await asyncio.sleep(0.2)  # work that a gateway defers belongs to the requests that caused it
        before, until = server.cpu_s(), time.perf_counter() + seconds
        await asyncio.gather(*(caller(until) for _ in range(workload.callers)))
        await asyncio.sleep(0.2)
        return Measured((server.cpu_s() - before) * 1000 / len(latencies), latencies)


def spread(values: list[float], digits: int = 1) -> str:
    """The median, then the least and the most."""
    return f"{statistics.median(values):.{digits}f} ({min(values):.{digits}f}–{max(values):.{digits}f})"


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def heading(*cells: str) -> None:
    print()
    row(*cells)
    row("---", *["--:"] * (len(cells) - 1))
