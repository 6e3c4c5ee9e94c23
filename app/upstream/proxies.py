"""Which proxy an upstream is reached through, from HTTPS_PROXY and NO_PROXY."""

import contextlib
import ipaddress
from fnmatch import fnmatch
from urllib.request import getproxies, proxy_bypass

from yarl import URL

from app.config.values import ConfigError

# GNOME writes `socks://` for SOCKS 5. Names are always resolved by the proxy, which `socks5h` asks for.
_SCHEMES = {"http": "http", "https": "https", "socks": "socks5", "socks5": "socks5", "socks5h": "socks5"}
_SOCKS_PORT = 1080


def proxy_for(server: URL) -> URL | None:
    """Only for HTTPS: a plain HTTP server is on the local network, and a proxy would read its prompts."""
    variables = getproxies() if server.scheme == "https" else {}
    typed = variables.get("https", "").strip()
    if not typed or _is_exempt(server, variables.get("no", "")):
        return None
    with contextlib.suppress(ValueError):
        proxy = URL(typed if "://" in typed else f"http://{typed}")
        if proxy.host and (scheme := _SCHEMES.get(proxy.scheme)):
            return proxy.with_scheme(scheme).with_port(proxy.port or _SOCKS_PORT)
    # Its value is not shown, since it may hold a password.
    raise ConfigError(
        "HTTPS_PROXY must be an http, https or socks5 URL, such as http://proxy.example.com:3128; "
        f"correct it, or add {server.host} to NO_PROXY"
    )


def _is_exempt(server: URL, no_proxy: str) -> bool:
    """urllib knows names, suffixes and `host:port`. People also write `*.example.com` and `10.0.0.0/8`."""
    host = server.host or ""
    if proxy_bypass(host) or proxy_bypass(f"{server.host_subcomponent}:{server.port}"):
        return True
    return any(
        fnmatch(host, entry) or _is_within(host, entry) for entry in no_proxy.replace(",", " ").split()
    )


def _is_within(host: str, network: str) -> bool:
    try:
        return ipaddress.ip_address(host) in ipaddress.ip_network(network, strict=False)
    except ValueError:
        return False
