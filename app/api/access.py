"""Who may call: keys, and without them a guard against web pages that reach for loopback."""

import hashlib
import re
from collections.abc import Callable, Mapping

from app.caller import ANONYMOUS, Caller
from app.config.settings import Settings
from app.config.values import is_loopback
from app.errors import GatewayError
from app.upstream.client import VIA_HEADER

# A gateway in front of a gateway is a fair set-up. More than this is a loop through several replicas.
MAX_HOPS = 3
_AUTHORITY = re.compile(r"(?:\[([0-9a-fA-F:]+)\]|([\w.-]+))(?::\d+)?")


class Access:
    def __init__(self, settings: Callable[[], Settings], gateway_id: str) -> None:
        """`settings` gives the config in force, so that a reload changes the keys at once."""
        self._settings, self._gateway_id = settings, gateway_id
        self._callers_for: Settings | None = None
        self._callers: dict[bytes, Caller] = {}

    def screen(self, headers: Mapping[str, str]) -> None:
        """The checks that every request must pass, with or without a key."""
        if via := headers.get(VIA_HEADER):
            hops = via.split()
            if self._gateway_id in hops or len(hops) > MAX_HOPS:
                raise GatewayError(508, "loop_detected", "This gateway is among its own upstreams.")
        if not self._settings().needs_key:
            origin = headers.get("origin")
            # A page can make a browser call loopback, from its own origin or under a rebound host name.
            if not _is_local(headers.get("host", "localhost")) or (
                origin and not _is_local(origin.partition("://")[2])
            ):
                raise GatewayError(
                    403, "forbidden", "A gateway without api_keys refuses a foreign Host or Origin."
                )

    def identify(self, headers: Mapping[str, str]) -> Caller:
        if (settings := self._settings()) is not self._callers_for:
            self._callers, self._callers_for = _callers(settings), settings
        scheme, _, bearer = headers.get("authorization", "").partition(" ")
        for key in (headers.get("x-api-key"), bearer.strip() if scheme.lower() == "bearer" else None):
            if key and (caller := self._callers.get(_digest(key))):
                return caller
        if settings.needs_key:
            challenge = {"www-authenticate": "Bearer"}
            raise GatewayError(401, "invalid_api_key", "The API key is missing or wrong.", headers=challenge)
        return ANONYMOUS


def _callers(settings: Settings) -> dict[bytes, Caller]:
    admins = dict.fromkeys(settings.server.api_keys, False) | dict.fromkeys(settings.server.admin_keys, True)
    unnamed = {_digest(key): Caller(_caller_id(key), admin) for key, admin in admins.items()}
    return unnamed | {
        _digest(key.secret): Caller(f"key:{key.name}", key.admin, key.name) for key in settings.keys
    }


def _digest(key: str) -> bytes:
    """Keys are looked up by their digest, so the time taken says nothing of how near a guess was."""
    return hashlib.blake2s(key.encode()).digest()


def _caller_id(key: str) -> str:
    return hashlib.blake2b(key.encode(), digest_size=8, person=b"meshgate-caller").hexdigest()


def _is_local(authority: str) -> bool:
    match = _AUTHORITY.fullmatch(authority)
    return match is not None and is_loopback(match[1] or match[2])
