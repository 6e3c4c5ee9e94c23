"""Connections through a SOCKS proxy."""

from typing import Any

import aiohttp
from aiohttp.connector import Connection
from aiohttp_socks import ProxyConnectionError, ProxyConnector, ProxyError, ProxyTimeoutError


class SocksConnector(ProxyConnector):
    """Fails with aiohttp's errors, as any other connector does. The library's own are of no common kind."""

    async def connect(self, *arguments: Any, **options: Any) -> Connection:
        try:
            return await super().connect(*arguments, **options)
        except (ProxyError, ProxyConnectionError, ProxyTimeoutError, EOFError) as error:
            raise aiohttp.ClientConnectionError from error
