"""A server's address and credentials."""

import httpx
from yarl import URL

from app import __version__
from app.config.upstream import Upstream
from app.upstream.proxies import proxy_for
from app.upstream.wire import Route

_HEADERS = {
    "user-agent": f"meshgate/{__version__}",
    "content-type": "application/json",
    "accept-encoding": "identity",
}


class Endpoint:
    def __init__(self, settings: Upstream) -> None:
        """Raises `ConfigError` if it needs a proxy that cannot be used."""
        self.base = httpx.URL(settings.base_url)
        key, secret_headers = settings.api_key, settings.secret_headers
        headers = {"host": self.base.netloc.decode()} | _HEADERS
        headers |= ({"authorization": f"Bearer {key}"} if key else {}) | settings.headers | secret_headers
        self.headers = [(name.encode(), value.encode()) for name, value in headers.items()]
        origin = URL(f"{self.base.scheme}://{self.base.netloc.decode()}")
        self.route = Route(origin, proxy_for(origin), settings.ca_file)
        self.chat = self.api("/chat/completions")
        # An error quotes a token without the "Bearer" before it.
        tokens = (value.split()[-1] for value in secret_headers.values())
        self._secrets = [*filter(None, (key, *tokens)), self.base.netloc.decode()]

    def api(self, path: str) -> httpx.URL:
        return self.base.copy_with(path=self.base.path.rstrip("/") + path)

    def native(self, path: str) -> httpx.URL:
        """A path of the server's own API, which sits beside `/v1`."""
        return self.base.copy_with(path=self.base.path.rstrip("/").removesuffix("/v1") + path)

    def redact(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "[hidden]")
        return text
