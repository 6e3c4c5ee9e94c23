"""HTTP to model servers, with every network error turned into one `UpstreamError`."""

import secrets
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any, cast

import httpx
import msgspec

from app.chat.limits import MAX_EVENT_BYTES
from app.chat.reply import Failure, Fault
from app.upstream.endpoint import Endpoint
from app.upstream.errors import UpstreamError, from_response
from app.upstream.wire import (
    CONNECT_S,
    NETWORK_ERRORS,
    MakeBody,
    Pieces,
    Response,
    Route,
    Wire,
    why_unreachable,
)

VIA_HEADER = "x-meshgate-via"
"""The gateways that a request has come through, so that one listed as its own upstream does not loop."""

Headers = Sequence[tuple[bytes, bytes]]

_ERROR_BYTES = 65_536
# OpenAI's largest batch, 2,048 vectors of 3,072 numbers, is 34 MB in base64 and about 130 MB as decimals.
MAX_EMBEDDINGS_BYTES = 160 * 2**20


class Client:
    """Callers' requests go straight to the `Wire`, for speed. Discovery's go through an httpx transport."""

    def __init__(self, transport: httpx.AsyncBaseTransport | None = None) -> None:
        """A `transport` takes the place of the network, for every request."""
        self.id = secrets.token_hex(8)
        self._transport = transport
        self._wires: dict[Route, Wire] = {}

    async def post(
        self, endpoint: Endpoint, url: httpx.URL, make_body: MakeBody, via: str = "", more: Headers = ()
    ) -> Response:
        """A 200 whose body is unread, for a request that a caller waits for. Close it."""
        headers = self._headers(endpoint, via, more)
        try:
            if self._transport:
                response = await _send_by_httpx(self._transport, url, headers, b"".join(await make_body()))
            else:
                lines = b"".join([b"%b: %b\r\n" % header for header in headers])
                if lines.count(b"\n") != len(headers):
                    raise ValueError("a header holds a line break")
                head = b"POST %b HTTP/1.1\r\n%b" % (url.raw_path, lines)
                response = await self._wire(endpoint.route).post(head, make_body)
        except NETWORK_ERRORS as error:
            raise _unreachable(error, endpoint) from error
        if response.status != 200:
            raise await _refusal(response)
        return response

    async def fetch(self, endpoint: Endpoint, url: httpx.URL, body: Any = None) -> Any:
        """A JSON document."""
        content = None if body is None else msgspec.json.encode(body)
        try:
            transport = self._transport or self._wire(endpoint.route).transport
            response = await _send_by_httpx(transport, url, self._headers(endpoint), content)
        except NETWORK_ERRORS as error:
            raise _unreachable(error, endpoint) from error
        if response.status != 200:
            raise await _refusal(response)
        try:
            return msgspec.json.decode(await _read(response, MAX_EVENT_BYTES))
        except (ValueError, RecursionError) as error:
            raise UpstreamError(Failure(Fault.MALFORMED)) from error

    async def embed(
        self, endpoint: Endpoint, body: bytes, via: str = "", trace_headers: Headers = ()
    ) -> bytes:
        """The body of a 200 from the server's `/embeddings`. Anything else is an `UpstreamError`."""

        async def make_body() -> Pieces:
            return [memoryview(body)]

        response = await self.post(endpoint, endpoint.api("/embeddings"), make_body, via, trace_headers)
        if len(answer := await _read(response, MAX_EMBEDDINGS_BYTES)) > MAX_EMBEDDINGS_BYTES:
            raise UpstreamError(Failure(Fault.OVERSIZED))
        return answer

    async def close(self) -> None:
        while self._wires:
            await self._wires.popitem()[1].close()

    def _headers(self, endpoint: Endpoint, via: str = "", more: Headers = ()) -> Headers:
        return [*endpoint.headers, (VIA_HEADER.encode(), f"{via} {self.id}".lstrip().encode()), *more]

    def _wire(self, route: Route) -> Wire:
        return self._wires.get(route) or self._wires.setdefault(route, Wire(route))


class _HttpxResponse:
    def __init__(self, response: httpx.Response) -> None:
        chunks = aiter(cast(httpx.AsyncByteStream, response.stream))
        self.status = response.status_code
        self.headers: Mapping[str, str] = response.headers
        self.read: Callable[[], Awaitable[bytes]] = lambda: anext(chunks, b"")
        self._response = response

    async def let_gather(self, seconds: float) -> None:
        """httpx cannot tell that a body has ended without reading it, so this does not wait."""

    async def close(self, *, finished: bool = False) -> None:
        await self._response.aclose()


async def _send_by_httpx(
    transport: httpx.AsyncBaseTransport, url: httpx.URL, headers: Headers, content: bytes | None
) -> Response:
    method, limits = "GET" if content is None else "POST", {"timeout": {"connect": CONNECT_S}}
    request = httpx.Request(method, url, headers=headers, content=content, extensions=limits)
    return _HttpxResponse(await transport.handle_async_request(request))


def _unreachable(error: BaseException, endpoint: Endpoint) -> UpstreamError:
    return UpstreamError(Failure(Fault.UNREACHABLE, reason=why_unreachable(error, endpoint.route)))


async def _refusal(response: Response) -> UpstreamError:
    return from_response(response.status, response.headers, await _read(response, _ERROR_BYTES))


async def _read(response: Response, limit: int) -> bytes:
    """The body, or its start if it is over the limit."""
    chunks, length = [], 0
    try:
        while length <= limit and (chunk := await response.read()):
            chunks.append(chunk)
            length += len(chunk)
    except NETWORK_ERRORS as error:
        if response.status == 200:  # another status says enough by itself
            raise UpstreamError(Failure(Fault.BROKEN_OFF)) from error
    finally:
        await response.close()
    return b"".join(chunks)
