"""The two ways to reach a gateway. Both speak its HTTP API, so rows are treated alike."""

import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from typing import TYPE_CHECKING, NamedTuple

from app.errors import UserError

if TYPE_CHECKING:
    from app.config.settings import Settings

_CHAT = "/v1/chat/completions"
# Once connected there is no limit here: the gateway ends every turn by its own timeouts.
_CONNECT_S = 10


class Response(NamedTuple):
    status: int
    headers: Mapping[str, str]
    content: bytes


Post = Callable[[bytes], Awaitable[Response]]
"""Sends a chat completion request. Raises `ConnectionError` when no response comes."""


@contextlib.asynccontextmanager
async def at_url(url: str, key: str) -> AsyncIterator[Post]:
    import aiohttp

    base = (url if "://" in url else f"http://{url}").rstrip("/").removesuffix(_CHAT).removesuffix("/v1")
    async with aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0),
        headers=_headers(key),
        timeout=aiohttp.ClientTimeout(total=None, connect=_CONNECT_S),
        trust_env=base.startswith("https:"),  # a proxy would read what is sent in plain HTTP
    ) as session:

        async def post(body: bytes) -> Response:
            try:
                async with session.post(base + _CHAT, data=body, allow_redirects=False) as response:
                    return Response(response.status, response.headers, await response.read())
            except (aiohttp.ClientError, OSError) as error:
                raise ConnectionError(f"no gateway answers at {base} ({type(error).__name__})") from None

        yield post


@contextlib.asynccontextmanager
async def in_process(settings: "Settings", key: str) -> AsyncIterator[Post]:
    """No port is opened."""
    import httpx

    from app.api.factory import create_app
    from app.engine.gateway import Gateway

    url, headers = httpx.URL(f"http://localhost{_CHAT}"), httpx.Headers(_headers(key))
    async with Gateway(_for_one_caller(settings, key)).running() as gateway:
        if not gateway.ready:
            raise UserError("no worker answers; `meshgate check` with the same options says why")
        transport = httpx.ASGITransport(create_app(gateway), raise_app_exceptions=False)

        async def post(body: bytes) -> Response:
            request = httpx.Request("POST", url, headers=headers, content=body)
            response = await transport.handle_async_request(request)
            return Response(response.status_code, response.headers, await response.aread())

        yield post


def _for_one_caller(settings: "Settings", key: str) -> "Settings":
    # Whoever can read the config needs no key, but one that is given has its limits.
    server: dict[str, object] = {} if key else {"api_keys": []}
    if not settings.server.redis_url:
        server["result_ttl"] = 1  # no one could fetch a result, and a fast run would hold thousands
    changes = {"server": settings.server.model_copy(update=server), "keys": settings.keys if key else []}
    return settings.model_copy(update=changes)


def _headers(key: str) -> dict[str, str]:
    if not (key.isascii() and key.isprintable()):
        raise UserError("MESHGATE_API_KEY holds a character that no key has")
    return {"content-type": "application/json"} | ({"authorization": f"Bearer {key}"} if key else {})
