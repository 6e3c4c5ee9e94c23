"""A server's address and credentials."""

import re
from urllib.parse import unquote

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

# Names of headers and query parameters that hold a key. `code` is Azure Functions' name for one.
_HOLDS_A_KEY = re.compile(r"key|auth|token|secret|sig|code", re.IGNORECASE)


class Endpoint:
    def __init__(self, settings: Upstream) -> None:
        """Raises `ConfigError` if it needs a proxy that cannot be used."""
        self.base = httpx.URL(settings.base_url)
        headers = {"host": self.base.netloc.decode()} | _HEADERS
        if key := settings.api_key:
            headers["authorization"] = f"Bearer {key}"
        headers |= settings.headers | settings.secret_headers
        self.headers = [(name.encode(), value.encode()) for name, value in headers.items()]
        origin = URL(f"{self.base.scheme}://{self.base.netloc.decode()}")
        self.route = Route(origin, proxy_for(origin), settings.ca_file)
        self.chat = self.api("/chat/completions")
        self._secrets = [*_secrets(settings, self.base), self.base.netloc.decode()]

    def api(self, path: str) -> httpx.URL:
        return self.base.copy_with(path=self.base.path.rstrip("/") + path)

    def native(self, path: str) -> httpx.URL:
        """A path of the server's own API, which sits beside `/v1`."""
        return self.base.copy_with(path=self.base.path.rstrip("/").removesuffix("/v1") + path)

    def redact(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "[hidden]")
        return text


def _secrets(settings: Upstream, base: httpx.URL) -> list[str]:
    """Each form in which an error may quote a credential, wherever in the entry that stands."""
    query = (pair.partition("=")[::2] for pair in base.query.decode().split("&"))
    written = [value for name, value in (*settings.headers.items(), *query) if _HOLDS_A_KEY.search(name)]
    values = (settings.api_key or "", *settings.secret_headers.values(), *written, *map(unquote, written))
    # An error quotes a token without the "Bearer" before it.
    return [value.split()[-1] for value in values if value.strip()]
