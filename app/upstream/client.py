"""HTTP to model servers, with every network error turned into one `UpstreamError`."""

import secrets
from collections.abc import AsyncIterator, Sequence
from typing import Any, cast
from urllib.request import getproxies, proxy_bypass

import aiohttp
import httpx
import msgspec
from aiohttp.http import HttpProcessingError
from httpx_aiohttp import AiohttpTransport

from app import __version__
from app.chat.limits import MAX_EVENT_BYTES
from app.chat.reply import Failure, Fault
from app.config.upstream import Upstream
from app.upstream.errors import UpstreamError, from_response

VIA_HEADER = "x-meshgate-via"
"""The gateways that a request has come through, so that one listed as its own upstream does not loop."""

NETWORK_ERRORS = (httpx.TransportError, aiohttp.ClientError, HttpProcessingError, OSError)

# Silence after the connection is made is the core's to judge.
_EXTENSIONS = {"timeout": {"connect": 10.0}}
_POOL = httpx.Limits(max_connections=None, keepalive_expiry=30)
_ERROR_BYTES = 65_536
# OpenAI's largest batch, 2,048 vectors of 3,072 numbers, is 34 MB in base64 and about 130 MB as decimals.
MAX_EMBEDDINGS_BYTES = 160 * 2**20


class Endpoint:
    """A server's address and credentials."""

    def __init__(self, settings: Upstream) -> None:
        self.base = httpx.URL(settings.base_url)
        self.key = settings.api_key
        self.headers = [
            (b"host", self.base.netloc),
            (b"user-agent", f"meshgate/{__version__}".encode()),
            (b"content-type", b"application/json"),
            (b"accept-encoding", b"identity"),
            *([(b"authorization", f"Bearer {self.key}".encode())] if self.key else []),
        ]
        # Only hosted servers: a plain HTTP one is on the local network, and a proxy would read its prompts.
        hosted = self.base.scheme == "https" and not proxy_bypass(self.base.host)
        self.proxy = getproxies().get("https") if hosted else None
        self.chat = self.api("/chat/completions")

    def api(self, path: str) -> httpx.URL:
        return self.base.copy_with(path=self.base.path.rstrip("/") + path)

    def native(self, path: str) -> httpx.URL:
        """A path of the server's own API, which sits beside `/v1`."""
        return self.base.copy_with(path=self.base.path.rstrip("/").removesuffix("/v1") + path)

    def redact(self, text: str) -> str:
        for secret in filter(None, (self.key, self.base.netloc.decode())):
            text = text.replace(secret, "[hidden]")
        return text


class Client:
    """Uses httpx at its transport API: a gateway wants no cookies, redirects or decoding, nor their cost."""

    def __init__(self, transport: httpx.AsyncBaseTransport | None = None) -> None:
        self.id = secrets.token_hex(8)
        self._given = transport
        self._transports: dict[str | None, httpx.AsyncBaseTransport] = {}

    def _transport(self, proxy: str | None) -> httpx.AsyncBaseTransport:
        if proxy not in self._transports:
            # httpx's own pool slows with every open connection, which a fan-out cannot afford.
            through = httpx.Proxy(proxy if "://" in proxy else f"http://{proxy}") if proxy else None
            self._transports[proxy] = self._given or AiohttpTransport(limits=_POOL, proxy=through)
        return self._transports[proxy]

    async def open(
        self,
        endpoint: Endpoint,
        url: httpx.URL,
        body: bytes | None,
        via: str = "",
        trace_headers: Sequence[tuple[bytes, bytes]] = (),
    ) -> httpx.Response:
        """A 200 response whose body is unread. The caller closes it."""
        headers = [*endpoint.headers, (VIA_HEADER.encode(), f"{via} {self.id}".lstrip().encode())]
        headers += trace_headers
        method = "GET" if body is None else "POST"
        request = httpx.Request(method, url, headers=headers, content=body, extensions=_EXTENSIONS)
        try:
            response = await _send(self._transport(endpoint.proxy), request)
        except NETWORK_ERRORS as error:
            raise UpstreamError(Failure(Fault.UNREACHABLE)) from error
        if response.status_code != httpx.codes.OK:
            raise from_response(response.status_code, response.headers, await _read(response, _ERROR_BYTES))
        return response

    async def fetch(self, endpoint: Endpoint, url: httpx.URL, body: Any = None) -> Any:
        """A JSON document."""
        response = await self.open(endpoint, url, None if body is None else msgspec.json.encode(body))
        try:
            return msgspec.json.decode(await _read(response, MAX_EVENT_BYTES))
        except (ValueError, RecursionError) as error:
            raise UpstreamError(Failure(Fault.MALFORMED)) from error

    async def embed(
        self,
        endpoint: Endpoint,
        body: bytes,
        via: str = "",
        trace_headers: Sequence[tuple[bytes, bytes]] = (),
    ) -> bytes:
        """The body of a 200 from the server's `/embeddings`. Anything else is an `UpstreamError`."""
        response = await self.open(endpoint, endpoint.api("/embeddings"), body, via, trace_headers)
        if len(answer := await _read(response, MAX_EMBEDDINGS_BYTES)) > MAX_EMBEDDINGS_BYTES:
            raise UpstreamError(Failure(Fault.OVERSIZED))
        return answer

    async def close(self) -> None:
        for transport in self._transports.values():
            await transport.aclose()


async def _send(transport: httpx.AsyncBaseTransport, request: httpx.Request) -> httpx.Response:
    try:
        return await transport.handle_async_request(request)
    except httpx.ConnectError as error:
        if isinstance(error.__cause__, aiohttp.ClientConnectorError):
            raise
        # It connected and then got nothing: most likely a kept-alive connection that had gone stale.
        return await transport.handle_async_request(request)


def chunks_of(response: httpx.Response) -> AsyncIterator[bytes]:
    return aiter(cast(httpx.AsyncByteStream, response.stream))


async def _read(response: httpx.Response, limit: int) -> bytes:
    body = bytearray()
    try:
        async for chunk in chunks_of(response):
            body += chunk
            if len(body) > limit:
                break
    except NETWORK_ERRORS as error:
        raise UpstreamError(Failure(Fault.BROKEN_OFF)) from error
    finally:
        await response.aclose()
    return bytes(body)
