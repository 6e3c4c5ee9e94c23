"""A gateway to test: in process, where the clock can be virtual; on a socket; or as a real process."""

import asyncio
import contextlib
import json
import os
import re
import sys
from dataclasses import dataclass, field

from app.api.connection import BACKED_UP
from app.api.factory import create_app
from app.api.server import Server, listen, url_of
from app.config.settings import Settings
from app.engine.gateway import Gateway
from app.upstream.client import Client

CHAT = "/v1/chat/completions"
QUESTION = [{"role": "user", "content": "What is the capital of Australia?"}]
SHELL = {
    "type": "function",
    "function": {
        "name": "shell",
        "parameters": {
            "type": "object",
            "properties": {"command": {"type": "string"}},
            "required": ["command"],
        },
    },
}
AFTER_TOOL = [
    {"role": "user", "content": "List the files."},
    {
        "role": "assistant",
        "content": None,
        "tool_calls": [
            {"id": "abcDEF123", "type": "function", "function": {"name": "shell", "arguments": "{}"}}
        ],
    },
    {"role": "tool", "tool_call_id": "abcDEF123", "content": "notes.txt"},
]


def settings_for(upstream, workers=None, **sections):
    """One worker for each script. A name that starts with "big" is 70B, and any other 3B."""
    upstreams = [
        {"base_url": upstream.url, "model": name, "params_b": 70 if name.startswith("big") else 3}
        | (workers or {}).get(name, {})
        for name in upstream.scripts
    ]
    return Settings(**{"upstreams": upstreams} | sections)


@dataclass
class Answer:
    """A response, with the time at which each part of it came."""

    status: int = 0
    headers: dict = field(default_factory=dict)
    status_at: float | None = None
    parts: list = field(default_factory=list)
    took: float = 0

    @property
    def body(self):
        return b"".join(part for _, part in self.parts).decode()

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def timed_events(self):
        return [
            (at, json.loads(d)) for at, part in self.parts for d in re.findall(rb"(?m)^data: (\{.*)$", part)
        ]

    @property
    def events(self):
        return [event for _, event in self.timed_events]

    @property
    def streamed(self):
        return self.headers["content-type"] == "text/event-stream"

    def deltas(self, key):
        choices = [(at, event["choices"][0]) for at, event in self.timed_events if event.get("choices")]
        return [(at, choice["delta"][key]) for at, choice in choices if choice["delta"].get(key)]

    def _joined(self, key):
        if self.streamed:
            return "".join(value for _, value in self.deltas(key))
        return self.json["choices"][0]["message"].get(key) or ""

    @property
    def text(self):
        return self._joined("content")

    @property
    def reasoning(self):
        return self._joined("reasoning_content")

    @property
    def calls(self):
        if self.streamed:
            return [call for _, listed in self.deltas("tool_calls") for call in listed]
        return self.json["choices"][0]["message"].get("tool_calls", [])

    @property
    def _documents(self):
        return self.events if self.streamed else [self.json]

    @property
    def finish_reason(self):
        reasons = [choice["finish_reason"] for each in self._documents for choice in each.get("choices", ())]
        return next(filter(None, reasons), None)

    @property
    def mesh(self):
        return next(each["mesh"] for each in self._documents if "mesh" in each)

    @property
    def error(self):
        return self._documents[-1].get("error")

    @property
    def statuses(self):
        return {worker["name"]: worker["status"] for worker in self.mesh["workers"]}


class InProcess:
    def __init__(self, gateway, upstream):
        self.gateway, self.upstream, self.app = gateway, upstream, create_app(gateway)

    async def ask(self, key=None, leave_after=None, **body):
        return await self.request(
            "POST", CHAT, {"model": "mesh", "messages": QUESTION} | body, key, leave_after
        )

    async def get(self, path, key=None, leave_after=None, **headers):
        return await self.request("GET", path, b"", key, leave_after, **headers)

    async def request(self, method, target, body, key=None, leave_after=None, reads_every=0, **headers):
        clock, answer = asyncio.get_running_loop().time, Answer()
        started = clock()
        unsent = [body if isinstance(body, bytes) else json.dumps(body).encode()]

        async def receive():
            if unsent:
                return {"type": "http.request", "body": unsent.pop()}
            await asyncio.sleep(1e7 if leave_after is None else started + leave_after - clock())
            return {"type": "http.disconnect"}

        async def send(message):
            at = round(clock() - started, 6)
            if message["type"] == "http.response.start":
                answer.status, answer.status_at = message["status"], at
                answer.headers = {name.decode(): value.decode() for name, value in message["headers"]}
            else:
                # As uvicorn does, it waits for the caller to take what went before, and then writes.
                if backed_up():
                    await asyncio.sleep(started + answer.parts[-1][0] + reads_every - clock())
                if message["body"]:
                    answer.parts.append((round(clock() - started, 6), message["body"]))

        def backed_up():
            return (
                bool(reads_every and answer.parts)
                and clock() - started < answer.parts[-1][0] + reads_every - 1e-5
            )

        fields = {"host": "127.0.0.1:8400", **({"authorization": f"Bearer {key}"} if key else {}), **headers}
        path, _, query = target.partition("?")
        scope = {"type": "http", "method": method, "path": path, "query_string": query.encode()}
        scope["headers"] = [
            (name.replace("_", "-").encode(), value.encode()) for name, value in fields.items()
        ]
        await self.app(scope | {"state": {BACKED_UP: backed_up}}, receive, send)
        answer.took = round(clock() - started, 6)
        return answer


@contextlib.asynccontextmanager
async def in_process(upstream, settings):
    async with Gateway(settings, Client(upstream.transport())).running() as gateway:
        yield InProcess(gateway, upstream)


@contextlib.asynccontextmanager
async def on_socket(settings):
    """Yields the gateway's URL, and the gateway."""
    async with Gateway(settings).running() as gateway:
        with listen(
            "127.0.0.1", settings.server.port if "port" in settings.server.model_fields_set else 0
        ) as listener:
            started = asyncio.Event()
            server = Server(gateway, started.set)
            serving = asyncio.create_task(server.serve([listener]))
            await started.wait()
            try:
                yield url_of(listener), gateway
            finally:
                server.handle_exit(0, None)
                server.handle_exit(0, None)  # the second signal ends the grace
                await serving


@contextlib.asynccontextmanager
async def as_process(
    *arguments, command=(sys.executable, "-m", "app"), log=asyncio.subprocess.DEVNULL, cwd=None, **variables
):
    """Runs `meshgate serve`. Yields its URL and the process, whose `banner` is what it printed first."""
    process = await asyncio.create_subprocess_exec(
        *(*command, "serve", "--port", "0", *arguments),
        stdout=asyncio.subprocess.PIPE,
        stderr=log,
        cwd=cwd,
        env=os.environ | variables,
    )
    try:
        process.banner = (await asyncio.wait_for(process.stdout.readuntil(b", dashboard"), 60)).decode()
        yield re.search(r"Base URL (\S+)/v1", process.banner)[1], process
    finally:
        if process.returncode is None:
            process.kill()
        await process.wait()


async def eventually(condition, within_s=20):
    """Waits for something outside this process. The bound is only there to end a failing test."""
    async with asyncio.timeout(within_s):
        while True:
            result = condition()
            if await result if asyncio.iscoroutine(result) else result:
                return
            await asyncio.sleep(0.02)
