import pytest

from app.chat.request import Request
from app.config.upstream import Upstream as Settings
from app.upstream.call import Call
from app.upstream.client import Client
from app.upstream.worker import Worker
from tests.support.gateway import QUESTION
from tests.support.upstream import Upstream


class OneWorker:
    """Calls to a single worker, with no gateway around them."""

    def __init__(self, upstream, client, **settings):
        self.upstream, self.client = upstream, client
        self.worker = Worker(Settings(**{"base_url": upstream.url} | settings), "m")

    async def ask(self, options=None, on_read=lambda: None, **body):
        """`options` are the call's. Returns its reply or failure."""
        return await self.send(Request({"model": "m", "messages": QUESTION} | body), options, on_read)

    async def send(self, request, options=None, on_read=lambda: None):
        async def read():
            on_read()

        self.call = Call(self.client, self.worker, request, **options or {})
        return await self.call.run(read)

    @property
    def sent(self):
        return [asked.body for asked in self.upstream.asked]


@pytest.fixture
def worker():
    """A scripted worker in process."""

    def worker(script, **settings):
        upstream = Upstream({"m": script})
        return OneWorker(upstream, Client(upstream.transport()), **settings)

    return worker


@pytest.fixture
def worker_on_socket(stack):
    """A scripted worker on loopback. `{origin}` in its `base_url` stands for its scheme, host and port."""

    async def worker_on_socket(script, tls=None, base_url="{origin}", **settings):
        upstream = await stack.enter_async_context(Upstream({"m": script}).listening(tls=tls))
        client = Client()
        stack.push_async_callback(client.close)
        base_url = base_url.format(origin=upstream.url.removesuffix("/v1"))
        return OneWorker(upstream, client, base_url=base_url, **settings)

    return worker_on_socket
