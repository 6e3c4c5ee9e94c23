"""Real processes for the tests of deployment, and ways to talk to them."""

import asyncio
import contextlib
import json
import socket
from dataclasses import dataclass
from pathlib import Path

import aiohttp

from tests.support.gateway import CHAT, QUESTION, Answer, eventually
from tests.support.programs import require

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"
ALICE, BOB, ADMIN = "key-of-alice", "key-of-bob", "key-of-admin"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextlib.asynccontextmanager
async def running(*command):
    process = await asyncio.create_subprocess_exec(*command, stdout=asyncio.subprocess.DEVNULL)
    try:
        yield process
    finally:
        if process.returncode is None:
            process.kill()
        await process.wait()


class RedisServer:
    """One that can be stopped and started again at the same address."""

    def __init__(self, stack, folder):
        self._stack, self._folder, self._port = stack, folder, free_port()
        self._program = require("redis-server", "valkey-server")
        self.password = "password-of-redis"
        self.url = f"redis://:{self.password}@127.0.0.1:{self._port}/0"

    async def start(self):
        where = ("--bind", "127.0.0.1", "--port", str(self._port), "--dir", self._folder)
        command = (self._program, *where, "--save", "", "--requirepass", self.password)
        self.process = await self._stack.enter_async_context(running(*command))


@dataclass
class Replica:
    http: aiohttp.ClientSession
    url: str
    process: asyncio.subprocess.Process
    log_file: Path

    def open(self, path, key, body=None):
        method, headers = "GET" if body is None else "POST", {"authorization": f"Bearer {key}"}
        return self.http.request(method, self.url + path, json=body, headers=headers)

    async def request(self, path, key=ADMIN, body=None):
        async with self.open(path, key, body) as response:
            return Answer(response.status, response.headers, parts=[(0, await response.read())])

    async def ask(self, key=ALICE, **body):
        return await self.request(CHAT, key, {"model": "mesh", "messages": QUESTION} | body)

    async def result(self, turn_id, key=ALICE):
        return await self.request(f"/v1/mesh/results/{turn_id}", key)

    async def reviews(self, key=ADMIN):
        return [paused["id"] for paused in (await self.request("/v1/mesh/reviews", key)).json["data"]]

    async def settle(self, turn_id, key=ADMIN, **verdict):
        return await self.request(f"/v1/mesh/reviews/{turn_id}", key, verdict)

    async def pause(self):
        """Starts a turn that needs a verdict. Returns its id, and the task that gets its answer."""
        asking = asyncio.create_task(self.ask(model="careful"))
        await self.until("meshgate_reviews_waiting 1.0")
        return (await self.reviews())[0], asking

    async def subscribe(self, key):
        stream = (await self.open("/v1/mesh/events", key)).content
        await stream.readuntil(b"\n\n")
        return stream

    async def until(self, metric_line):
        async def shown():
            return metric_line in (await self.request("/metrics")).body.splitlines()

        await eventually(shown)

    def logged(self, event):
        lines = map(json.loads, self.log_file.read_text().splitlines())
        return [line for line in lines if line["event"] == event]


async def next_event(stream):
    """None at the stream's end."""
    async with asyncio.timeout(20):
        async for line in stream:
            if line.startswith(b"data: "):
                return json.loads(line[6:])
    return None
