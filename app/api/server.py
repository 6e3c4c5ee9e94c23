"""Serves a gateway with uvicorn, and drains it before the sockets close."""

import asyncio
import socket
import sys
from collections.abc import Callable

import uvicorn

from app.api.connection import KEEP_ALIVE_S
from app.api.connections import Connections
from app.api.factory import create_app
from app.config.values import ConfigError
from app.engine.gateway import Gateway

# After the drain, for last bytes to reach callers that read slowly.
_CLOSING_S = 2
# How long a thread that reads a large body keeps the event loop waiting, each time. Python's default is 5 ms,
# and one request needs the loop some ten times.
_THREAD_SLICE_S = 0.0005
_BACKLOG = 4096


class Server(uvicorn.Server):
    def __init__(self, gateway: Gateway, on_start: Callable[[], object] = lambda: None) -> None:
        self._connections = Connections(gateway.memory)
        config = uvicorn.Config(
            create_app(gateway),
            http=self._connections.accept,  # type: ignore[arg-type]
            lifespan="off",
            ws="none",
            log_config=None,
            access_log=False,
            server_header=False,
            proxy_headers=False,
            backlog=_BACKLOG,
            timeout_keep_alive=KEEP_ALIVE_S,
            timeout_graceful_shutdown=_CLOSING_S,
        )
        super().__init__(config)
        self._gateway, self._on_start = gateway, on_start
        self._loop = asyncio.get_running_loop()

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        sys.setswitchinterval(_THREAD_SLICE_S)
        await super().startup(sockets)
        self._on_start()

    def handle_exit(self, sig: int, frame: object) -> None:
        """A second signal ends the grace. Neither is raised again afterwards: a clean stop exits with 0."""
        if self.should_exit:
            self._loop.call_soon_threadsafe(self._gateway.hurry)
            self._loop.call_soon_threadsafe(self._connections.hurry, 0)
        self.should_exit = True

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._connections.hurry(self._gateway.settings.server.shutdown_grace)
        # It goes on listening meanwhile, so that probes see it is not ready and reach no closed port.
        await self._gateway.drain()
        await super().shutdown(sockets)
        self._connections.stop()


def listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=_BACKLOG)
    except OSError as error:
        raise ConfigError(
            f"cannot listen on {host}:{port}: {error.strerror}; choose another with --port"
        ) from None


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
