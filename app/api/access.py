"""Who may call: keys, and without them a guard against web pages that reach for loopback."""

import hashlib
import hmac
import re
from collections.abc import Mapping

from app.caller import ANONYMOUS, Caller
from app.config.server import Server
from app.config.values import is_loopback
from app.errors import GatewayError
from app.upstream.client import VIA_HEADER

# A gateway in front of a gateway is a fair set-up. More than this is a loop through several replicas.
MAX_HOPS = 3
_AUTHORITY = re.compile(r"(?:\[([0-9a-fA-F:]+)\]|([\w.-]+))(?::\d+)?")


class Access:
    def __init__(self, server: Server, gateway_id: str) -> None:
        self._gateway_id = gateway_id
        self._open = not server.api_keys
        admins = dict.fromkeys(server.api_keys, False) | dict.fromkeys(server.admin_keys, True)
        self._callers = [(_digest(key), Caller(_caller_id(key), admin)) for key, admin in admins.items()]

    def screen(self, headers: Mapping[str, str]) -> None:
        """The checks that every request must pass, with or without a key."""
        if via := headers.get(VIA_HEADER):
            hops = via.split()
            if self._gateway_id in hops or len(hops) > MAX_HOPS:
                raise GatewayError(508, "loop_detected", "This gateway is among its own upstreams.")
        if self._open:
            origin = headers.get("origin")
            # A page can make a browser call loopback, from its own origin or under a rebound host name.
            if not _is_local(headers.get("host", "localhost")) or (
                origin and not _is_local(origin.partition("://")[2])
            ):
                raise GatewayError(
                    403, "forbidden", "A gateway without api_keys refuses a foreign Host or Origin."
                )

    def identify(self, headers: Mapping[str, str]) -> Caller:
        scheme, _, bearer = headers.get("authorization", "").partition(" ")
        offered = (bearer.strip() if scheme.lower() == "bearer" else "", headers.get("x-api-key", ""))
        found = ANONYMOUS if self._open else None
        for digest in map(_digest, filter(None, offered)):
            for known, caller in self._callers:
                if hmac.compare_digest(digest, known):
                    found = caller
        if found is None:
            challenge = {"www-authenticate": "Bearer"}
            raise GatewayError(401, "invalid_api_key", "The API key is missing or wrong.", headers=challenge)
        return found


def _digest(key: str) -> bytes:
    """Of one length, so that a comparison does not reveal the key's."""
    return hashlib.sha256(key.encode()).digest()


def _caller_id(key: str) -> str:
    return hashlib.blake2b(key.encode(), digest_size=8, person=b"meshgate-caller").hexdigest()


def _is_local(authority: str) -> bool:
    match = _AUTHORITY.fullmatch(authority)
    return match is not None and is_loopback(match[1] or match[2])
