"""A scripted model server. It answers in process, for a virtual clock, or on a real socket."""

import asyncio
import contextlib
import json
from dataclasses import dataclass

import httpx

from tests.support.scripts import RESET, Script, errors, replies_json


@dataclass
class Asked:
    body: dict
    headers: dict
    at: float
    target: str = ""
    closed_at: float | None = None


class Upstream:
    def __init__(self, scripts=None, documents=None):
        """`scripts`: for each model a `Script`, or a function from the request's body to one.

        `documents`: JSON or a `Script` by path, with or without its query.
        By default `/v1/models` lists the scripted models.
        """
        self.scripts = dict(scripts or {})
        self.documents = documents or {}
        self.asked = []
        self.keeps_requests = True
        self.down = False
        self.url = "http://upstream.test/v1"
        self.open_calls = 0
        self.connections = set()
        self.stale = set()
        """Connections that are reset when a request comes on them."""

    def asked_of(self, model):
        return [asked for asked in self.asked if asked.body["model"] == model]

    @contextlib.contextmanager
    def _answering(self, target, headers, body):
        path, body = target.partition("?")[0], json.loads(body or "null")
        if not path.endswith("/chat/completions"):
            listing = {"data": [{"id": model} for model in self.scripts]}
            documents = {"/v1/models": listing} | self.documents
            document = documents.get(target, documents.get(path))
            document = document(body) if callable(document) else document
            document = errors(404) if document is None else document
            yield document if isinstance(document, Script) else replies_json(document)
            return
        asked = Asked(body, headers, asyncio.get_running_loop().time(), target)
        if self.keeps_requests:
            self.asked.append(asked)
        script = self.scripts[body["model"]]
        self.open_calls += 1
        try:
            yield script(body) if callable(script) else script
        finally:
            self.open_calls -= 1
            asked.closed_at = asyncio.get_running_loop().time()

    async def _play(self, path, headers, body):
        """Yields the script, when its status line is due, and then its bytes."""
        with self._answering(path, headers, body) as script:
            started = False
            for step in script.steps:
                if step is RESET:
                    raise ConnectionResetError
                if isinstance(step, bytes):
                    if not started:
                        started = True
                        yield script
                    yield step
                elif step:
                    await asyncio.sleep(step)

    def transport(self):
        async def handle(request):
            if self.down:
                raise httpx.ConnectError("refused")
            playing = self._play(request.url.raw_path.decode(), dict(request.headers), request.content)
            script = await anext(playing)
            return httpx.Response(script.status, headers=script.headers, stream=_Stream(playing))

        return httpx.MockTransport(handle)

    @contextlib.asynccontextmanager
    async def listening(self, port=0, tls=None):
        server = await asyncio.start_server(self._serve, "127.0.0.1", port, backlog=8192, ssl=tls)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{server.sockets[0].getsockname()[1]}/v1"
        try:
            yield self
        finally:
            server.close()
            for writer in list(self.connections):
                writer.transport.abort()
            await asyncio.sleep(0.01)

    async def _serve(self, reader, writer):
        self.connections.add(writer)
        responding = None
        try:
            # Reading on while responding is how a closed connection is noticed.
            while True:
                request_line, *lines = (await reader.readuntil(b"\r\n\r\n")).decode().strip().split("\r\n")
                if writer in self.stale:
                    raise ConnectionResetError
                headers = {name.lower(): value for name, value in (line.split(": ", 1) for line in lines)}
                body = await reader.readexactly(int(headers.get("content-length", 0)))
                responding = asyncio.create_task(
                    self._respond(writer, request_line.split()[1], headers, body)
                )
        except (asyncio.IncompleteReadError, ConnectionError):
            pass
        finally:
            if responding:
                responding.cancel()
            self.connections.discard(writer)
            writer.close()

    async def _respond(self, writer, path, headers, body):
        try:
            async with contextlib.aclosing(self._play(path, headers, body)) as playing:
                script = await anext(playing)
                fields = "".join(f"{name}: {value}\r\n" for name, value in script.headers.items())
                writer.write(
                    f"HTTP/1.1 {script.status} X\r\ntransfer-encoding: chunked\r\n{fields}\r\n".encode()
                )
                async for data in playing:
                    writer.write(b"%x\r\n%b\r\n" % (len(data), data))
                    await writer.drain()
            writer.write(b"0\r\n\r\n")
        except ConnectionError:
            writer.transport.abort()


class _Stream(httpx.AsyncByteStream):
    def __init__(self, playing):
        self._playing = playing

    def __aiter__(self):
        return self._playing

    async def aclose(self):
        await self._playing.aclose()
