"""The one module that uses aiohttp directly: the connections to one server, and a POST over them.

Every call to a worker passes here, so it uses aiohttp's connector and parser without a session. Measured for
a small request, in CPU time: 214 µs through httpx over aiohttp, 116 µs through a session, and 57 µs this way.
"""

import asyncio
import contextlib
import ssl
from collections.abc import Awaitable, Callable, Mapping
from typing import NamedTuple, Protocol

import aiohttp
import httpx
from aiohttp.connector import Connection
from aiohttp.http import HttpProcessingError, StreamWriter
from httpx_aiohttp import AiohttpTransport
from yarl import URL

Pieces = list[bytes | memoryview]
MakeBody = Callable[[], Awaitable[Pieces]]
"""A body is made for each sending, so that a call that waits for its reply holds none."""

NETWORK_ERRORS = (httpx.TransportError, aiohttp.ClientError, HttpProcessingError, aiohttp.EofStream, OSError)

# Guesses. Silence after the connection is made is the core's to judge.
CONNECT_S = 10.0
_IDLE_S = 30
# The end of a body follows `[DONE]` at once, if it comes at all.
_END_WAIT_S = 0.5
# A body is handed to the socket in slices of this size, so that no worker's buffer holds a copy of it all.
_SLICE_BYTES = 2**17
# Reading pauses when twice this much is unread.
_READ_BYTES = 2**16

_TIMEOUT = aiohttp.ClientTimeout(connect=CONNECT_S, sock_connect=CONNECT_S)


class Route(NamedTuple):
    """Upstreams with one route share their connections."""

    origin: URL
    proxy: URL | None
    ca_file: str | None


class Response(Protocol):
    status: int
    headers: Mapping[str, str]
    read: Callable[[], Awaitable[bytes]]
    """What has come of the body, waiting if nothing has. Empty at its end."""

    async def let_gather(self, seconds: float) -> None:
        """Wait at most this long for more of the body, and not at all once it has ended."""

    async def close(self, *, finished: bool = False) -> None:
        """Hang up, which stops the server's work. If it has `finished`, the connection may be used again."""


class Wire:
    def __init__(self, route: Route) -> None:
        self._loop = asyncio.get_running_loop()
        self._socks = route.proxy if route.proxy and route.proxy.scheme.startswith("socks") else None
        proxy = None if self._socks else route.proxy
        self._tls = _trusting(route)
        self._kept = self._connector(limit=0, keepalive_timeout=_IDLE_S)
        self._fresh = self._connector(limit=0, force_close=True)
        self._destination = aiohttp.ClientRequest("POST", route.origin, proxy=proxy, loop=self._loop)
        self.transport = AiohttpTransport(
            verify=self._tls,
            proxy=httpx.Proxy(str(proxy)) if proxy else None,
            client=aiohttp.ClientSession(connector=self._fresh, cookie_jar=aiohttp.DummyCookieJar()),
        )
        """For httpx. Its requests are few, so each has a fresh connection, which cannot have gone stale."""

    def _connector(self, **options: float) -> aiohttp.TCPConnector:
        if self._socks is None:
            return aiohttp.TCPConnector(ssl=self._tls, **options)  # type: ignore[arg-type]
        from app.upstream.socks import SocksConnector  # few need it, and it takes 15 ms to import

        return SocksConnector.from_url(str(self._socks), rdns=True, ssl=self._tls, **options)

    async def post(self, head: bytes, make_body: MakeBody) -> Response:
        """`head` is the request line and the headers, but for the length. Raises one of `NETWORK_ERRORS`."""
        connection = await self._kept.connect(self._destination, [], _TIMEOUT)
        try:
            return await self._exchange(connection, head, make_body)
        except (aiohttp.ClientConnectionError, aiohttp.EofStream):
            # Most likely a kept connection that had gone stale, and then the others that are kept have too.
            connection = await self._fresh.connect(self._destination, [], _TIMEOUT)
            return await self._exchange(connection, head, make_body)

    async def _exchange(self, connection: Connection, head: bytes, make_body: MakeBody) -> Response:
        protocol = connection.protocol
        assert protocol is not None
        try:
            protocol.set_response_params(read_until_eof=True, read_bufsize=_READ_BYTES)
            # A server may refuse a body, and hang up, before it has all been sent. Its answer is still there.
            with contextlib.suppress(ConnectionError):
                await _send(StreamWriter(protocol, self._loop), head, await make_body())
            message, content = await protocol.read()
            while message.code in (100, 102, 103):
                message, content = await protocol.read()
        except BaseException:
            _hang_up(connection)
            raise
        return _Response(connection, message.code, message.headers, content)

    async def close(self) -> None:
        await self._kept.close()
        await self.transport.aclose()


async def _send(writer: StreamWriter, head: bytes, body: Pieces) -> None:
    length = sum(map(len, body))
    head += b"content-length: %d\r\n\r\n" % length
    if length <= _SLICE_BYTES:
        await writer.write(b"".join([head, *body]), drain=False)
        return
    for piece in (head, *body):
        for start in range(0, len(piece), _SLICE_BYTES):
            await writer.write(piece[start : start + _SLICE_BYTES])


class _Response:
    def __init__(
        self, connection: Connection, status: int, headers: Mapping[str, str], content: aiohttp.StreamReader
    ) -> None:
        self.status, self.headers = status, headers
        self.read: Callable[[], Awaitable[bytes]] = content.readany
        self._connection, self._content = connection, content
        self._gathering: asyncio.Future[None] | None = None

    async def let_gather(self, seconds: float) -> None:
        loop, is_first = asyncio.get_running_loop(), self._gathering is None
        self._gathering = loop.create_future()
        if is_first:
            self._content.on_eof(self._stop_gathering)
        if not self._content.is_eof():
            loop.call_later(seconds, self._stop_gathering)
            await self._gathering

    def _stop_gathering(self) -> None:
        if self._gathering and not self._gathering.done():
            self._gathering.set_result(None)

    async def close(self, *, finished: bool = False) -> None:
        connection = self._connection
        if self._content.is_eof():
            connection.release()
        elif finished:
            # No caller waits for this. Whichever of the two comes second finds nothing left to do.
            connection.add_callback(
                asyncio.get_running_loop().call_later(_END_WAIT_S, connection.close).cancel
            )
            self._content.on_eof(connection.release)
        else:
            _hang_up(connection)


def _hang_up(connection: Connection) -> None:
    """A plain close would first wait to send what is buffered, for ever if the server has stopped reading."""
    if connection.transport and connection.transport.get_write_buffer_size():
        connection.transport.abort()
    connection.close()


def _trusting(route: Route) -> ssl.SSLContext:
    if route.ca_file:
        return ssl.create_default_context(cafile=route.ca_file)
    if route.origin.scheme == "https":
        return httpx.create_ssl_context()  # SSL_CERT_FILE or SSL_CERT_DIR, or else Mozilla's list
    return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # it is never used, so it need not load that list


def why_unreachable(error: BaseException, route: Route) -> str:
    """Advice for a network error that has a cause other than a server that is down, or else nothing."""
    while error.__cause__:
        error = error.__cause__
    if isinstance(error, ssl.SSLCertVerificationError):
        advice = "check ca_file" if route.ca_file else "for a private CA, set ca_file"
        return f"its certificate is not trusted ({error.verify_message.rstrip('.')}); {advice}"
    if isinstance(error, ssl.SSLError):
        return f"TLS failed ({error.reason}); should the base_url start with http://?"
    if route.proxy:
        answer = f" (it answered {error.status})" if isinstance(error, aiohttp.ClientHttpProxyError) else ""
        return f"no connection through the proxy in HTTPS_PROXY{answer}; to go round it, set NO_PROXY"
    return ""
